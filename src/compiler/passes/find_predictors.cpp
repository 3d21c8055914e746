// Finds the linear forms in a row (analysis/linear_forms.h), and makes them inputs that a matrix
// product computes for many rows at once.
#include "compiler/analysis/linear_forms.h"
#include "compiler/ir/rewrite.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"
#include "compiler/passes/passes.h"

namespace rcudaenv::compiler {
namespace {

constexpr double max_coefficients = 2e5;  // each takes a few of the IR's nodes

// A series or a search within the row needs the registers that a Hessian's sums would take.
bool iterates(const Unit& unit) {
  return any_of(all_terms(unit.results), [](Term x) {
    return is_loop_result(x) && x->rate == Rate::row && !scope_of(x).has_fixed_steps();
  });
}

// A predictor costs a trip through memory for itself, and one for each derivative. Against that, a
// row function loads the design again for each predictor and each set, adds up a long gradient
// slowly, and needs code or loops for every pair of coefficients in a Hessian.
bool is_worthwhile(const std::vector<LinearForm>& forms, const Unit& unit, const Purpose& purpose) {
  double coefficients = 0;
  double widest = 0;
  for (const LinearForm& form : forms) {
    if (form.choice.exists()) continue;
    coefficients += form.copies() * form.width();
    widest = std::max(widest, form.width());
  }
  if (coefficients > max_coefficients) return false;
  if (purpose.has_many_sets && widest >= (purpose.is_for_gpu ? 16 : 24)) return true;
  if (purpose.order == 2) return coefficients > (purpose.is_for_gpu && iterates(unit) ? 5 : 32);
  if (purpose.order == 0) return widest > 32 && coefficients >= 4 * widest;
  if (widest < 8 || coefficients <= 80) return false;
  return coefficients >= 4 * widest || purpose.is_for_gpu;
}

// `x` at the step `i` of `loop`, which may be null, and with `k` for the term `which`, if any.
Term at_step(Term x, const Scope* loop, int i, Term which = {}, int k = 0) {
  const bool is_chosen = which.exists() && which->scope == 0;
  const auto stays = [&](Term y) { return is_chosen ? is_invariant(y) : y->scope == 0; };
  if (stays(x)) return x;
  return Rewriter([&](Term y) {
    if (loop != nullptr && y == loop->counter) return y->ir->index(i);
    if (y == which) return y->type == Type::index ? y->ir->index(k) : number(y, k);
    return stays(y) ? y : Term();
  })(x);
}

// Those of the form's member `k`.
Terms coefficients_of(const LinearForm& form, int k) {
  const Term which = form.family != nullptr ? form.family->counter : form.choice;
  Terms all;
  for (const LinearForm::Addend& x : form.addends) {
    for (int i = 0; i < x.steps(); ++i) all.push_back(at_step(x.coefficient, x.loop, i, which, k));
  }
  return all;
}

// Those of each addend.
std::vector<Terms> columns_of(const LinearForm& form) {
  return transformed(form.addends, [](const LinearForm::Addend& x) {
    Terms columns;
    for (int i = 0; i < x.steps(); ++i) columns.push_back(at_step(x.datum, x.loop, i));
    return columns;
  });
}

// Whether the choice picks among just these members. Beyond them its lookups must be out of range,
// and so clamped, which happens only where their values aren't used.
bool chooses_among(const LinearForm& form, const std::vector<Terms>& family) {
  const int count = count_of(family);
  for (int k = 0; k < count; ++k) {
    if (coefficients_of(form, k) != item(family, k)) return false;
  }
  return coefficients_of(form, -1) == coefficients_of(form, -2) &&
         coefficients_of(form, count) == coefficients_of(form, count + 1);
}

class PredictorMaker {
 public:
  PredictorMaker(Unit& unit, const std::vector<LinearForm>& forms) : unit_(unit), ir_(unit.ir) {
    for (const LinearForm& form : forms) {
      if (!form.choice.exists()) found_[form.root] = {&form, predictors_for(form)};
    }
    for (const LinearForm& form : forms) {
      if (form.choice.exists() && found_.count(form.root) == 0) match(form);
    }
  }

