// The front end's name for is_invariant().
#pragma once

#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {

inline bool is_shared(Term x) { return is_invariant(x); }

}  // namespace rcudaenv::compiler
