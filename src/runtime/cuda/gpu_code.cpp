#include "runtime/cuda/gpu_code.h"

#include "runtime/cuda/health.h"

#if CUDART_VERSION < 12080
#include <cuda.h>
#endif

namespace rcudaenv::cuda {
namespace {

dim3 as_dim3(Dim3 size) { return {size.x, size.y, size.z}; }

void launch_by_runtime(Kernel kernel, const Grid& grid, void** arguments, cudaStream_t stream) {
  const auto launch = grid.is_cooperative ? cudaLaunchCooperativeKernel : cudaLaunchKernel;
  check(launch(kernel.entry, as_dim3(grid.blocks), as_dim3(grid.threads), arguments,
               grid.shared_bytes, stream),
        "launch a kernel");
}

}  // namespace

#if CUDART_VERSION >= 12080

void CodeUnloader::operator()(void* code) const noexcept {
  cudaLibraryUnload(static_cast<cudaLibrary_t>(code));
}

Code load_code(const std::string& image) {
  cudaLibrary_t library = nullptr;
  check(cudaLibraryLoadData(&library, image.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        "load compiled code");
  return Code(library);
}

Kernel find_kernel(const Code& code, const std::string& name) {
  cudaKernel_t kernel = nullptr;
  const cudaError_t status =
      cudaLibraryGetKernel(&kernel, static_cast<cudaLibrary_t>(code.get()), name.c_str());
  if (status == cudaErrorSymbolNotFound) {
    cudaGetLastError();
    return {nullptr};
  }
  check(status, "find a kernel");
  return {kernel};
}

int occupancy(Kernel kernel, int threads, std::size_t shared_bytes) {
  int blocks = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel.entry, threads, shared_bytes),
        "describe a kernel");
  return blocks;
}

void launch_kernel(Kernel kernel, const Grid& grid, const void* const* arguments,
                   cudaStream_t stream) {
  launch_by_runtime(kernel, grid, const_cast<void**>(arguments), stream);
}

Variable find_variable(const Code& code, const std::string& name) {
  Variable found{nullptr, 0};
  const cudaError_t status = cudaLibraryGetGlobal(
      &found.address, &found.bytes, static_cast<cudaLibrary_t>(code.get()), name.c_str());
  if (status != cudaErrorSymbolNotFound) check(status, "find a variable");
  cudaGetLastError();
  return found;
}

KernelFacts facts_of(Kernel kernel) {
  cudaFuncAttributes facts{};
  check(cudaFuncGetAttributes(&facts, kernel.entry), "describe a kernel");
  return {facts.numRegs, facts.sharedSizeBytes, facts.localSizeBytes, facts.maxThreadsPerBlock};
}

void set_shared_limit(Kernel kernel, std::size_t bytes) {
  check(cudaFuncSetAttribute(kernel.entry, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(bytes)),
        "give a kernel more shared memory");
}

std::vector<std::string> lowered_kernel_names(const Code& code) {
  auto* library = static_cast<cudaLibrary_t>(code.get());
  unsigned count = 0;
  check(cudaLibraryGetKernelCount(&count, library), "load compiled code");
  std::vector<cudaKernel_t> kernels(count);
  if (count > 0) check(cudaLibraryEnumerateKernels(kernels.data(), count, library), "list kernels");
  std::vector<std::string> names;
  for (cudaKernel_t kernel : kernels) {
    const char* name = nullptr;
    check(cudaFuncGetName(&name, kernel), "name a kernel");
    names.emplace_back(name);
  }
  return names;
}

std::optional<std::vector<std::size_t>> parameter_sizes(Kernel kernel) {
  std::vector<std::size_t> sizes;
  std::size_t offset = 0;
  std::size_t size = 0;
  while (cudaFuncGetParamInfo(kernel.entry, sizes.size(), &offset, &size) == cudaSuccess) {
    sizes.push_back(size);
  }
  if (cudaGetLastError() != cudaErrorInvalidValue) return std::nullopt;
  return sizes;
}

#else

