// One open GPU.
#pragma once

#include <memory>

#include "runtime/cuda/gpus.h"

namespace rcudaenv::cuda {

std::unique_ptr<Device> open_device(int index, const GpuProperties& gpu);

}  // namespace rcudaenv::cuda
