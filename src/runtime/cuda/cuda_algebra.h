#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "runtime/algebra.h"
#include "runtime/device.h"

namespace rcudaenv::cuda {

// It opens each library when that is first needed. The device must be current at each call.
std::unique_ptr<Algebra> make_algebra(Device& device, cudaStream_t stream);

}  // namespace rcudaenv::cuda
