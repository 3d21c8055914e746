#include "compiler/autodiff/derivatives.h"

#include "compiler/autodiff/differentiator.h"
#include "compiler/ir/compile_error.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

Contribution fixed_contribution(int slot, Term value) {
  return {{}, number(value, slot), slot, slot, value};
}

// A contribution to the element (row, column) of half the Hessian, with the value and loops of
// `sum`.
Contribution hessian_contribution(const Contribution& row, const Contribution& column,
                                  const Contribution& sum, int n, double factor) {
  if (row.slot == column.slot && !row.slot.is_constant()) {
    const int diagonal = n + n * n;
    return {sum.loops, row.slot + diagonal, row.first_slot + diagonal, row.last_slot + diagonal,
            sum.value * factor};
  }
  return {sum.loops, row.slot * n + column.slot + n, n + row.first_slot * n + column.first_slot,
          n + row.last_slot * n + column.last_slot, sum.value * factor};
}

// The gradients of partial derivatives. The partial in a coefficient is a datum times the partial
// in its linear predictor, whose gradient is found once for all of the predictor's coefficients.
class SecondDerivatives {
 public:
  explicit SecondDerivatives(Differentiator& differentiator) : differentiator_(differentiator) {}

  Gradient of(Term partial) {
    if (const auto guarded = as_guarded(partial); guarded && is_scaled(guarded->value)) {
      return mapped(of(guarded->value),
                    [mask = guarded->mask](Term x) { return select(mask, x, 0); });
    }
    if (!is_scaled(partial)) return differentiator_.gradient(partial);

    const bool datum_is_first = partial.arg(0).is(Op::column);
    const Term datum = partial.arg(datum_is_first ? 0 : 1);
    const Term rest = partial.arg(datum_is_first ? 1 : 0);
    if (known_.count(rest) == 0) known_[rest] = differentiator_.gradient(rest);
    return mapped(known_[rest], [=](Term x) { return apply(partial->op, x, datum); });
  }

 private:
  static bool is_scaled(Term x) {
    return (x.is(Op::multiply) || x.is(Op::chain)) &&
           (x.arg(0).is(Op::column) || x.arg(1).is(Op::column));
  }

  template <class F>
  static Gradient mapped(Gradient gradient, const F& f) {
    for (auto& [input, partial] : gradient.fixed) partial = f(partial);
    for (Contribution& contribution : gradient.computed) contribution.value = f(contribution.value);
    return gradient;
  }

  Differentiator& differentiator_;
  std::map<Term, Gradient> known_;
};

}  // namespace

std::vector<Contribution> derivatives_of(Term y, int inputs, int order, bool is_exact) {
  std::vector<Contribution> sums;
  if (order == 0) return sums;
  Differentiator differentiator(is_exact);
  const Gradient first = differentiator.gradient(y);
  for (const auto& [i, partial] : first.fixed) sums.push_back(fixed_contribution(i, partial));
  append(sums, first.computed);
  if (order == 1) return sums;

  SecondDerivatives second_derivatives(differentiator);
  for (const auto& [i, partial] : first.fixed) {
    for (const auto& [j, value] : second_derivatives.of(partial).fixed) {
      const Contribution inner = fixed_contribution(j, value);
      if (j >= i)
        sums.push_back(hessian_contribution(fixed_contribution(i, partial), inner, inner, inputs,
                                            i == j ? 0.5 : 1));
    }
  }
  for (const Contribution& outer : first.computed) {
    const Gradient second = second_derivatives.of(outer.value);
    for (const auto& [j, value] : second.fixed) {
      Contribution inner = fixed_contribution(j, value);
      inner.loops = outer.loops;
      sums.push_back(hessian_contribution(inner, outer, inner, inputs, 1));
    }
    for (Contribution inner : second.computed) {
      inner.loops.insert(inner.loops.begin(), outer.loops.begin(), outer.loops.end());
      sums.push_back(hessian_contribution(outer, inner, inner, inputs, 0.5));
    }
  }
  return sums;
}

void check_hessian_inputs(i64 inputs) {
  if (inputs <= max_hessian_inputs) return;
  throw TooLarge("A Hessian takes at most 5,000 parameters and values computed from them.");
}

}  // namespace rcudaenv::compiler