  void run() {
    unit_.objective = rewrite_(unit_.objective);
    for (Term& result : unit_.results) result = rewrite_(result);
    Stages& stages = unit_.stages;
    for (const Predictor& x : stages.predictors) append(unit_.results, x.coefficients);
    stages.slots = count_of(stages.predictors);
  }

 private:
  struct Found {
    const LinearForm* form;
    int table;  // of its family's predictors
  };

  Term replacement(Term x) {
    if (is_invariant(x)) return x;
    const auto found = found_.find(x);
    if (found == found_.end()) return {};
    const auto [form, table] = found->second;
    Term member = ir_.index(0);
    if (form->family != nullptr) member = rewrite_(form->family->counter);
    if (form->choice.exists())
      member = place_within(rewrite_(form->choice), ir_.table(table).length);
    Term sum = ir_.make(Op::lookup, {member}, table);
    for (const Term rest : form->rest) sum = sum + rewrite_(rest);
    return sum;
  }

  // Returns their table.
  int predictors_for(const LinearForm& form) {
    const int design = design_for(form);
    std::vector<Terms> members(static_cast<std::size_t>(form.copies()));
    for (int k = 0; k < count_of(members); ++k) item(members, k) = coefficients_of(form, k);
    std::vector<Predictor>& all = unit_.stages.predictors;
    const auto [family, is_new] = families_.try_emplace({design, members});
    if (!is_new) return family->second;
    family->second = ir_.add_table({first_predictor + count_of(all), count_of(members)});
    for (const Terms& coefficients : members) all.push_back({design, coefficients});
    return family->second;
  }

  void match(const LinearForm& form) {
    const auto design = designs_.find(columns_of(form));
    for (const auto& [key, table] : families_) {
      if (design != designs_.end() && key.first == design->second &&
          chooses_among(form, key.second))
        found_[form.root] = {&form, table};
    }
  }

  int design_for(const LinearForm& form) {
    const std::vector<Terms> columns = columns_of(form);
    std::vector<Design>& all = unit_.stages.designs;
    const auto [number, is_new] = designs_.try_emplace(columns, count_of(all));
    if (is_new) all.emplace_back();
    for (std::size_t i = 0; is_new && i < columns.size(); ++i)
      add_columns(all.back(), form.addends[i], columns[i]);
    return number->second;
  }

  void add_columns(Design& design, const LinearForm::Addend& addend, const Terms& columns) {
    const auto is_at_hand = [&](Term x) {
      return x.equals(1) ||
             (x.is(Op::column) && x->owner != weight_column && x.arg(0).is_constant() &&
              item(unit_.columns, x->owner).element == std::string_view("double"));
    };
    if (all_of(columns, is_at_hand)) {
      for (const Term x : columns) {
        design.push_back(x.equals(1) ? DesignColumn{DesignColumn::Kind::ones}
                                     : DesignColumn{DesignColumn::Kind::data, x->owner,
                                                    static_cast<int>(x.arg(0)->number)});
      }
      return;
    }
    int& prepared = unit_.stages.prepared_columns;
    const Loops loops = addend.loop != nullptr ? Loops{addend.loop} : Loops{};
    unit_.preparation.push_back(
        {Sink::stage, loops, to_index(step_of(ir_, loops) + prepared), addend.datum});
    for (int i = 0; i < addend.steps(); ++i)
      design.push_back({DesignColumn::Kind::prepared, 0, prepared++});
  }

  Unit& unit_;
  Ir& ir_;
  TermMap<Found> found_;
  std::map<std::vector<Terms>, int> designs_;
  std::map<std::pair<int, std::vector<Terms>>, int> families_;  // by design and members
  Rewriter rewrite_{[this](Term x) { return replacement(x); }};
};

}  // namespace

// A group's rows are in loops, where one tile can't give each its predictors. A kernel that hoists
// nothing has no host to compute coefficients.
void find_predictors(Unit& unit, const Purpose& purpose) {
  if (purpose.staging != Staging::keys_and_predictors || purpose.is_by_row ||
      purpose.is_directional || purpose.role == Role::adjoint || !purpose.hoists ||
      unit.ir.has_groups()) {
    return;
  }
  const std::vector<LinearForm> forms = find_linear_forms(unit.results);
  if (is_worthwhile(forms, unit, purpose)) PredictorMaker(unit, forms).run();
}

}  // namespace rcudaenv::compiler
