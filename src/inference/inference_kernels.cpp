// Compiles the built-in kernels for factorisations, once for each target.
#include "inference/product.h"
#include "inference/substitution.h"
#include "inference/tail_kernels.h"
#include "runtime/device/built_in_entry.h"

namespace rcudaenv {

RCUDAENV_BUILT_IN(inference::AddProduct);
RCUDAENV_BUILT_IN(inference::Substitute);
RCUDAENV_BUILT_IN(inference::SubtractHead);
RCUDAENV_BUILT_IN(ForEach<inference::MultiplyHead>);
RCUDAENV_BUILT_IN(ForEach<inference::MoveElements>);

}  // namespace rcudaenv
