// The limit on a kernel's size, which keeps the C++ compiler and NVRTC from running for minutes.
//
// Their time depends less on the number of lines than on how many values are live at each line,
// since those are what they must find registers for.
#pragma once

#include "compiler/ir/schedule.h"

namespace rcudaenv::compiler {

// Throws TooLarge if the kernel is over the limit. Returns the values of a large kernel that live
// too long to stay in a register. Declaring them to be in memory makes g++ five times as fast.
TermSet check_kernel_size(const Ir& ir, const Schedule& schedule);

}  // namespace rcudaenv::compiler
