// Writes a user's kernel as the source of a module, which has the kernel `r_kernel`.
#pragma once

#include "compiler/ir/statements.h"

namespace rcudaenv::compiler {

// It takes a Mailbox and the number of its first site, and then the body's parameters. A phase is
// instead the function `run`, for Block::call() in agents/block.h.
struct KernelSource {
  std::string code;
  std::size_t steps = 0;
  std::size_t shared_bytes = 0;  // static
};

KernelSource emit_kernel(Ir& ir, const KernelBody& body);

}  // namespace rcudaenv::compiler
