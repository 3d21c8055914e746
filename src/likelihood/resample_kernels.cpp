#include "likelihood/resample.h"
#include "runtime/device/built_in_entry.h"

namespace rcudaenv {

RCUDAENV_BUILT_IN(ForEach<DrawUnits>);

}  // namespace rcudaenv
