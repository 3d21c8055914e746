// Follows which values may have names in R that they lack in a kernel, so that code which reads
// those names is refused and doesn't see NULL.
#pragma once

#include "compiler/frontend/core/lowering.h"

namespace rcudaenv::compiler {

// Whether their names, and those of their rows and columns, are the same.
bool have_same_names(const Value& x, const Value& y);

bool has_any_names(const Value& x);

// `x` without names, where R may have some.
Value with_names_lost(const Value& x);

// The `result` of R's function `name`, marked if it may have lost names. Refuses a call that reads
// lost ones.
Value following_names(const Lowering& lowering, const std::string& name, const Arguments& arguments,
                      const Value& result);

}  // namespace rcudaenv::compiler
