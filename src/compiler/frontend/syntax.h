// What can be read off R code without running it.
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

// Of the code itself, and not of functions that it defines.
Footprint footprint_of(const Expr& expr);

}  // namespace rcudaenv::compiler
