// The CUDA back end, as the rest of the package sees it. A build without CUDA links stub.cpp.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "runtime/device/device.h"

namespace rcudaenv {

struct GpuProperties {
  std::string name;
  std::string compute_capability;  // such as "9.0"
  std::size_t memory;
  int multiprocessors;
  int max_threads_per_block;
  int max_threads_per_multiprocessor;
  std::size_t shared_memory_per_block;
  std::size_t shared_memory_per_multiprocessor;
};

// The newest CUDA that the driver runs, such as "13.0", or "" if there is no driver.
std::string driver_version();

// The GPUs that CUDA sees, without opening any. Throws an Error that says why if there is none.
const std::vector<GpuProperties>& visible_gpus();

// Opens the GPU on first use. Throws an Error that says why if it can't be used.
Device& gpu_device(int index);

// The GPUs that this process has opened, and may use.
std::vector<Device*> open_gpus();

}  // namespace rcudaenv
