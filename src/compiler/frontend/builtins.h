// The functions that the compiler implements itself. Those that can be written in R are in
// R/library-*.R.
#pragma once

#include "compiler/frontend/lowering.h"

namespace rcudaenv::compiler {

// Arguments, matched to a signature.
struct Call {
  Lowering& lowering;
  Ir& ir;
  std::vector<Value> args;  // by formal, without the dots; null where not given
  Arguments dots;

  const Value& operator[](std::size_t i) const { return args[i]; }
  Value numbers(std::size_t i) const { return lowering.numeric(args[i]); }
};

struct Builtin {
  const char* name;

  // Its formals, as "x, ..., na.rm?". Those with a question mark may be left out.
  const char* signature;
  std::function<Value(const Call&)> implementation;

  // Set instead for a form such as `if`, which takes its arguments unevaluated.
  Value (*form)(Lowering&, const Expr& call) = nullptr;

  // Whether its first argument can be a kernel's array itself, and not a copy of the elements.
  bool takes_reference = false;
};

inline Builtin by_reference(Builtin builtin) {
  builtin.takes_reference = true;
  return builtin;
}

using Builtins = std::vector<Builtin>;

Builtins form_builtins();
Builtins label_builtins();
Builtins math_builtins();
Builtins subscript_builtins();
Builtins summary_builtins();
Builtins thread_builtins();
Builtins vector_builtins();

const Builtin* find_builtin(const std::string& name);

// R's matching, by exact name, then by the start of one, then by position. Gives each argument's
// formal, which for several may be "...".
std::vector<std::size_t> match_arguments(const Lowering& lowering, const Strings& formals,
                                         const Strings& names);

// R's three-valued logic, on its logicals.
Term logical_and(Term x, Term y);
Term logical_or(Term x, Term y);

// A comparison in which at least one side is text or a factor.
Value compare_labels(Lowering& lowering, Value x, Value y, bool orders,
                     const std::function<Term(Term, Term)>& compare);

// `x`, with its codes changed to positions in `labels`. Those not there become `absent`.
Value recode(Lowering& lowering, const Value& x, const std::shared_ptr<const Strings>& labels,
             double absent);

// The numbers that text spells, or NA.
Value parse_numbers(Lowering& lowering, const Value& text);

// The labels of both.
std::shared_ptr<const Strings> all_labels(const Value& x, const Value& y);

Value concatenate(Lowering& lowering, const Arguments& parts);

// The text of a constant string, or none.
std::optional<std::string> constant_text(const Value& x);

// `result` of a test for NaN. In quick mode a NaN may be no true one, and then the answer is NA.
Term unless_approximate(const Lowering& lowering, Term result, Term tested);

}  // namespace rcudaenv::compiler
