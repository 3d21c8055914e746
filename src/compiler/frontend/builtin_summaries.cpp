// Functions that reduce vectors: sums, products, extremes and the matrix product.
#include <rcudaenv/core/bits.h>

#include <algorithm>
#include <cmath>

#include "compiler/frontend/builtins.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"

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

// any() is decided by a TRUE, and all() by a FALSE. Counting those leaves the steps independent,
// for a group's team.
template <bool IsAny>
Term quantified(Lowering& lowering, const Value& x) {
  if (!lowering.ir.has_groups || lowering.is_unrolled(x))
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

// The first of the largest elements, or a NaN. A loop finds only its position, which leaves the
// slope to one element rather than to a value that the loop carries. A pair is a kink like any
// other, so at a tie it takes the side that those do.
template <bool IsMax>
Term extreme(Lowering& lowering, const Value& x) {
  const Term none = lowering.ir.number(IsMax ? -HUGE_VAL : HUGE_VAL);
  const bool is_unrolled = lowering.is_unrolled(x);
  const bool ranks_na = !lowering.is_in_library();  // R's NA wins over NaN
  const bool takes_sides = lowering.takes_sides() && x->length.equals(2);
  const auto is_below = [&](Term a, Term b) {
    return takes_sides ? lowering.ties.is_below(a, b) : less(a, b);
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

// R makes a vector a row or a column, whichever fits.
void shape_factors(const Value& x, const Value& y, std::vector<int>& left,
                   std::vector<int>& right) {
  left = x->dim;
  right = y->dim;
  const bool is_left_vector = left.size() != 2;
  const bool is_right_vector = right.size() != 2;
  if (is_left_vector && is_right_vector) {
    const bool is_inner = x->size() == y->size() || x->size() == 1;
    left = is_inner ? std::vector{1, x->size()} : std::vector{x->size(), 1};
    right = x->size() == y->size() ? std::vector{y->size(), 1} : std::vector{1, y->size()};
    if (!is_inner && y->size() != 1) left = {1, x->size()};
  } else if (is_left_vector) {
    left = x->size() == right[0] ? std::vector{1, x->size()} : std::vector{x->size(), 1};
  } else if (is_right_vector) {
    right = y->size() == left[1] ? std::vector{y->size(), 1} : std::vector{1, y->size()};
  }
}

Value with_dim(const Value& x, std::vector<int> dim) {
  return with(x, [&](ValueData& y) { y.dim = std::move(dim); });
}

// R's rules, where the rows of a group are among the dimensions.
std::pair<Terms, Terms> varying_shapes(const Value& x, const Value& y) {
  const Term one = number(x->length, 1);
  Terms left = extents_of(x);
  Terms right = extents_of(y);
  if (left.size() != 2) {
    const bool is_column = right.size() == 2 ? right[0] == one : y->is_scalar();
    left = is_column ? Terms{x->length, one} : Terms{one, x->length};
  }
  if (right.size() != 2) right = left[1] == one ? Terms{one, y->length} : Terms{y->length, one};
  return {left, right};
}

// Its dimensions needn't be constants.
Value product_by_cells(Lowering& lowering, Value x, Value y) {
  constexpr int most_unrolled = 256;  // a loop over parameters would have to scatter its slopes
  const std::pair<Terms, Terms> shapes = varying_shapes(x, y);
  const Terms& left = shapes.first;
  const Terms& right = shapes.second;
  const Term differ = ~equal(left[1], right[0]);
  if (differ.equals(1)) lowering.refuse("The dimensions don't conform.");
  lowering.fail(differ, "The dimensions don't conform.");

  for (Value* z : {&x, &y}) {
    if ((*z)->has_fixed_length() && (*z)->elements->is_costly) *z = lowering.listed(*z);
  }
  const Term inner = left[1].is_constant() ? left[1] : right[0];
  const auto element = [=, &lowering](Term position) {
    const std::pair<Term, Term> at = row_and_column(position, left[0], right[1]);
    const Value terms = make_view(inner, Kind::real, [=](Term k) {
      return x->at(apply(Op::cell, at.first, k, left[0])) *
             y->at(right[1].equals(1) && y->extents.empty()
                       ? k
                       : apply(Op::cell, k, at.second, right[0]));
    });
    const bool is_unrolled = inner.is_constant() && inner->number <= most_unrolled;
    return lowering.sum(is_unrolled ? lowering.listed(terms) : terms);
  };
  return with_extents(lowering.generate(left[0] * right[1], Kind::real, element),
                      {left[0], right[1]});
}

Value matrix_product(const Call& call) {
  Lowering& lowering = call.lowering;
  Value x = call.numbers(0);
  Value y = call.numbers(1);
  if (!x->has_fixed_length() || !y->has_fixed_length()) {
    if (call.ir.has_groups) return product_by_cells(lowering, x, y);
    if (!x->extents.empty() || !y->extents.empty())
      lowering.refuse(
          "A matrix that is an argument can be multiplied a row or a column at a time.");
    if (!x->dim.empty() || !y->dim.empty())
      lowering.refuse("A matrix can't multiply a vector whose length varies.");
    lowering.fail(~equal(x->length, y->length), "The vectors have different lengths.");
    const Value terms =
        lowering.map({x, y}, Kind::real, [](const Terms& pair) { return pair[0] * pair[1]; });
    return with_dim(make_scalar(lowering.sum(terms)), {1, 1});
  }

  std::vector<int> left;
  std::vector<int> right;
  shape_factors(x, y, left, right);
  const auto text = [](const std::vector<int>& dim) {
    return std::to_string(dim[0]) + " x " + std::to_string(dim[1]);
  };
  if (left[1] != right[0])
    lowering.refuse("The dimensions " + text(left) + " and " + text(right) + " don't conform.");

  // Each element is used many times, and a chain of products would multiply that.
  if (x->elements->is_costly && right[1] > 1) x = lowering.listed(x);
  if (y->elements->is_costly && left[0] > 1) y = lowering.listed(y);

  const Term rows = call.ir.number(left[0]);
  const Term inner = call.ir.number(left[1]);
  const auto is_rows_own = [](const Value& z) {
    return z->is_listed() && z->size() > 0 && z->at(0)->rate == Rate::row;
  };
  const bool is_listed = is_rows_own(x) || is_rows_own(y);
  const auto element = [=, &lowering](Term position) {
    const Term row = remainder(position, rows);
    const Term column = quotient(position, rows);
    const Value terms = lowering.generate(inner, Kind::real, [=](Term k) {
      return x->at(row + k * rows) * y->at(k + column * inner);
    });
    return lowering.sum(is_listed ? lowering.listed(terms) : terms);
  };
  return with_dim(lowering.generate(lowering.count(rows * right[1]), Kind::real, element),
                  {left[0], right[1]});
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
      {"%*%", "x, y", matrix_product},
      {"small_product", "x, y",
       [](const Call& call) {
         return call.lowering.listed(
             product_by_cells(call.lowering, call.numbers(0), call.numbers(1)));
       }},
  };
}

}  // namespace rcudaenv::compiler
