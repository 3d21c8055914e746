#include "compiler/frontend/numerics/tails.h"

#include <cmath>

#include "compiler/ir/rewrite.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

bool is_end_or_missing(Term x) {
  return x.equals(0) || x.equals(1) || (x.is_constant() && std::isnan(x->number));
}

bool is_choice(Term x) { return x->type == Type::real && (x.is(Op::select) || x.is(Op::pick)); }

Term unfused(Term x) { return x.is(Op::multiply_add) ? x.arg(0) * x.arg(1) + x.arg(2) : x; }

}  // namespace

// Equal constants are one term wherever they come from, so a constant can't be remembered as a
// tail.
Term Tails::probability(const Point& point, Term is_lower, bool is_log) {
  const Term p = point.tail(is_lower, is_log);
  if (!is_log && !p.is_constant()) tails_.insert_or_assign(p, Tail{point, is_lower});
  return p;
}

Term Tails::log_of(Term x) {
  if (tails_.count(x) == 0) return {};
  const Tail tail = tails_.at(x);
  return probability(tail.point, tail.is_lower, true);
}

Terms Tails::possible_values(Term x) const {
  const auto has_choices = [&](Term y) { return is_choice(y) && tails_.count(y) == 0; };
  Terms choices = post_order({x}, [&](Term y) { return has_choices(y) ? choices_of(y) : Terms(); });
  remove_where(choices, has_choices);
  return choices;
}

bool Tails::is_probability(Term x) const {
  if (tails_.empty()) return false;
  const Terms choices = possible_values(x);
  const auto is_tail = [&](Term y) { return tails_.count(y) > 0; };
  return any_of(choices, is_tail) &&
         all_of(choices, [&](Term y) { return is_tail(y) || is_end_or_missing(y); });
}

Term Tails::with_each_choice(Term x, const std::function<Term(Term)>& replace) {
  return Rewriter([&](Term y) {
    if (tails_.count(y) > 0 || y.is_constant()) return replace(y);
    return is_choice(y) ? Term() : y;
  })(x);
}

Term Tails::is_near_one(Term x) {
  return is_true(with_each_choice(x, [&](Term p) {
    if (p.is_constant()) return p;
    const Tail tail = tails_.at(p);
    const Term is_high = is_true(tail.point.is_high());
    return logical(select(tail.is_lower, is_high, ~is_high));
  }));
}

// One call serves for both tails, unless that would bring work on the parameters into each row.
Term Tails::complement_where(Term x, Term mask) {
  return with_each_choice(x, [&](Term p) {
    if (p.is_constant()) return select(mask, 1 - p, p);
    const Tail tail = tails_.at(p);
    if (p->rate < mask->rate || p->scope < mask->scope)
      return select(mask, probability(tail.point, ~tail.is_lower, false), p);
    return probability(tail.point, select(mask, ~tail.is_lower, tail.is_lower), false);
  });
}

Term Tails::refined(Term x) {
  if (!x.is(Op::subtract) || x->type != Type::real || tails_.empty()) return x;
  const Term first = x.arg(0);
  const Term second = x.arg(1);
  if (second.equals(1) && is_probability(first)) return 0 - refined(second - first);
  if (first.equals(1) && is_probability(second)) return complement_where(second, x->ir->mask(true));

  constexpr int deepest = 10;  // enough for a mixture of 8
  const Term better = difference(first, second, deepest);
  if (!better.exists()) return x;
  differences_.insert(better);
  return better;
}

// Either operand of a sum or product may be the one that matches.
Term Tails::difference_by_parts(Term first, Term second, int depth) {
  const bool is_sum = first.is(Op::add) || first.is(Op::subtract);
  if (first->op != second->op || !(is_sum || first.is(Op::multiply) || first.is(Op::divide)))
    return {};
  const bool commutes = operation_of(first->op).commutes;
  for (std::size_t i = 0; i < (first.is(Op::divide) ? 1U : 2U); ++i) {
    for (const std::size_t j : {i, 1 - i}) {
      const Term a = first.arg(1 - i);
      const Term b = second.arg(1 - j);
      if ((j != i && !commutes) || (a != b && (!is_sum || i > 0))) continue;
      Terms parts(2, difference(first.arg(i), second.arg(j), depth));
      if (!parts[i].exists()) continue;
      // A shared addend leaves nothing, unless it is NaN.
      parts[1 - i] = a != b   ? difference(a, b, depth)
                     : is_sum ? apply(Op::stop_gradient, a - b)
                              : a;
      if (parts[1 - i].exists()) return apply(first->op, parts[0], parts[1]);
    }
  }
  return {};
}

// Gives no term unless both are made of probabilities in the same way.
Term Tails::difference(Term first, Term second, int depth) {
  if (!is_probability(first) || !is_probability(second))
    return depth > 0 ? difference_by_parts(unfused(first), unfused(second), depth - 1) : Term();

  const Term are_near_one = is_near_one(first) & is_near_one(second);
  // Swapping them would make the derivatives costlier than changing their signs does.
  const Term sign = select(are_near_one, number(first, -1), 1);
  const Term p = complement_where(first, are_near_one);
  const Term q = complement_where(second, are_near_one);
  return p * sign - q * sign;
}

}  // namespace rcudaenv::compiler
