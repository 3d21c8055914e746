#include "compiler/frontend/numerics/stabilise.h"

#include <cmath>

#include "compiler/ir/rewrite.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

// The number factor * exp(exponent).
struct Scaled {
  Term factor;
  Term exponent;

  bool is_plain() const { return exponent.equals(0); }

  // The exponent as it counts towards the largest of a sum.
  Term rank() const {
    return select(~equal(factor, 0), apply(Op::stop_gradient, exponent), -HUGE_VAL);
  }

  // The cap on the exponent matters only where the factor is zero. It avoids zero times infinity.
  Term divided_by_exp(Term shift) const {
    const Term gap = exponent - shift;
    return factor * apply(Op::exp, select(~less(number(gap, 700), gap), gap, 700));
  }
};

Term larger(Term x, Term y) { return select(less(x, y), y, x); }

// What to take out of a sum whose largest exponent is `peak`.
Term shift_for(Term peak) {
  const Term size = apply(Op::magnitude, peak);
  return select(at_most(200, size) & less(size, HUGE_VAL), peak, 0);
}

// It looks through the rounding of floats, and works in doubles.
class Scaler {
 public:
  explicit Scaler(const KnownLog& known_log) : known_log_(known_log) {}

  Scaled of(Term x) {
    const auto children = [&](Term y) {
      const Term log = known_log_(y);
      if (log.exists()) known_[y] = {number(y, 1), log};
      return log.exists() ? Terms() : parts(y);
    };
    return bottom_up(x, known_, children, [&](Term y) {
      const Scaled scaled = combine(y);
      return scaled.is_plain() ? Scaled{to_real(y), scaled.exponent} : scaled;
    });
  }

  // A pick among invariants isn't taken apart, so that it stays a lookup in one table.
  static bool is_choice(Term x) {
    return x.is(Op::select) || (x.is(Op::pick) && !all_of(choices_of(x), is_invariant));
  }

  static Terms parts(Term x) {
    if (is_choice(x)) return choices_of(x);
    if (x.is(Op::narrow) || x.is(Op::widen) || x.is(Op::magnitude)) return x->args;
    const bool is_rational = x.is(Op::add) || x.is(Op::subtract) || x.is(Op::multiply) ||
                             x.is(Op::divide) || x.is(Op::negate) || x.is(Op::multiply_add);
    return is_rational ? x->args : Terms();
  }

 private:
  static Scaled product(Scaled x, Scaled y) {
    return {x.factor * y.factor, accumulate(x.exponent, y.exponent)};
  }

  static Scaled sum(Scaled x, Scaled y) {
    if (x.is_plain() && y.is_plain()) return x;
    const Term shift = shift_for(larger(x.rank(), y.rank()));
    return {x.divided_by_exp(shift) + y.divided_by_exp(shift), shift};
  }

  // One loop finds the largest exponent, and a second adds up.
  Scaled total_of(Term x) {
    const Scaled step = of(inner_term(x));
    if (step.is_plain()) return {x, number(x, 0)};
    const Repeat search = repeat_loop(scope_of(x), step.rank());
    const Term peak = add_variable(search.loop, number(x, -HUGE_VAL));
    next_of(peak) = larger(peak, search.term);
    const Term shift = shift_for(last_value(search.loop, peak));

    const Repeat second = repeat_loop(scope_of(x), step.divided_by_exp(shift));
    return {total(second.loop, second.term), shift};
  }

  Scaled choice_of(Term x) {
    Terms factors = x->args;
    Terms exponents = x->args;
    for (std::size_t i = 1; i < x->args.size(); ++i) {
      factors[i] = known_[x.arg(i)].factor;
      exponents[i] = known_[x.arg(i)].exponent;
    }
    return {x->ir->make(x->op, factors), x->ir->make(x->op, exponents)};
  }

  Scaled combine(Term x) {
    const auto arg = [&](std::size_t i) { return known_[x.arg(i)]; };
    const auto negative = [](Scaled y) { return Scaled{-y.factor, y.exponent}; };
    switch (x->op) {
      case Op::exp:
      case Op::quick_exp:
        return {number(x, 1), to_real(x.arg(0))};
      case Op::narrow:
      case Op::widen:
        return arg(0);
      case Op::negate:
        return negative(arg(0));
      case Op::magnitude:
        return {apply(Op::magnitude, arg(0).factor), arg(0).exponent};
      case Op::add:
        return sum(arg(0), arg(1));
      case Op::subtract:
        return sum(arg(0), negative(arg(1)));
      case Op::multiply:
        return product(arg(0), arg(1));
      case Op::multiply_add:
        return sum(product(arg(0), arg(1)), arg(2));
      case Op::divide:
        return {arg(0).factor / arg(1).factor, arg(0).exponent - arg(1).exponent};
      case Op::select:
      case Op::pick:
        return is_choice(x) ? choice_of(x) : Scaled{x, number(x, 0)};
      case Op::total:
        return total_of(x);
      default:
        return {x, number(x, 0)};
    }
  }

  const KnownLog& known_log_;
  TermMap<Scaled> known_;
};

}  // namespace

bool has_exponential(Term x) {
  return any_of(post_order({x}, Scaler::parts),
                [](Term y) { return y.is(Op::exp) || y.is(Op::quick_exp) || y.is(Op::total); });
}

Term stable_log(Term x, const KnownLog& known_log) {
  const Scaled scaled = Scaler(known_log).of(x);
  return accumulate(apply(Op::log, scaled.factor), scaled.exponent);
}

}  // namespace rcudaenv::compiler
