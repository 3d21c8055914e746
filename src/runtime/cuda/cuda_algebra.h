#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "runtime/algebra.h"
#include "runtime/device.h"

namespace rcudaenv::cuda {

class StreamedAlgebra : public Algebra {
 public:
  cudaStream_t stream = nullptr;  // for the next call
};

// It opens each library when that is first needed. The device must be current at each call.
std::unique_ptr<StreamedAlgebra> make_algebra(Device& device);

}  // namespace rcudaenv::cuda
