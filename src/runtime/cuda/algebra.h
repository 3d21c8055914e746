// A GPU's linear algebra, on cuBLAS and cuSOLVER.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "runtime/device/device.h"

namespace rcudaenv::cuda {

class StreamedAlgebra : public Algebra {
 public:
  cudaStream_t stream = nullptr;  // for the next call
};

// It opens each library when that is first needed.
std::unique_ptr<StreamedAlgebra> make_algebra(Device& device, int index);

}  // namespace rcudaenv::cuda
