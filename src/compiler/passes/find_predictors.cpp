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

// A predictor costs a trip through memory for itself, and one for each derivative. Against that, a
// row function loads the design again for each predictor and each set, adds up a long gradient
// slowly, and needs code or loops for every pair of coefficients in a Hessian.
bool is_worthwhile(const std::vector<LinearForm>& forms, const Purpose& purpose) {
  double coefficients = 0;
  double widest = 0;
  for (const LinearForm& form : forms) {
    coefficients += form.copies() * form.width();
    widest = std::max(widest, form.width());
  }
  if (coefficients > max_coefficients) return false;
  if (purpose.has_many_sets && widest >= (purpose.is_for_gpu ? 16 : 24)) return true;
  if (purpose.order == 2) return coefficients > 32;
  if (purpose.order == 0) return widest > 32 && coefficients >= 4 * widest;
  if (widest < 8 || coefficients <= 80) return false;
  return coefficients >= 4 * widest || purpose.is_for_gpu;
}

// `x` where each of the loops, if it isn't null, is at that step.
Term at_steps(Term x, const Scope* inner, int i, const Scope* outer = nullptr, int k = 0) {
  if (x->scope == 0) return x;
  return Rewriter([&](Term y) {
    if (inner != nullptr && y == inner->counter) return y->ir->index(i);
    if (outer != nullptr && y == outer->counter) return y->ir->index(k);
    return y->scope == 0 ? y : Term();
  })(x);
}

class PredictorMaker {
 public:
  PredictorMaker(Unit& unit, const std::vector<LinearForm>& forms) : unit_(unit), ir_(unit.ir) {
    for (const LinearForm& form : forms) forms_[form.root] = &form;
  }

  void run() {
    unit_.objective = rewrite_(unit_.objective);
    for (Term& result : unit_.results) result = rewrite_(result);
    Stages& stages = unit_.stages;
    for (const Predictor& x : stages.predictors) append(unit_.results, x.coefficients);
    stages.slots = count_of(stages.predictors);
  }

 private:
  Term replacement(Term x) {
    if (is_invariant(x)) return x;
    const auto found = forms_.find(x);
    if (found == forms_.end()) return {};
    const LinearForm& form = *found->second;
    const int first = first_predictor + predictors_for(form);
    Term sum = form.family == nullptr
                   ? ir_.input(first)
                   : ir_.make(Op::lookup, {rewrite_(form.family->counter)}, table_for(first, form));
    for (const Term rest : form.rest) sum = sum + rewrite_(rest);
    return sum;
  }

  int table_for(int first, const LinearForm& form) {
    if (tables_.count(first) == 0)
      tables_[first] = ir_.add_table({first, static_cast<int>(form.copies())});
    return tables_[first];
  }

  // Returns the number of the first.
  int predictors_for(const LinearForm& form) {
    const int design = design_for(form);
    std::vector<Terms> family(static_cast<std::size_t>(form.copies()));
    for (int k = 0; k < count_of(family); ++k) {
      for (const LinearForm::Addend& x : form.addends) {
        for (int i = 0; i < x.steps(); ++i)
          item(family, k).push_back(at_steps(x.coefficient, x.loop, i, form.family, k));
      }
    }
    std::vector<Predictor>& all = unit_.stages.predictors;
    const auto [first, is_new] = predictors_.try_emplace({design, family}, count_of(all));
    for (int k = 0; is_new && k < count_of(family); ++k) all.push_back({design, item(family, k)});
    return first->second;
  }

  int design_for(const LinearForm& form) {
    std::vector<Terms> columns;  // of each addend
    for (const LinearForm::Addend& x : form.addends) {
      columns.emplace_back();
      for (int i = 0; i < x.steps(); ++i) columns.back().push_back(at_steps(x.datum, x.loop, i));
    }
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
  TermMap<const LinearForm*> forms_;
  std::map<std::vector<Terms>, int> designs_;
  std::map<std::pair<int, std::vector<Terms>>, int> predictors_;
  std::map<int, int> tables_;  // by their first input
  Rewriter rewrite_{[this](Term x) { return replacement(x); }};
};

}  // namespace

// A group's rows are in loops, where one tile can't give each its predictors. A kernel that hoists
// nothing has no host to compute coefficients.
void find_predictors(Unit& unit, const Purpose& purpose) {
  if (purpose.staging != Staging::keys_and_predictors || purpose.is_by_row ||
      purpose.is_directional || !purpose.hoists || unit.ir.has_groups()) {
    return;
  }
  const std::vector<LinearForm> forms = find_linear_forms(unit.results);
  if (is_worthwhile(forms, purpose)) PredictorMaker(unit, forms).run();
}

}  // namespace rcudaenv::compiler
