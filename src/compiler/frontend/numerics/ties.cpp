#include "compiler/frontend/numerics/ties.h"

#include <rcudaenv/core/bits.h>

#include <cmath>
#include <iterator>

#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

// A number from 1/4 to 3/4, where most functions are defined, that depends on all that is given.
double arbitrary(Term x, const std::vector<double>& parts) {
  u64 hash = 0;
  const auto mix = [&](u64 word) { hash = (hash ^ (hash >> 31) ^ word) * 0x9e3779b97f4a7c15ULL; };
  for (const int word : {static_cast<int>(x->op), x->owner, x->position})
    mix(static_cast<u64>(word));
  for (const double part : parts) mix(to_bits(part));
  mix(0);
  return 0.25 + static_cast<double>(hash >> 12) * 0x1p-53;
}

// The terms that the sample of `x` is computed from. A loop is sampled by one step, listed last.
Terms sampled_parts(Term x) {
  Terms parts = x->args;
  if (x.is(Op::total)) parts.push_back(inner_term(x));
  if (x.is(Op::last)) parts.push_back(next_of(x));
  return parts;
}

bool is_negation(Term x) { return x.is(Op::negate) || (x.is(Op::subtract) && x.arg(0).equals(0)); }

// The parts whose signs settle that of `x`. Those of data are known only when the kernel runs.
Terms signed_parts(Term x) {
  if (!x->active) return {};
  if (is_negation(x)) return {x->args.back()};
  if (x.is(Op::select)) return {x.arg(1), x.arg(2)};
  return x.is(Op::multiply) || x.is(Op::divide) ? x->args : Terms();
}

}  // namespace

Term Ties::sign_at_tie(Term gap, bool would_rise) {
  const bool would_reverse = rises(gap) != would_rise;
  return bottom_up(gap, signs_, signed_parts,
                   [&](Term x) { return sign_from_parts(x, would_reverse); });
}

Term Ties::is_below(Term x, Term y) {
  if (!x->active && !y->active) return less(x, y);
  const Term goes_below = less(number(x, 0), sign_at_tie(y - x, false));
  return goes_below.equals(1) ? at_most(x, y) : less(x, y) | (equal(x, y) & goes_below);
}

Ties::Order Ties::order(Op op, Term x, Term y) {
  const Order written{apply(op, x, y), x->ir->mask(false)};
  const auto is_limit = [](Term z) { return z.is_constant() && !std::isfinite(z->number); };
  if (!(x->active || y->active) || is_limit(x) || is_limit(y)) return written;
  const bool holds_at_tie = op == Op::at_most;
  const Term sign = sign_at_tie(y - x, holds_at_tie);
  const Term is_turnable = equal(x, y) & less(holds_at_tie ? sign : -sign, 0);
  if (is_turnable.equals(0) || (sample(y - x).parameters & ~carried) == 0) return written;

  has_turnable_comparisons_ = true;
  return {turns_comparisons_ ? select(is_turnable, ~written.holds, written.holds) : written.holds,
          is_turnable};
}

Term Ties::sign_from_parts(Term gap, bool would_reverse) {
  if (!gap->active || (gap.is(Op::subtract) && gap.arg(0) == gap.arg(1))) return number(gap, 0);
  if (is_negation(gap)) return -signs_[gap->args.back()];
  if (gap.is(Op::select)) return select(gap.arg(0), signs_[gap.arg(1)], signs_[gap.arg(2)]);
  if (gap.is(Op::multiply) || gap.is(Op::divide)) {
    const auto signed_like = [&](Term x) {
      return x->active ? select(equal(x, 0), signs_[x], x) : x;
    };
    const Term x = gap.arg(0);
    const Term y = gap.arg(1);
    // Where a constant factor leaves the other as the zero, the sign is known now.
    if (x.is_constant() || y.is_constant()) return x.is_constant() ? x * signs_[y] : signs_[x] * y;
    return apply(Op::stop_gradient, signed_like(x) * signed_like(y));
  }

  const u64 parameters = sample(gap).parameters;
  const auto is_shared_with = [&](Side side) { return (side.parameters & parameters) != 0; };
  auto side = std::find_if(sides_.begin(), sides_.end(), is_shared_with);
  if (side == sides_.end()) side = sides_.insert(side, {parameters, would_reverse});
  Term sign = number(gap, rises(gap) != side->is_reversed ? 1 : -1);
  for (const Term factor : sample(gap).factors)
    sign = sign * (samples_.at(factor).value < 0 ? -factor : factor);
  return sign;
}

bool Ties::rises(Term gap) {
  const double value = sample(gap).value;
  return value == 0 && gap.is(Op::subtract) ? gap.arg(0) < gap.arg(1) : value > 0;
}

const Ties::Sample& Ties::sample(Term x) {
  return bottom_up(x, samples_, sampled_parts, [&](Term y) { return sample_from_parts(y); });
}

Ties::Sample Ties::sample_from_parts(Term x) const {
  const auto bit = [](int input) { return u64{1} << (input % 63); };
  std::vector<double> parts;
  u64 parameters = x.is(Op::variable) ? carried : 0;
  if (x.is(Op::input)) parameters = bit(x->position);
  if (x.is(Op::lookup)) parameters = bit(x->ir->table(x->owner).first);
  for (const Term part : sampled_parts(x)) {
    parts.push_back(samples_.at(part).value);
    parameters |= samples_.at(part).parameters;
  }
  if (is_loop_result(x)) parameters &= ~carried;

  double value = NAN;
  if (x.is_constant() || x.is(Op::counter)) {
    value = x->number;
  } else if (is_loop_result(x)) {
    value = parts.back();
  } else if (x.is(Op::pick)) {
    value = item(parts, 1 + static_cast<int>(std::clamp(parts[0], 0.0, count_of(parts) - 2.0)));
  } else if (const auto evaluate = operation_of(x->op).evaluate) {
    value = evaluate(parts.data());
  }
  return {std::isfinite(value) ? value : arbitrary(x, parts), x->active ? parameters : 0,
          common_factors(x)};
}

Terms Ties::common_factors(Term x) const {
  constexpr int most = 16;  // each squaring doubles them
  const auto of = [&](Term part) { return samples_.at(part).factors; };
  const auto of_product = [&] {
    const Terms a = of(x.arg(0));
    const Terms b = of(x.arg(1));
    Terms all;
    std::merge(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(all));
    return count_of(all) <= most ? all : Terms();
  };
  const auto shared = [](const Terms& a, const Terms& b) {
    Terms both;
    std::set_intersection(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(both));
    return both;
  };

  if (x->type != Type::real || x.is_constant()) return {};
  if (is_negation(x)) return of(x->args.back());
  if (x.is(Op::multiply) || x.is(Op::divide)) return of_product();
  Terms factors;
  if (x.is(Op::multiply_add)) {
    factors = x.arg(2).equals(0) ? of_product() : shared(of_product(), of(x.arg(2)));
  } else if (x.is(Op::add) || x.is(Op::subtract)) {
    const Term a = x.arg(0);
    const Term b = x.arg(1);
    factors = shared(of(a.equals(0) ? b : a), of(b.equals(0) ? a : b));
  } else if (x.is(Op::total)) {
    for (const Term factor : of(inner_term(x))) {
      if (factor->scope != scope_of(x).id) factors.push_back(factor);
    }
  }
  return factors.empty() && !x->active ? Terms{x} : factors;
}

}  // namespace rcudaenv::compiler
