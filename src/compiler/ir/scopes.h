// Builds loops and functions, and finds what their results depend on.
#pragma once

#include <cmath>

#include "compiler/ir/ir.h"

namespace rcudaenv::compiler {

// No loop takes more steps, so a counter fits an int.
constexpr double max_steps = 1e9;

// `count` is a whole real from 0 to max_steps. It may differ from row to row, and never exceeds
// `most`.
Scope& open_loop(Term count, double most = HUGE_VAL);

// A new variable of a loop, whose next value is itself until it is set, or of a function.
Term add_variable(Scope& loop, Term initial);
Term add_argument(Ir& ir, Scope& function, Type type, int length = 0);

// The scope of a variable, or of a loop's or call's result.
inline Scope& scope_of(Term x) { return x->ir->scope(x->owner); }

// The first value of a loop's variable, and its value in the following step.
inline Term initial_of(Term x) { return item(scope_of(x).initial, x->position); }
inline Term& next_of(Term x) { return item(scope_of(x).next, x->position); }

// The terms that decide which steps a loop takes. A function has none.
Terms controls_of(const Scope& scope);

// Sets the loop's parent: the innermost scope that it uses, or `floor` if that is further in.
void close_loop(Scope& loop, int floor);

// A loop's results, for use after close_loop().
Term last_value(Scope& loop, Term variable);
Term total(Scope& loop, Term term);

// The final value of each of a loop's variables. One that is only ever added to becomes a total,
// since that leaves the steps independent.
Terms values_after(Scope& loop);

Term call(Scope& function, Term result, Terms arguments);

// The part of a scope that some terms need. For a loop that includes its condition, and the next
// value of each variable that they use.
struct Slice {
  Terms inner;
  Terms variables;
  Terms free;  // from outside the scope, with a loop's count and initial values
};

Slice slice_of(const Scope& scope, Terms terms);

inline bool is_loop_result(Term term) { return term.is(Op::last) || term.is(Op::total); }

// Whether a term is the same in every row and lies outside all loops, so that the host can compute
// it once.
inline bool is_invariant(Term x) { return x->rate != Rate::row && x->scope == 0; }

// Whether it doesn't depend on the parameters either, so that it can be computed while compiling.
inline bool is_known(Term x) { return x->rate == Rate::constant && x->scope == 0; }

// A term's operands, and what it needs from the steps of its loop. Functions are not entered.
Terms dependencies(Term x);

inline Terms all_terms(const Terms& roots) { return post_order(roots, dependencies); }

// Whether a loop's result has a derivative through a lookup at an index that its steps compute.
bool looks_up_inputs(Term result);

// The variables of a loop through which derivatives reach some of its terms.
Terms active_variables(const Scope& loop, const Terms& terms);

// The active operands whose derivatives can reach a term.
Terms active_args(Term term);

// The term in its scope that a loop's or call's result stands for.
Term inner_term(Term result);

}  // namespace rcudaenv::compiler
