// A built-in is a function that the compiler implements in C++. This says how one is declared.
#pragma once

#include "compiler/frontend/core/value.h"

namespace rcudaenv::compiler {

class Lowering;

// The formals of a built-in, from a text such as "x, ..., na.rm?". Those with a question mark may
// be left out.
struct Formals {
  Formals(const char* text);

  Strings names;
  std::vector<bool> is_optional;
};

// A call's arguments, matched to the formals.
struct Call {
  Lowering& lowering;
  Ir& ir;
  std::vector<Value> args;  // by formal, without the dots; null where not given
  Arguments dots;

  const Value& operator[](std::size_t i) const { return args[i]; }

  // These refuse an argument that isn't numeric, or isn't one number that can be a length.
  Value numbers(std::size_t i) const;
  Term length(std::size_t i, const std::string& what = "A length") const;
};

struct Builtin {
  const char* name;
  Formals formals;
  std::function<Value(const Call&)> implementation;

  // Set instead for a form such as `if`, which takes its arguments unevaluated.
  Value (*form)(Lowering&, const Expr& call) = nullptr;

  // Whether its first argument can be a reference to an array, and not a copy of the elements.
  bool takes_reference = false;
};

using BuiltinTable = std::map<std::string, Builtin>;

// R's matching, by exact name, then by the start of one, then by position. Gives each argument's
// formal, which for several may be "...".
std::vector<std::size_t> match_arguments(const Lowering& lowering, const Strings& formals,
                                         const Arguments& arguments);

Value call_builtin(Lowering& lowering, const Builtin& builtin, const Arguments& arguments);

}  // namespace rcudaenv::compiler
