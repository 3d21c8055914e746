// Building loops and functions, and asking what their results need.
#pragma once

#include "compiler/ir/ir.h"

namespace rcudaenv::compiler {

// No loop takes more steps, so a counter fits an int.
constexpr double max_steps = 1e9;

// `count` is a whole real from 0 to max_steps. It may differ from row to row.
Scope& open_loop(Term count);

// A new variable. In a loop, its `next` starts as itself.
Term add_variable(Scope& loop, Term initial);
Term add_argument(Ir& ir, Scope& function, Type type);

// The position of `term` among the results, where it is appended if new.
int add_result(Scope& scope, Term term);

// Fixes where the loop runs: inside the scopes that it uses, and at least inside `floor`.
void close_loop(Scope& loop, int floor);

// After close_loop().
Term last_value(Scope& loop, Term variable);
Term total(Scope& loop, Term term);

// A total if the variable is only ever added to, since that leaves the steps independent, and
// otherwise its last value. For all of a loop's variables.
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

// Whether a loop's result has a slope through a lookup at a place that its steps compute.
bool looks_up_inputs(Term result);

// The active arguments whose slopes can reach a term.
Terms sloped_args(Term term);

// The scope of a loop's or call's result, and the term in it that the result stands for.
Scope& scope_of(Term result);
Term inner_term(Term result);

}  // namespace rcudaenv::compiler
