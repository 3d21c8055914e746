// Finds what R code assigns, and whether it jumps, without running it.
#pragma once

#include <map>
#include <set>

#include "compiler/frontend/source.h"

namespace rcudaenv::compiler {

struct Footprint {
  std::set<std::string> assigned;
  std::map<std::string, std::set<std::string>> subscripts;  // for `v[k] <- 0`, `v` has `k`
  bool may_leave = false;                                   // by `break` or `return`
};

// The bodies of functions that the code defines are left out.
Footprint footprint_of(const Expr& expr);

}  // namespace rcudaenv::compiler
