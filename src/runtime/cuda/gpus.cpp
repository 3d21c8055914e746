// Finds the GPUs, or the reason that there are none.
#include "runtime/cuda/gpus.h"

#include <cstdlib>
#include <map>
#include <memory>
#include <optional>

#include "runtime/cuda/device.h"
#include "runtime/cuda/health.h"

namespace rcudaenv {
namespace {

// Makes its value once. A failure is remembered too, so "auto" keeps to its first choice and a
// slow attempt is not repeated at every call.
template <class T>
class Once {
 public:
  template <class Make>
  T& get(const Make& make) {
    if (failure_) throw Error(*failure_);
    try {
      if (!value_) value_ = make();
    } catch (const Error& error) {
      failure_ = error;
      throw;
    }
    return *value_;
  }

 private:
  std::optional<T> value_;
  std::optional<Error> failure_;
};

std::vector<Device*> opened;

Error driver_problem() {
  const std::string needed = "CUDA " + std::to_string(CUDART_VERSION / 1000);
  const std::string found = driver_version();
  if (found.empty()) {
    return {ErrorKind::device, "No NVIDIA driver was found.",
            "To use an NVIDIA GPU, install a driver for " + needed +
                " or newer. A container needs `--gpus all`."};
  }
  return {
      ErrorKind::device,
      "The NVIDIA driver is for CUDA " + found + ", and rcudaenv was built with " + needed + ".",
      "Update the driver, or reinstall rcudaenv with an older CUDA toolkit."};
}

Error no_gpu_problem() {
  if (std::getenv("CUDA_VISIBLE_DEVICES") != nullptr) {
    return {ErrorKind::device, "No GPU is visible, and the variable `CUDA_VISIBLE_DEVICES` is set.",
            "Make it name a GPU, or unset it, and restart R."};
  }
  return {ErrorKind::device, "The NVIDIA driver found no GPU.",
          "See whether `nvidia-smi` lists one."};
}

std::vector<GpuProperties> discover() {
  cuda::claim_process();
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary) {
    throw driver_problem();
  }
  if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0)) throw no_gpu_problem();
  cuda::check(status, "start");

  std::vector<GpuProperties> gpus;
  for (int index = 0; index < count; ++index) {
    cudaDeviceProp gpu{};
    cuda::check(cudaGetDeviceProperties(&gpu, index), "describe a GPU");
    const std::string capability = std::to_string(gpu.major) + "." + std::to_string(gpu.minor);
    gpus.push_back({gpu.name, capability, gpu.totalGlobalMem, gpu.multiProcessorCount,
                    gpu.maxThreadsPerBlock, gpu.maxThreadsPerMultiProcessor, gpu.sharedMemPerBlock,
                    gpu.sharedMemPerMultiprocessor});
  }
  return gpus;
}

}  // namespace

std::string driver_version() {
  int version = 0;
  if (cudaDriverGetVersion(&version) != cudaSuccess || version == 0) return "";
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

const std::vector<GpuProperties>& visible_gpus() {
  static Once<std::vector<GpuProperties>> once;
  return once.get(discover);
}

Device& gpu_device(int index) {
  const auto& gpus = visible_gpus();
  if (static_cast<std::size_t>(index) >= gpus.size()) {
    throw Error(ErrorKind::device,
                "There is no GPU \"cuda:" + std::to_string(index) +
                    "\": the last is \"cuda:" + std::to_string(gpus.size() - 1) + "\".",
                "`cuda_devices()` lists them.");
  }
  cuda::claim_process();

  // Never destroyed, because CUDA may have shut down by the time that statics are.
  static auto& devices = *new std::map<int, Once<std::unique_ptr<Device>>>;
  return *devices[index].get([&] {
    auto device = cuda::open_device(index, gpus[static_cast<std::size_t>(index)]);
    opened.push_back(device.get());
    return device;
  });
}

std::vector<Device*> open_gpus() {
  return !opened.empty() && cuda::owns_cuda() && !cuda::is_ruined() ? opened
                                                                    : std::vector<Device*>();
}

}  // namespace rcudaenv
