// The limit on a kernel's size, which keeps the C++ compiler and NVRTC from running for minutes.
//
// Their time follows less the number of lines than how many values each line has to keep for later
// ones, since that is what they must find registers for.
#pragma once

#include <unordered_set>

#include "compiler/ir/schedule.h"

namespace rcudaenv::compiler {

// Throws TooLarge. Otherwise it returns the values of a large kernel that wait so long to be used
// that they could have no register. Declaring them to be in memory makes g++ five times as quick.
std::unordered_set<Term, TermHash> check_kernel_size(const Ir& ir, const Schedule& schedule);

}  // namespace rcudaenv::compiler
