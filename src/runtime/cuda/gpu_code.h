// A cubin, fatbin or PTX on a GPU. The runtime can load one from CUDA 12.8, and before that only
// the driver.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/jit/module.h"

namespace rcudaenv::cuda {

struct CodeUnloader {
  void operator()(void* code) const noexcept;
};
using Code = std::unique_ptr<void, CodeUnloader>;

struct Variable {
  void* address;  // null if there is none
  std::size_t bytes;
};

// A kernel that does nothing. It is built for the same architectures as all the built-in kernels,
// so they load on a GPU if it does.
Kernel probe_kernel();

// These act on the current device.
Code load_code(const std::string& image);
Kernel find_kernel(const Code& code, const std::string& name);  // its entry is null if none
Variable find_variable(const Code& code, const std::string& name);
int occupancy(Kernel kernel, int threads, std::size_t shared_bytes);
KernelFacts facts_of(Kernel kernel);
void set_shared_limit(Kernel kernel, std::size_t bytes);
void launch_kernel(Kernel kernel, const Grid& grid, const void* const* arguments,
                   cudaStream_t stream);

// Before CUDA 12.8 these give nothing.
std::vector<std::string> lowered_kernel_names(const Code& code);
std::optional<std::vector<std::size_t>> parameter_sizes(Kernel kernel);

}  // namespace rcudaenv::cuda
