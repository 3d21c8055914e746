// The built-ins that reduce vectors to one number: sums, products, extremes, any() and all().
#include <rcudaenv/core/bits.h>

#include <cmath>

#include "compiler/frontend/builtins/builtins.h"
#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {
namespace {

// Reduces each argument, and then their results. `neutral` stands in for what `na.rm` removes.
Builtin summary(const char* name, Kind least, double neutral,
                Term (*reduce)(Lowering&, const Value&)) {
  return {name, "..., na.rm?", [=](const Call& call) {
            Lowering& lowering = call.lowering;
            const bool removes = lowering.flag(call[0], "`na.rm`", false);
            Kind kind = least;
            Terms parts;
            for (const Argument& argument : call.dots) {
              Value x = lowering.numeric(argument.value);
              if (least == Kind::integer) kind = std::max(kind, x->kind);
              if (removes) {
                x = lowering.map({x}, x->kind, [=, &lowering](const Terms& y) {
                  return select(~is_true(unless_approximate(lowering, is_missing(y[0]), y[0])),
                                y[0], neutral);
                });
              }
              parts.push_back(reduce(lowering, x));
            }
            return make_scalar(
                parts.size() == 1 ? parts[0] : reduce(lowering, make_vector(call.ir, parts, kind)),
                kind);
          }};
}

template <Term (*Step)(Term, Term), int Start>
Term fold_by(Lowering& lowering, const Value& x) {
  return lowering.fold(x, {lowering.ir.number(Start)}, [](const Terms& state, Term element, Term) {
    return Terms{Step(state[0], element)};
  })[0];
}

// any() is decided by a TRUE, and all() by a FALSE. In a group, counting those leaves the steps
// independent, so that a team of threads can divide them up.
template <bool IsAny>
Term quantified(Lowering& lowering, const Value& x) {
  if (!lowering.ir.has_groups() || lowering.is_unrolled(x))
    return IsAny ? fold_by<logical_or, 0>(lowering, x) : fold_by<logical_and, 1>(lowering, x);
  const Term zero = lowering.ir.number(0);
  const Terms counts = lowering.fold(x, {zero, zero}, [](const Terms& sums, Term element, Term) {
    const Term decides = IsAny ? is_true(element) : equal(element, 0);
    return Terms{sums[0] + logical(decides), sums[1] + logical(is_missing(element))};
  });
  const Term otherwise = select(equal(counts[1], 0), number(zero, IsAny ? 0 : 1), na_real());
  return select(equal(counts[0], 0), otherwise, IsAny ? 1 : 0);
}

Term product(Term x, Term y) { return x * y; }

// The first of the largest elements, or a NaN. A loop finds only its position, so that the
// derivative is that of one element and the loop needn't carry it. The maximum of a pair is a kink
// like any other, so at a tie it takes the side that Ties chooses.
template <bool IsMax>
Term extreme(Lowering& lowering, const Value& x) {
  const Term none = lowering.ir.number(IsMax ? -HUGE_VAL : HUGE_VAL);
  const bool is_unrolled = lowering.is_unrolled(x);
  const bool ranks_na = !lowering.is_in_library();  // R's NA wins over NaN
  Ties* const ties = x->length.equals(2) ? lowering.ties() : nullptr;
  const auto is_below = [&](Term a, Term b) {
    return ties != nullptr ? ties->is_below(a, b) : less(a, b);
  };
  const Terms found = lowering.fold(
      x, {none, number(none, 0)}, [&](const Terms& best, Term element, Term position) {
        if (best[0] == none) return Terms{element, position};
        const Term is_settled = ranks_na ? apply(Op::is_na, best[0]) : is_missing(best[0]);
        const Term wins = (IsMax ? is_below(best[0], element) : is_below(element, best[0])) |
                          (is_missing(element) & ~is_settled);
        return Terms{
            select(wins, is_unrolled ? element : apply(Op::stop_gradient, element), best[0]),
            select(wins, position, best[1])};
      });
  if (is_unrolled) return found[0];
  if (found[0].is(Op::last)) {
    Scope& loop = scope_of(found[0]);
    loop.search = {loop.variables[0], loop.variables[1], IsMax};
  }
  const Term element = x->at(found[1]);
  return element->active ? select(equal(x->length, 0), none, element) : found[0];
}

}  // namespace

Builtins summary_builtins() {
  return {
      summary("sum", Kind::integer, 0,
              [](Lowering& lowering, const Value& x) { return lowering.sum(x); }),
      summary("prod", Kind::real, 1, fold_by<product, 1>),
      summary("max", Kind::integer, -HUGE_VAL, extreme<true>),
      summary("min", Kind::integer, HUGE_VAL, extreme<false>),
      summary("all", Kind::logical, 1, quantified<false>),
      summary("any", Kind::logical, 0, quantified<true>),
  };
}

}  // namespace rcudaenv::compiler
