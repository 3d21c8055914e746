#include "runtime/cuda/cuda_device.h"

#include <cstdint>
#include <utility>

#include "build_config.h"
#include "runtime/cuda/cuda_algebra.h"
#include "runtime/cuda/cuda_toolchain.h"
#include "runtime/cuda/gpu_code.h"
#include "runtime/cuda/handles.h"
#include "runtime/cuda/probe.h"
#include "runtime/cuda/staging.h"
#include "runtime/platform.h"

namespace rcudaenv::cuda {
namespace {

int attribute(cudaDeviceAttr which, int index) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, index), "describe the GPU");
  return value;
}

DeviceInfo describe(int index, const GpuProperties& gpu) {
  constexpr double float32_rate = 128 * 1.5e9;  // a typical multiprocessor's lanes and clock
  const int slowdown = attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio, index);
  return {"cuda:" + std::to_string(index), Target::cuda, gpu.multiprocessors,
          gpu.multiprocessors * float32_rate / slowdown, gpu.memory};
}

int architecture(int index) {
  return 10 * attribute(cudaDevAttrComputeCapabilityMajor, index) +
         attribute(cudaDevAttrComputeCapabilityMinor, index);
}

Pool make_pool(int index) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = index;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "create a memory pool");
  return Pool(pool);
}

// All its work goes through one stream, which orders allocations too.
class CudaDevice final : public Device {
 public:
  CudaDevice(int index, const GpuProperties& gpu)
      : Device(describe(index, gpu)), index_(index), pool_(make_pool(index)) {
    fill_zero(zeroed_.get(), Scratch::bytes);
  }

  MemoryUse memory_use() override {
    synchronize();
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "measure free memory");
    return {used(), reserved(), free};
  }

  Scratch scratch() override { return {local_.get(), zeroed_.get(), shared_.get()}; }

  void upload(void* to, const void* from, std::size_t bytes) override {
    activate();
    staging_.upload(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes);
  }

  void download(void* to, const void* from, std::size_t bytes) override {
    activate();
    staging_.download(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes);
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    activate();
    if (bytes == 0) return;
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream_.get()), "copy memory");
  }

  void fill_zero(void* data, std::size_t bytes) override {
    activate();
    if (bytes > 0) check(cudaMemsetAsync(data, 0, bytes, stream_.get()), "clear memory");
  }

  Algebra& algebra() override {
    activate();
    return *algebra_;
  }

  void launch(Kernel kernel, LaunchShape shape, const void* const* arguments) override {
    activate();
    launch_kernel(kernel, shape, arguments, stream_.get());
  }

  void synchronize() override {
    activate();
    check(cudaStreamSynchronize(stream_.get()), "finish its work");
    module_home_.retired.clear();
  }

  // It is called in a tight loop, and the stream knows its own device.
  bool is_idle() override {
    claim_process();
    const cudaError_t status = cudaStreamQuery(stream_.get());
    if (status == cudaErrorNotReady) return false;
    check(status, "finish its work");
    module_home_.retired.clear();
    return true;
  }

 private:
  void activate() const { select_gpu(index_); }

  std::unique_ptr<Toolchain> toolchain(const host::Folders& folders) override {
    return make_toolchain(module_home_, folders);
  }

  void* try_allocate(std::size_t bytes) override {
    activate();
    void* data = nullptr;
    const cudaError_t status = cudaMallocFromPoolAsync(&data, bytes, pool_.get(), stream_.get());
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      return nullptr;
    }
    check(status, "allocate memory");
    keep_in_pool(used() + bytes + slack());
    if (bytes >= std::size_t{1} << 20) {
      expected_bytes_ = bytes == std::exchange(last_bytes_, bytes) ? bytes : 0;
    }
    return data;
  }

  // R frees late, so a loop's first results each make the pool grow, which takes longer than
  // filling them. Where results of one size follow each other, this makes room for the next.
  void use_waiting_time() override {
    const std::size_t bytes = std::exchange(expected_bytes_, 0);
    if (bytes == 0 || bytes > slack() || reserved() >= used() + bytes) return;
    activate();
    void* data = nullptr;
    if (cudaMallocFromPoolAsync(&data, bytes, pool_.get(), stream_.get()) == cudaSuccess) {
      cudaFreeAsync(data, stream_.get());
    }
    cudaGetLastError();
  }

  std::uint64_t reserved() const {
    std::uint64_t bytes = 0;
    check(cudaMemPoolGetAttribute(pool_.get(), cudaMemPoolAttrReservedMemCurrent, &bytes),
          "describe the memory pool");
    return bytes;
  }

  // A finaliser calls this at any moment, so it leaves the current device alone. The stream knows
  // its own.
  void deallocate(void* data) noexcept override {
    if (!owns_cuda()) return;
    cudaFreeAsync(data, stream_.get());
    keep_in_pool(used() + slack());
  }

  // The pool gives the rest back to the system at the next synchronisation.
  void keep_in_pool(std::uint64_t bytes) noexcept {
    constexpr std::uint64_t step = std::uint64_t{64} << 20;  // so that few calls change it
    bytes = bytes / step * step;
    if (std::exchange(kept_, bytes) == bytes) return;
    cudaMemPoolSetAttribute(pool_.get(), cudaMemPoolAttrReleaseThreshold, &bytes);
  }

  int index_;
  Pool pool_;
  std::uint64_t kept_ = 0;
  std::size_t last_bytes_ = 0;  // of the last large buffer
  std::size_t expected_bytes_ = 0;
  Stream stream_ = make_stream();
  Staging staging_{stream_.get()};
  DeviceMemory local_ = make_device_memory(Scratch::bytes);
  DeviceMemory zeroed_ = make_device_memory(Scratch::bytes);
  PinnedMemory shared_ = make_pinned_memory(Scratch::bytes);
  ModuleHome module_home_{index_, architecture(index_), stream_.get(), {}};
  std::unique_ptr<Algebra> algebra_ = make_algebra(*this, stream_.get());
};

void check_kernels_load(const GpuProperties& gpu) {
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, probe_kernel().entry);
  if (status == cudaSuccess) return;
  cudaGetLastError();
  throw Error(ErrorKind::device,
              "rcudaenv was built for architectures " + std::string(build::cuda_architectures) +
                  ", and doesn't load on the " + gpu.name + ": " + cudaGetErrorString(status) + ".",
              "Reinstall it with `RCUDAENV_CUDA_ARCH=" + gpu.compute_capability +
                  "`, and a CUDA toolkit that supports that architecture.");
}

}  // namespace

bool owns_cuda() {
  static const long owner = platform::process_id();
  return owner == platform::process_id();
}

void claim_process() {
  if (owns_cuda()) return;
  throw Error(ErrorKind::device,
              "The GPU can't be used in a forked child of an R process that has used CUDA.",
              R"(Use `device = "cpu"` here, or workers from `parallel::makePSOCKcluster()`.)");
}

void select_gpu(int index) {
  claim_process();
  check(cudaSetDevice(index), "select the GPU");
}

std::unique_ptr<Device> open_device(int index, const GpuProperties& gpu) {
  check(cudaSetDevice(index), "open the GPU");
  check_kernels_load(gpu);
  return std::make_unique<CudaDevice>(index, gpu);
}

}  // namespace rcudaenv::cuda
