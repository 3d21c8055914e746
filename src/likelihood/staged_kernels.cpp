// Compiles the kernels of a staged sum, once for each target.
#include "likelihood/staged/segment_kernel.h"
#include "runtime/device/built_in_entry.h"

#ifdef __CUDACC__
#include "likelihood/staged/products_gpu.h"
#else
#include "likelihood/staged/products_cpu.h"
#endif

namespace rcudaenv {

RCUDAENV_BUILT_IN(Predict);
RCUDAENV_BUILT_IN(CrossMultiply<false>);
RCUDAENV_BUILT_IN(CrossMultiply<true>);
RCUDAENV_BUILT_IN(AddParts);
RCUDAENV_BUILT_IN(SumRuns);

}  // namespace rcudaenv
