#include "compiler/analysis/linear_forms.h"

#include <optional>

#include "compiler/analysis/dependence.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

using Addend = LinearForm::Addend;

constexpr int least_width = 3;

bool is_sum(Term x) {
  return x->type == Type::real && (x.is(Op::add) || x.is(Op::multiply_add) || x.is(Op::total));
}

// Whether a product is of data and parameters, and so has to be taken apart.
bool is_mixed(Term x) { return x.is(Op::multiply) && x->active && x->rate == Rate::row; }

// The loops whose counters `x` uses, or none if it uses anything else that their steps compute.
std::optional<Loops> counters_in(Term x) {
  Loops loops;
  for (const Term y : post_order({x}, [](Term y) { return y->scope != 0 ? y->args : Terms(); })) {
    if (y->scope == 0) continue;
    if (y.is(Op::variable) || is_loop_result(y)) return std::nullopt;
    if (y.is(Op::counter)) loops.push_back(&scope_of(y));
  }
  return loops;
}

// The terms from which the position of the sum's first row-varying lookup follows by arithmetic.
Terms choices_in(Term sum) {
  Terms factors = sum.is(Op::total) ? Terms{inner_term(sum)} : sum->args;
  for (std::size_t i = 0; i < factors.size(); ++i) {
    if (is_mixed(factors[i])) append(factors, Terms(factors[i]->args));
  }
  const auto is_looked_up = [](Term x) {
    return x.is(Op::lookup) && x->active && x->rate == Rate::row;
  };
  const auto lookup = std::find_if(factors.begin(), factors.end(), is_looked_up);
  Terms choices;
  for (Terms varying = lookup != factors.end() ? (*lookup)->args : Terms(); varying.size() == 1;) {
    const Term x = varying[0];
    if (x->scope == 0) choices.push_back(x);
    const bool is_arithmetic = x.is(Op::clamp) || x.is(Op::add) || x.is(Op::subtract) ||
                               x.is(Op::multiply) || x.is(Op::multiply_add);
    varying = is_arithmetic ? x->args : Terms();
    remove_where(varying, [](Term y) { return y->rate != Rate::row; });
  }
  return choices;
}

// Whether `x` is the same in all rows that have the same `choice`, which may be none.
bool follows_from(Term x, Term choice) {
  if (x->rate != Rate::row || !choice.exists()) return x->rate != Rate::row;
  const auto varies = [&](Term y) { return y->rate == Rate::row && y != choice; };
  const Terms all = post_order({x}, [&](Term y) { return varies(y) ? y->args : Terms(); });
  return !any_of(all, [&](Term y) { return varies(y) && (y.is(Op::column) || is_loop_result(y)); });
}

class Finder {
 public:
  std::vector<LinearForm> run(const Terms& roots) {
    const Terms all = all_terms(roots);
    for (const Term x : all) {
      for (const Term operand : dependencies(x)) ++uses_[operand];
    }
    std::vector<LinearForm> forms;
    for (auto x = all.rbegin(); x != all.rend(); ++x) {
      if (!is_sum(*x) || !(*x)->active || (*x)->rate != Rate::row || inner_sums_.count(*x) > 0)
        continue;
      const auto has_data = [](const Addend& addend) { return addend.datum->rate == Rate::row; };
      const auto keep = [&](LinearForm form) {
        const bool is_wide = form.width() >= least_width && any_of(form.addends, has_data);
        if (is_wide) forms.push_back(std::move(form));
        return is_wide;
      };
      if (keep(take_apart(*x, {}))) continue;
      for (const Term choice : choices_in(*x)) keep(take_apart(*x, choice));
    }
    if (!any_of(forms, [](const LinearForm& x) { return x.family != nullptr; }))
      remove_where(forms, [](const LinearForm& x) { return x.choice.exists(); });
    return forms;
  }

 private:
  // A sum that is used elsewhere too stays whole, so that no product is computed twice.
  LinearForm take_apart(Term root, Term choice) {
    LinearForm form{root};
    form.choice = choice;
    for (Terms pending = {root}; !pending.empty();) {
      const Term x = pending.back();
      pending.pop_back();
      const bool opens = is_sum(x) && x->rate == Rate::row && (x == root || uses_[x] == 1);
      if (opens && x.is(Op::total)) {
        const Scope& loop = scope_of(x);
        if (loop.has_fixed_steps() && include(form, &loop, inner_term(x))) {
          inner_sums_.insert(x);
        } else {
          form.rest.push_back(x);
        }
      } else if (opens) {
        inner_sums_.insert(x);
        append(pending, x.is(Op::add) ? x->args : Terms{x.arg(0) * x.arg(1), x.arg(2)});
      } else if (!include(form, nullptr, x)) {
        form.rest.push_back(x);
      }
    }
    // Forms on the same data then have them in the same order.
    const auto comes_first = [](const Addend& x, const Addend& y) {
      return std::tie(x.datum, x.coefficient) < std::tie(y.datum, y.coefficient);
    };
    std::sort(form.addends.begin(), form.addends.end(), comes_first);
    return form;
  }

  // Adds `product` to the addends, if it can be one.
  static bool include(LinearForm& form, const Scope* loop, Term product) {
    if (!product->active || (loop != nullptr && loop->count->number < 1)) return false;
    Addend addend{loop, number(product, 1), number(product, 1)};
    for (Terms pending = {product}; !pending.empty();) {
      const Term x = pending.back();
      pending.pop_back();
      if (is_mixed(x)) {
        append(pending, x->args);
      } else if (follows_from(x, form.choice)) {
        addend.coefficient = addend.coefficient * x;
      } else if (!depends_on_inputs(x)) {
        addend.datum = addend.datum * x;
      } else {
        return false;
      }
    }

    // The host computes the coefficients, and it does no work on random effects.
    if (addend.coefficient->random && addend.coefficient->rate == Rate::row) return false;

    const std::optional<Loops> of_datum = counters_in(addend.datum);
    std::optional<Loops> others = counters_in(addend.coefficient);
    const auto is_own = [&](const Scope* x) { return x == loop; };
    if (!of_datum || !others || !all_of(*of_datum, is_own)) return false;
    remove_where(*others, is_own);
    if (!others->empty()) {
      const Scope* family = others->front();
      const bool is_family = others->size() == 1 && !form.choice.exists() &&
                             family->has_fixed_steps() &&
                             (form.family == nullptr || form.family == family);
      if (!is_family) return false;
      form.family = family;
    }
    form.addends.push_back(addend);
    return true;
  }

  TermMap<int> uses_;
  TermSet inner_sums_;  // which are part of a larger one
};

}  // namespace

double LinearForm::width() const {
  double width = 0;
  for (const Addend& x : addends) width += x.steps();
  return width;
}

std::vector<LinearForm> find_linear_forms(const Terms& roots) { return Finder().run(roots); }

}  // namespace rcudaenv::compiler
