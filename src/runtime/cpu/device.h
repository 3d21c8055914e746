// The CPU back end.
#pragma once

#include "runtime/device/device.h"

namespace rcudaenv {

Device& cpu_device();

// "baseline", "avx2" or "avx512": what the variable RCUDAENV_SIMD takes.
const char* simd_name(Target target);

}  // namespace rcudaenv
