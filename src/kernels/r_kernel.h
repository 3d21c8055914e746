// Loads a kernel that the compiler has made from a user's R function.
#pragma once

#include "compiler/codegen/emit_kernel.h"
#include "kernels/user_kernel.h"

namespace rcudaenv {

UserKernel load_r_kernel(Device& device, const compiler::KernelSource& source);

}  // namespace rcudaenv
