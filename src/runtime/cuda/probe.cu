// An empty kernel, to test whether the built-in kernels can load on a GPU.
#include "runtime/cuda/gpu_code.h"

namespace rcudaenv::cuda {

static __global__ void probe() {}

Kernel probe_kernel() { return {reinterpret_cast<const void*>(probe)}; }

}  // namespace rcudaenv::cuda
