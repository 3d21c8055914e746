#include "likelihood/derivative_sums.h"

#include "compiler/ir/terms.h"

namespace rcudaenv {

using namespace compiler;

namespace {

Share fixed_share(int slot, Term value) { return {{}, number(value, slot), slot, slot, value}; }

// Element (row, column) of the matrix, whose value and loops are those of `sum`.
Share second_share(const Share& row, const Share& column, const Share& sum, int n, double factor) {
  if (row.slot == column.slot && !row.slot.is_constant()) {
    const int diagonal = n + n * n;
    return {sum.loops, row.slot + diagonal, row.first_slot + diagonal, row.last_slot + diagonal,
            sum.value * factor};
  }
  return {sum.loops, row.slot * n + column.slot + n, n + row.first_slot * n + column.first_slot,
          n + row.last_slot * n + column.last_slot, sum.value * factor};
}

// Gradients of slopes. A coefficient's slope is a datum times the slope in its linear predictor,
// and the gradient of that is found once for all of the predictor's coefficients.
class SecondSlopes {
 public:
  explicit SecondSlopes(Differentiator& differentiator) : differentiator_(differentiator) {}

  Gradient of(Term slope) {
    if (const auto guarded = as_guarded(slope); guarded && is_scaled(guarded->value)) {
      return mapped(of(guarded->value),
                    [mask = guarded->mask](Term x) { return select(mask, x, 0); });
    }
    if (!is_scaled(slope)) return differentiator_.gradient(slope);

    const bool datum_is_first = slope.arg(0).is(Op::column);
    const Term datum = slope.arg(datum_is_first ? 0 : 1);
    const Term rest = slope.arg(datum_is_first ? 1 : 0);
    if (known_.count(rest) == 0) known_[rest] = differentiator_.gradient(rest);
    return mapped(known_[rest], [=](Term x) { return apply(slope->op, x, datum); });
  }

 private:
  static bool is_scaled(Term x) {
    return (x.is(Op::multiply) || x.is(Op::chain)) &&
           (x.arg(0).is(Op::column) || x.arg(1).is(Op::column));
  }

  template <class F>
  static Gradient mapped(Gradient gradient, const F& f) {
    for (auto& [input, slope] : gradient.fixed) slope = f(slope);
    for (Share& share : gradient.computed) share.value = f(share.value);
    return gradient;
  }

  Differentiator& differentiator_;
  std::map<Term, Gradient> known_;
};

}  // namespace

std::vector<Share> derivative_sums(Term y, int inputs, int order, bool is_exact) {
  std::vector<Share> sums;
  if (order == 0) return sums;
  Differentiator differentiator(is_exact);
  const Gradient first = differentiator.gradient(y);
  for (const auto& [i, slope] : first.fixed) sums.push_back(fixed_share(i, slope));
  sums.insert(sums.end(), first.computed.begin(), first.computed.end());
  if (order == 1) return sums;

  SecondSlopes second_slopes(differentiator);
  for (const auto& [i, slope] : first.fixed) {
    for (const auto& [j, value] : second_slopes.of(slope).fixed) {
      const Share inner = fixed_share(j, value);
      if (j >= i)
        sums.push_back(second_share(fixed_share(i, slope), inner, inner, inputs, i == j ? 0.5 : 1));
    }
  }
  for (const Share& outer : first.computed) {
    const Gradient second = second_slopes.of(outer.value);
    for (const auto& [j, value] : second.fixed) {
      Share inner = fixed_share(j, value);
      inner.loops = outer.loops;
      sums.push_back(second_share(inner, outer, inner, inputs, 1));
    }
    for (Share inner : second.computed) {
      inner.loops.insert(inner.loops.begin(), outer.loops.begin(), outer.loops.end());
      sums.push_back(second_share(outer, inner, inner, inputs, 0.5));
    }
  }
  return sums;
}

}  // namespace rcudaenv
