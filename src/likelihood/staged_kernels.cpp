// Compiles the kernels of a staged sum, once for each target.
#include "likelihood/staged/segment_kernel.h"
#include "runtime/device/built_in_entry.h"

#ifdef __CUDACC__
#include "likelihood/staged/products_gpu.h"
#else
#include "likelihood/staged/products_cpu.h"
#endif

namespace rcudaenv {

RCUDAENV_BUILT_IN(ForEach<FillOnes>);
RCUDAENV_BUILT_IN(Predict);
RCUDAENV_BUILT_IN(PredictFew);
RCUDAENV_BUILT_IN(CrossMultiply<LeftKind::single>);
RCUDAENV_BUILT_IN(CrossMultiply<LeftKind::pair>);
RCUDAENV_BUILT_IN(CrossMultiply<LeftKind::exact_pair>);
RCUDAENV_BUILT_IN(CrossMultiplyOne);
RCUDAENV_BUILT_IN(AddParts);
RCUDAENV_BUILT_IN(SumRuns);

}  // namespace rcudaenv
