#include "compiler/passes/closed_forms.h"

#include "compiler/ir/arrays.h"
#include "compiler/ir/rewrite.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

constexpr int longest_delay = 8;
constexpr int most_replacements = 32;

bool is_outermost(const Scope& loop) { return loop.parent == 0 && loop.has_fixed_steps(); }

int steps_in(const Scope& loop) { return static_cast<int>(loop.count->number); }

// `x` without the loop's variables, or none. Each must only hold a value from an earlier step.
Term without_delays(const Scope& loop, Term x, int delay = 0);

// The same for a term that is to be repeated, so that it must have no loop of its own.
Term formula_for(const Scope& loop, Term x, int delay = 0) {
  x = without_delays(loop, x, delay);
  return x.exists() && !any_of(slice_of(loop, {x}).inner, is_loop_result) ? x : Term();
}

Term without_delays(const Scope& loop, Term x, int delay) {
  TermMap<Term> formulas;
  const auto own_args = [&](Term y) { return y->scope == loop.id ? y->args : Terms(); };
  for (const Term variable : post_order({x}, own_args)) {
    if (!variable.is(Op::variable) || variable->owner != loop.id) continue;
    if (delay == longest_delay || variable->type != Type::real) return {};
    const Term next = formula_for(loop, next_of(variable), delay + 1);
    if (!next.exists()) return {};
    const Term step = to_real(loop.counter);
    formulas[variable] = select(equal(step, 0), initial_of(variable),
                                in_step(loop, next, place_within(step - 1, steps_in(loop))));
  }
  if (formulas.empty()) return x;
  return Rewriter([&](Term y) {
    return formulas.count(y) > 0 ? formulas[y] : (y->scope < loop.id ? y : Term());
  })(x);
}

// The element at `place` of an array that a loop sets an element of at each step, or none.
Term element_from_loop(Term array, Term place) {
  const Scope& loop = scope_of(array);
  const Term inner = inner_term(array);
  const Term write = array.is(Op::last) ? next_of(inner) : inner;
  const bool is_filled = array.is(Op::total) && write.is(Op::entry);
  const bool is_changed = array.is(Op::last) && write.is(Op::replace) && write.arg(0) == inner;
  if (!is_outermost(loop) || (!is_filled && !is_changed)) return {};
  const Term target = write.arg(is_filled ? 0 : 1);
  if (target->type != Type::index) return {};
  const Term shift = target - loop.counter;
  const Term value = formula_for(loop, write->args.back());
  if (!shift.is_constant() || !value.exists()) return {};

  const Term step = to_real(place) - shift->number;
  const Term written = in_step(loop, value, place_within(step, steps_in(loop)));
  if (is_filled) return written;
  return select(at_most(0, step) & less(step, steps_in(loop)), written,
                apply(Op::element, initial_of(inner), place));
}

Term closed_element(Term array, Term place, int replacements = 0) {
  if (is_loop_result(array)) return element_from_loop(array, place);
  if (array.is_constant()) return number(array, 0);
  if (!array.is(Op::replace) || replacements == most_replacements) return {};
  const Term rest = closed_element(array.arg(0), place, replacements + 1);
  if (!rest.exists()) return {};
  return select(equal(to_real(array.arg(1)), to_real(place)), array.arg(2), rest);
}

// A simpler term for `x`, or none.
Term closed_form(Term x) {
  if (x.is(Op::element) && x.arg(0)->scope == 0) return closed_element(x.arg(0), x.arg(1));
  if (!x.is(Op::total) || is_array(x) || !is_outermost(scope_of(x))) return {};
  const Term inner = without_delays(scope_of(x), inner_term(x));
  return inner.exists() && inner != inner_term(x) ? total(scope_of(x), inner) : Term();
}

}  // namespace

Terms with_closed_forms(const Terms& roots) {
  Rewriter rewrite([&rewrite](Term x) {
    if (is_invariant(x)) return x;
    const Term simpler = closed_form(x);
    return simpler.exists() ? rewrite(simpler) : simpler;
  });
  return transformed(roots, [&](Term x) { return rewrite(x); });
}

Term in_step(const Scope& loop, Term x, Term position) {
  const auto keep = [&](Term y) {
    return y == loop.counter ? position : (y->scope < loop.id ? y : Term());
  };
  Rewriter copy(keep, [](Term y, Terms args) {
    if (y.is(Op::to_real)) return to_real(args[0]);
    const auto is_real = [](Term z) { return z->type == Type::real; };
    if (y->type != Type::index || !any_of(args, is_real)) return Term();
    for (Term& z : args) z = z->type == Type::index ? to_real(z) : z;
    if (y.is(Op::quotient)) return quotient(args[0], args[1]);
    return y.is(Op::remainder) ? remainder(args[0], args[1]) : y->ir->make(y->op, args);
  });
  copy.move_steps(loop, x->ir->scope(0));
  return copy(x);
}

}  // namespace rcudaenv::compiler
