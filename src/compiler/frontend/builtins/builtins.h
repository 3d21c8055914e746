// The built-ins, in groups, and the helpers that the groups share. Functions that can be written in
// R are in R/library-*.R instead.
#pragma once

#include "compiler/frontend/core/lowering.h"

namespace rcudaenv::compiler {

inline Builtin by_reference(Builtin builtin) {
  builtin.takes_reference = true;
  return builtin;
}

inline Builtin form(const char* name, Value (*implementation)(Lowering&, const Expr&)) {
  return {name, "", nullptr, implementation};
}

inline Value answer(const Call& call, bool is_so) {
  return make_scalar(call.ir.number(is_so ? 1 : 0), Kind::logical);
}

using Builtins = std::vector<Builtin>;

// Every program has these.
Builtins apply_builtins();
Builtins constant_builtins();
Builtins form_builtins();
Builtins functional_builtins();
Builtins label_builtins();
Builtins list_builtins();
Builtins math_builtins();
Builtins product_builtins();
Builtins subscript_builtins();
Builtins summary_builtins();
Builtins type_builtins();
Builtins vector_builtins();

// A program has these only if its front end asks for them. They need effects.
Builtins grid_builtins();
Builtins print_builtins();
Builtins draw_builtins();

// The built-ins of every program, and those of `groups`. A call of any other is refused, with a
// message that says where it does work.
BuiltinTable builtins_with(std::vector<Builtins> groups);

// The code that a form's `call` gives for each of its `formals`, or null.
std::vector<const Expr*> match_code(const Lowering& lowering, const Strings& formals,
                                    const Expr& call);

// The function that `x` is, or that it names in the user's code.
Value as_function(Lowering& lowering, const Value& x);

// Whether all of `x` is known while compiling. to_object() refuses it otherwise, and calls it
// `what`.
bool is_known(Lowering& lowering, const Value& x);
Object to_object(Lowering& lowering, const Value& x, const std::string& what);

// R's three-valued logic, on its logicals.
Term logical_and(Term x, Term y);
Term logical_or(Term x, Term y);

// A comparison in which at least one side is text or a factor.
Value compare_labels(Lowering& lowering, Value x, Value y, bool orders,
                     const std::function<Term(Term, Term)>& compare);

// The numbers that text spells, or NA.
Value parse_numbers(Lowering& lowering, const Value& text);

// c() of `parts` that are all vectors.
Value concatenate(Lowering& lowering, const Arguments& parts);

// `x` with no dimensions or names.
Value without_shape(const Value& x);

// `x` without its dimensions of 1. One that is 1 only in some groups stays.
Value dropped(const Value& x);

// `x[subscripts] <- value`, where `x` refers to an array.
void store_elements(Lowering& lowering, const Value& x, const Arguments& subscripts,
                    const Value& value);

// The mask `result` of a test for NaN, as R's logical. In quick mode `tested` may be NaN only
// because a quick formula gave up, and then the answer is NA.
Term unless_approximate(const Lowering& lowering, Term result, Term tested);

}  // namespace rcudaenv::compiler
