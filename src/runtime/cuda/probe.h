#pragma once

#include "runtime/jit/kernel.h"

namespace rcudaenv::cuda {

// A kernel that does nothing. It is built for the same architectures as all the others, so they
// load on a GPU if it does.
Kernel probe_kernel();

}  // namespace rcudaenv::cuda
