// A user's R function, compiled as a kernel for one set of argument types.
#pragma once

#include "compiler/codegen/emit_kernel.h"
#include "compiler/frontend/lower.h"
#include "kernels/overlaps.h"
#include "kernels/user_kernel.h"

namespace rcudaenv {

struct RKernel {
  // As asked, but that a number which the kernel writes to has become an array.
  std::vector<compiler::KernelArgument> arguments;
  std::vector<bool> is_written;
  std::vector<Hazard> hazards;

  compiler::KernelSource source;
  std::vector<compiler::FailureSite> sites;
  compiler::Warnings warnings;
};

RKernel compile_r_kernel(const compiler::Closure& function,
                         std::vector<compiler::KernelArgument> arguments, bool has_checks);

UserKernel load_r_kernel(Device& device, const compiler::KernelSource& source);

}  // namespace rcudaenv
