// Compiles the sampler's kernel, once for each target.
#include "inference/sampling/nuts.h"
#include "runtime/device/built_in_entry.h"

namespace rcudaenv {

RCUDAENV_BUILT_IN(inference::Leapfrog);

}  // namespace rcudaenv
