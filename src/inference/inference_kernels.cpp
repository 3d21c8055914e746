// Compiles the built-in kernel for factorisations, once for each target.
#include "inference/product.h"
#include "runtime/device/built_in_entry.h"

namespace rcudaenv {

RCUDAENV_BUILT_IN(inference::AddProduct);

}  // namespace rcudaenv