namespace {

// The runtime hands out the driver's functions, so there is still no link to libcuda.
template <class Function>
Function* driver_function(const char* name) {
  void* function = nullptr;
  check(cudaGetDriverEntryPoint(name, &function, cudaEnableDefault, nullptr), "reach the driver");
  if (function == nullptr) check(cudaErrorInsufficientDriver, "reach the driver");
  return reinterpret_cast<Function*>(function);
}

#define RCUDAENV_DRIVER_FUNCTION(name) driver_function<decltype(name)>(#name)

struct Driver {
  decltype(&cuLibraryLoadData) load = RCUDAENV_DRIVER_FUNCTION(cuLibraryLoadData);
  decltype(&cuLibraryUnload) unload = RCUDAENV_DRIVER_FUNCTION(cuLibraryUnload);
  decltype(&cuLibraryGetKernel) get_kernel = RCUDAENV_DRIVER_FUNCTION(cuLibraryGetKernel);
  decltype(&cuKernelGetFunction) get_function = RCUDAENV_DRIVER_FUNCTION(cuKernelGetFunction);
  decltype(&cuLibraryGetGlobal) get_global = RCUDAENV_DRIVER_FUNCTION(cuLibraryGetGlobal);
  decltype(&cuFuncGetAttribute) get_attribute = RCUDAENV_DRIVER_FUNCTION(cuFuncGetAttribute);
  decltype(&cuFuncSetAttribute) set_attribute = RCUDAENV_DRIVER_FUNCTION(cuFuncSetAttribute);
  decltype(&cuLaunchKernel) launch = RCUDAENV_DRIVER_FUNCTION(cuLaunchKernel);
  decltype(&cuLaunchCooperativeKernel) launch_cooperative =
      RCUDAENV_DRIVER_FUNCTION(cuLaunchCooperativeKernel);
  decltype(&cuOccupancyMaxActiveBlocksPerMultiprocessor) occupancy =
      RCUDAENV_DRIVER_FUNCTION(cuOccupancyMaxActiveBlocksPerMultiprocessor);
};

const Driver& driver() {
  static const Driver functions;
  return functions;
}

// The two number their errors alike.
void check_driver(CUresult status, const char* action) {
  check(static_cast<cudaError_t>(status), action);
}

CUfunction function_of(Kernel kernel) {
  return static_cast<CUfunction>(const_cast<void*>(kernel.entry));
}

}  // namespace

void CodeUnloader::operator()(void* code) const noexcept {
  driver().unload(static_cast<CUlibrary>(code));
}

Code load_code(const std::string& image) {
  CUlibrary library = nullptr;
  check_driver(driver().load(&library, image.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
               "load compiled code");
  return Code(library);
}

Kernel find_kernel(const Code& code, const std::string& name) {
  CUkernel kernel = nullptr;
  const CUresult status =
      driver().get_kernel(&kernel, static_cast<CUlibrary>(code.get()), name.c_str());
  if (status == CUDA_ERROR_NOT_FOUND) return {nullptr};
  check_driver(status, "find a kernel");
  CUfunction function = nullptr;
  check_driver(driver().get_function(&function, kernel), "load a kernel");
  return {function, nullptr, true};
}

int occupancy(Kernel kernel, int threads, std::size_t shared_bytes) {
  int blocks = 0;
  check_driver(driver().occupancy(&blocks, function_of(kernel), threads, shared_bytes),
               "describe a kernel");
  return blocks;
}

void launch_kernel(Kernel kernel, const Grid& grid, const void* const* arguments,
                   cudaStream_t stream) {
  void** pointers = const_cast<void**>(arguments);
  if (!kernel.from_driver) return launch_by_runtime(kernel, grid, pointers, stream);
  const auto launch = [&](auto function, auto... extra) {
    return function(function_of(kernel), grid.blocks.x, grid.blocks.y, grid.blocks.z,
                    grid.threads.x, grid.threads.y, grid.threads.z, grid.shared_bytes, stream,
                    pointers, extra...);
  };
  check_driver(
      grid.is_cooperative ? launch(driver().launch_cooperative) : launch(driver().launch, nullptr),
      "launch a kernel");
}

Variable find_variable(const Code& code, const std::string& name) {
  CUdeviceptr address = 0;
  std::size_t bytes = 0;
  const CUresult status =
      driver().get_global(&address, &bytes, static_cast<CUlibrary>(code.get()), name.c_str());
  if (status != CUDA_ERROR_NOT_FOUND) check_driver(status, "find a variable");
  return {reinterpret_cast<void*>(address), bytes};
}

KernelFacts facts_of(Kernel kernel) {
  const auto attribute = [&](CUfunction_attribute which) {
    int value = 0;
    check_driver(driver().get_attribute(&value, which, function_of(kernel)), "describe a kernel");
    return value;
  };
  return {attribute(CU_FUNC_ATTRIBUTE_NUM_REGS),
          static_cast<std::size_t>(attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)),
          static_cast<std::size_t>(attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)),
          attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)};
}

void set_shared_limit(Kernel kernel, std::size_t bytes) {
  check_driver(
      driver().set_attribute(function_of(kernel), CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                             static_cast<int>(bytes)),
      "give a kernel more shared memory");
}

std::vector<std::string> lowered_kernel_names(const Code& /*code*/) { return {}; }
std::optional<std::vector<std::size_t>> parameter_sizes(Kernel /*kernel*/) { return std::nullopt; }

#endif

}  // namespace rcudaenv::cuda
