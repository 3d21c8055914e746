// Writes a thread program as C++.
#pragma once

#include "compiler/ir/schedule.h"

namespace rcudaenv::compiler {

// A user's kernel becomes a module with the kernel `r_kernel`, which takes a Mailbox, the number of
// its first failure site, and then the body's parameters. A phase becomes the function `run`, for
// Block::call() in agents/block.h.
struct KernelSource {
  std::string code;
  std::size_t steps = 0;
  std::size_t shared_bytes = 0;  // of static shared memory
};

KernelSource emit_kernel(const Unit& unit, Schedule schedule);

}  // namespace rcudaenv::compiler
