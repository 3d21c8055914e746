// Compiles the built-in kernels for matrices, once for each target.
#include "linalg/products.h"
#include "linalg/triangle.h"
#include "runtime/device/built_in_entry.h"

namespace rcudaenv {

RCUDAENV_BUILT_IN(BlockProduct<double>);
RCUDAENV_BUILT_IN(BlockProduct<float>);
RCUDAENV_BUILT_IN(GridProduct<double>);
RCUDAENV_BUILT_IN(GridProduct<float>);
RCUDAENV_BUILT_IN(TiledProduct<double>);
RCUDAENV_BUILT_IN(TiledProduct<float>);
RCUDAENV_BUILT_IN(ForEach<FillLower>);

}  // namespace rcudaenv
