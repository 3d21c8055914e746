// The built-ins for arithmetic, comparison and logic, and the functions that are single operations.
#include <cmath>

#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/numerics/stabilise.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/sizes.h"

namespace rcudaenv::compiler {
namespace {

using Formula = std::function<Term(Lowering&, const Terms&)>;

// Lowering::map(), in the precision of the user's arithmetic. Integers among themselves stay exact,
// and the library always works in doubles.
Value compute(Lowering& lowering, const std::vector<Value>& args, Kind kind,
              const Dialect::Formula& f) {
  const auto is_real = [](const Value& x) { return x->kind == Kind::real; };
  const bool has_reals = kind == Kind::real || any_of(args, is_real);
  if (!has_reals || lowering.is_in_library()) return lowering.map(args, kind, f);
  return lowering.map(args, kind, lowering.dialect.in_precision(f));
}

// Applies a formula to each element of the arguments. The kind `integer` stands for R's rule: an
// integer unless an argument is a double.
Builtin each(const char* name, const char* formals, Kind kind, const Formula& formula) {
  return {name, formals, [=](const Call& call) {
            std::vector<Value> args;
            Kind result = kind;
            for (const Value& x : call.args) {
              if (x) args.push_back(call.lowering.numeric(x));
              if (x && kind == Kind::integer) result = std::max(result, x->kind);
            }
            return compute(call.lowering, args, result,
                           [formula, &lowering = call.lowering](const Terms& x) {
                             return formula(lowering, x);
                           });
          }};
}

Builtin operation(const char* name, const char* formals, Op op, Kind kind = Kind::real) {
  return each(name, formals, kind,
              [=](Lowering& lowering, const Terms& x) { return lowering.ir.make(op, x); });
}

Builtin comparison(const char* name, bool orders,
                   const std::function<Term(Lowering&, Term, Term)>& compare) {
  return {name, "e1, e2", [=](const Call& call) {
            const auto test = [compare, &lowering = call.lowering](Term x, Term y) {
              return compare(lowering, x, y);
            };
            if (call[0]->has_labels() || call[1]->has_labels())
              return compare_labels(call.lowering, call[0], call[1], orders, test);
            return compute(call.lowering, {call.numbers(0), call.numbers(1)}, Kind::logical,
                           [=](const Terms& x) { return test(x[0], x[1]); });
          }};
}

Term compared(Term mask, Term x, Term y) { return logical(mask, is_missing(x) | is_missing(y)); }

// The mask x < y or x <= y. At a turnable tie the quick kernel gives up, and the exact one tries
// both ways (see programs/likelihood.cpp).
Term sided_order(Lowering& lowering, Op op, Term x, Term y) {
  if (lowering.ties() == nullptr) return apply(op, x, y);
  const auto [holds, is_turnable] = lowering.ties()->order(op, x, y);
  if (lowering.is_quick() && !is_turnable.equals(0)) lowering.fail(is_turnable, "It is a tie.");
  return holds;
}

// The library's functions are smooth where they branch, so their ties are left as they are.
Builtin order(const char* name, Op op, bool is_reversed) {
  return comparison(name, true, [=](Lowering& lowering, Term x, Term y) {
    if (is_reversed) std::swap(x, y);
    return compared(lowering.is_in_library() ? apply(op, x, y) : sided_order(lowering, op, x, y), x,
                    y);
  });
}

Term unequal(Lowering& /*lowering*/, Term x, Term y) {
  return compared(~equal(x, y) & ~(is_missing(x) | is_missing(y)), x, y);
}

// A test that is never NA in R. It takes factors and text too.
Builtin predicate(const char* name, Term (*test)(Term)) {
  return {name, "x", [=](const Call& call) {
            Lowering& lowering = call.lowering;
            const bool is_users = !lowering.is_in_library();
            return lowering.map({call[0]->is_vector() ? call[0] : call.numbers(0)}, Kind::logical,
                                [=, &lowering](const Terms& x) {
                                  return is_users ? unless_approximate(lowering, test(x[0]), x[0])
                                                  : logical(test(x[0]));
                                });
          }};
}

Term size_of(Term x) { return apply(Op::magnitude, x); }

// Differences of probabilities are rewritten only in the user's code. The library asks, by
// by_tails().
Term refined(Lowering& lowering, Term x) {
  return lowering.is_in_library() ? x : lowering.tails.refined(x);
}

// The library's `probability()`, which tells Tails how to call the distribution function again.
Value probability(const Call& call) {
  Lowering& lowering = call.lowering;
  const auto call_with = [&lowering, is_wanted = lowering.mask(), dots = call.dots](
                             const Value& function, const Terms& flags) {
    Arguments arguments;
    for (const Argument& x : dots) arguments.push_back({"", x.value});
    for (const Term flag : flags)
      arguments.push_back({"", make_scalar(logical(flag), Kind::logical)});
    return lowering.call_where(is_wanted, function, arguments)->at(0);
  };
  const Tails::Point point{[call_with, tail = call[0]](Term is_lower, bool is_log) {
                             return call_with(tail, {is_lower, is_lower->ir->mask(is_log)});
                           },
                           [call_with, is_high = call[1]] { return call_with(is_high, {}); }};
  const Term is_lower = lowering.condition(call[2]);
  const auto tail = [&](bool is_log) {
    return make_scalar(lowering.stabilises() ? lowering.tails.probability(point, is_lower, is_log)
                                             : point.tail(is_lower, is_log));
  };
  return lowering.branch(
      lowering.condition(call[3]), [&] { return tail(true); }, [&] { return tail(false); });
}

// 1 / x, in a form whose derivatives survive a denominator of zero. It is 0 unless x is a quotient.
Term inverted_quotient(Lowering& /*lowering*/, const Terms& args) {
  const Term x = args[0];
  return x.is(Op::divide) && x.arg(1)->active ? x.arg(1) / x.arg(0) : number(x, 0);
}

// Work on the parameters alone is done once for all rows, so it may as well be exact.
bool is_quick(const Lowering& lowering, Term x) { return lowering.is_quick() && !is_invariant(x); }

Term exponential(Lowering& lowering, const Terms& x) {
  if (!is_quick(lowering, x[0])) return apply(Op::exp, x[0]);
  return apply(Op::quick_exp, x[0].is(Op::add) ? accumulate(x[0].arg(0), x[0].arg(1)) : x[0]);
}

Term logarithm(Lowering& lowering, const Terms& args) {
  const Term x = args[0];
  if (is_quick(lowering, x)) return x.is(Op::quick_exp) ? x.arg(0) : apply(Op::quick_log, x);
  if (!lowering.stabilises()) return apply(Op::log, x);
  return stable_log(x, [&](Term part) { return lowering.tails.log_of(part); });
}

// Whether a kink at x = 0 must take its derivatives from the side that Ties chooses.
bool takes_side(const Lowering& lowering, Term x) {
  return lowering.ties() != nullptr && x->active && !lowering.is_in_library();
}

// Adding to zero clears the sign of a zero.
Term absolute_value(Lowering& lowering, const Terms& args) {
  const Term x = args[0];
  if (!takes_side(lowering, x)) return size_of(x);
  const Term sided = select(lowering.ties()->is_below(x, number(x, 0)), 0 - x, x + 0);
  if (!lowering.tails.is_refined(x) || is_quick(lowering, x)) return sided;

  // A difference of tails that has only underflowed is no tie.
  return select(equal(logarithm(lowering, {size_of(x)}), -HUGE_VAL), sided, size_of(x));
}

// The root of a square has the kink of abs(), and must take the same side.
Term square_root(Lowering& lowering, const Terms& args) {
  const Term x = args[0];
  const Term root = apply(Op::sqrt, x);
  const bool is_square = x.is(Op::multiply) && x.arg(0) == x.arg(1);
  if (!is_square || !takes_side(lowering, x)) return root;
  return select(equal(x.arg(0), 0), absolute_value(lowering, {x.arg(0)}), root);
}

// An integer has no negative zero to divide by, though the double that holds it may be one.
Value divide(const Call& call) {
  const bool by_integer = call.numbers(1)->kind == Kind::integer;
  return compute(call.lowering, {call.numbers(0), call[1]}, Kind::real,
                 [=](const Terms& x) { return x[0] / (by_integer ? x[1] + 0 : x[1]); });
}

Value is_true_once(const Call& call, Term (*test)(Term)) {
  const Value& x = call[0];
  if (x->kind != Kind::logical) return make_scalar(call.ir.number(0), Kind::logical);
  const Term mask = equal(x->length, 1) & test(x->at(0));
  return make_scalar(call.lowering.is_in_library()
                         ? logical(mask)
                         : unless_approximate(call.lowering, mask, x->at(0)),
                     Kind::logical);
}

}  // namespace

Term logical_and(Term x, Term y) {
  return logical(is_true(x) & is_true(y),
                 (is_missing(x) | is_missing(y)) & ~is_false(x) & ~is_false(y));
}

Term logical_or(Term x, Term y) {
  const Term either = is_true(x) | is_true(y);
  return logical(either, (is_missing(x) | is_missing(y)) & ~either);
}

Term unless_approximate(const Lowering& lowering, Term result, Term tested) {
  if (!lowering.is_quick() || !tested->approximate) return logical(result);
  return logical(result & ~is_missing(tested), is_missing(tested));
}

Builtins math_builtins() {
  using L = Lowering&;
  using X = const Terms&;
  return {
      each("+", "e1, e2?", Kind::integer,
           [](L lowering, X x) { return x.size() == 1 ? x[0] : refined(lowering, x[0] + x[1]); }),
      each("-", "e1, e2?", Kind::integer,
           [](L lowering, X x) { return x.size() == 1 ? -x[0] : refined(lowering, x[0] - x[1]); }),
      operation("*", "e1, e2", Op::multiply, Kind::integer),
      {"/", "e1, e2", divide},

      comparison("==", false, [](L, Term x, Term y) { return compared(equal(x, y), x, y); }),
      comparison("!=", false, unequal),
      order("<", Op::less, false),
      order(">", Op::less, true),
      order("<=", Op::at_most, false),
      order(">=", Op::at_most, true),
      each("!", "x", Kind::logical,
           [](L, X x) { return logical(is_false(x[0]), is_missing(x[0])); }),
      each("&", "e1, e2", Kind::logical, [](L, X x) { return logical_and(x[0], x[1]); }),
      each("|", "e1, e2", Kind::logical, [](L, X x) { return logical_or(x[0], x[1]); }),

      predicate("is.na", is_missing),
      predicate("is.nan", [](Term x) { return is_missing(x) & ~apply(Op::is_na, x); }),
      predicate("is.finite", [](Term x) { return less(size_of(x), HUGE_VAL); }),
      predicate("is.infinite", [](Term x) { return equal(size_of(x), HUGE_VAL); }),
      {"isTRUE", "x", [](const Call& call) { return is_true_once(call, is_true); }},
      {"isFALSE", "x", [](const Call& call) { return is_true_once(call, is_false); }},

      each("abs", "x", Kind::integer, absolute_value),
      operation("floor", "x", Op::floor),
      operation("ceiling", "x", Op::ceil),
      operation("trunc", "x", Op::trunc),
      each("sqrt", "x", Kind::real, square_root),
      each("exp", "x", Kind::real, exponential),
      operation("sin", "x", Op::sin),
      operation("cos", "x", Op::cos),
      operation("tan", "x", Op::tan),
      operation("asin", "x", Op::asin),
      operation("acos", "x", Op::acos),
      operation("atan", "x", Op::atan),
      operation("atan2", "y, x", Op::atan2),
      operation("sinh", "x", Op::sinh),
      operation("cosh", "x", Op::cosh),
      operation("tanh", "x", Op::tanh),
      operation("asinh", "x", Op::asinh),
      operation("acosh", "x", Op::acosh),
      operation("atanh", "x", Op::atanh),

      // The library's intrinsics (R/library-base-intrinsics.R)
      each("libm_log", "x", Kind::real, logarithm),
      operation("libm_log2", "x", Op::log2),
      operation("libm_log10", "x", Op::log10),
      operation("libm_log1p", "x", Op::log1p),
      operation("libm_expm1", "x", Op::expm1),
      operation("libm_lgamma", "x", Op::lgamma),
      operation("libm_gamma", "x", Op::tgamma),
      operation("libm_pow", "x, y", Op::pow),
      operation("erfc", "x", Op::erfc),
      operation("fmod", "x, y", Op::fmod),
      operation("round_even", "x", Op::rint),
      operation("bit_and", "x, y", Op::bit_and, Kind::integer),
      operation("bit_shift", "x, y", Op::bit_shift, Kind::integer),
      operation("stop_gradient", "x", Op::stop_gradient),
      each("exceeds", "x, y", Kind::logical,
           [](L lowering, X x) { return logical(sided_order(lowering, Op::less, x[1], x[0])); }),
      {"probability", "tail, is_high, lower, log_p, ...", probability},
      each("is_probability", "x", Kind::logical,
           [](L lowering, X x) {
             return number(x[0], lowering.tails.is_probability(x[0]) ? 1 : 0);
           }),
      each("by_tails", "x", Kind::integer,
           [](L lowering, X x) { return lowering.tails.refined(x[0]); }),
      each("inverted_quotient", "x", Kind::real, inverted_quotient),
      each("multiply_add", "x, y, z", Kind::real,
           [](L, X x) { return accumulate(x[2], x[0] * x[1]); }),
      each("whole_quotient", "x, y", Kind::integer, [](L, X x) { return quotient(x[0], x[1]); }),
      each("whole_remainder", "x, y", Kind::integer, [](L, X x) { return remainder(x[0], x[1]); }),
      operation("whole_cell", "row, column, rows", Op::cell, Kind::integer),
      each("polygamma", "n, x", Kind::real, [](L, X x) { return apply(Op::psigamma, x[1], x[0]); }),
      each("is_constant", "x", Kind::logical,
           [](L, X x) { return number(x[0], x[0].is_constant() ? 1 : 0); }),
      each("most_rows", "n", Kind::real,
           [](L lowering, X x) {
             const OfSize n = as_of_size(x[0]).value_or(OfSize{1, 0});
             return number(x[0], n.times * lowering.ir.largest_group + n.plus);
           }),
      each("is_index", "x", Kind::logical,
           [](L lowering, X x) {
             const bool is_index = to_index(x[0])->type == Type::index;
             return number(x[0], is_index && lowering.ir.is_for_threads ? 1 : 0);
           }),
      each("reciprocal", "x", Kind::real,
           [](L lowering, X x) {
             return is_quick(lowering, x[0]) ? apply(Op::quick_reciprocal, x[0]) : 1 / x[0];
           }),
      each("is_surely_missing", "x", Kind::logical,
           [](L lowering, X x) {
             if (lowering.is_quick() && x[0]->approximate)
               lowering.fail(is_missing(x[0]), "A quick formula gave up.");
             return logical(is_missing(x[0]));
           }),
      each("replace_missing", "x, value", Kind::integer,
           [](L lowering, X x) {
             return select(is_true(unless_approximate(lowering, is_missing(x[0]), x[0])), x[1],
                           x[0]);
           }),
  };
}

}  // namespace rcudaenv::compiler
