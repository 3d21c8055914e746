#include "runtime/cuda/device.h"

#include <rcudaenv/kernel/mailbox.h>

#include <cstdlib>
#include <optional>
#include <string_view>
#include <utility>

#include "build_config.h"
#include "runtime/cuda/current_gpu.h"
#include "runtime/cuda/health.h"
#include "runtime/cuda/memory_pool.h"
#include "runtime/cuda/queue.h"
#include "runtime/cuda/toolchain.h"

namespace rcudaenv::cuda {
namespace {

int attribute(cudaDeviceAttr which, int index) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, index), "describe the GPU");
  return value;
}

// For tests: any GPU then counts as one with a watchdog, and without the optional features.
bool pretends_to_be_basic() {
  const char* value = std::getenv("RCUDAENV_BASIC_GPU");
  return value != nullptr && std::string_view(value) == "1";
}

bool supports(cudaDeviceAttr feature, int index) {
  return !pretends_to_be_basic() && attribute(feature, index) != 0;
}

DeviceInfo describe(int index, const GpuProperties& gpu) {
  constexpr double float32_rate = 128 * 1.5e9;  // a typical multiprocessor's lanes and clock
  const int slowdown = attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio, index);
  return {"cuda:" + std::to_string(index),
          Target::cuda,
          gpu.multiprocessors,
          gpu.multiprocessors * float32_rate / slowdown,
          gpu.memory,
          static_cast<std::size_t>(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, index)),
          gpu.max_threads_per_multiprocessor,
          supports(cudaDevAttrCooperativeLaunch, index),
          pretends_to_be_basic() || attribute(cudaDevAttrKernelExecTimeout, index) != 0};
}

int architecture(int index) {
  return 10 * attribute(cudaDevAttrComputeCapabilityMajor, index) +
         attribute(cudaDevAttrComputeCapabilityMinor, index);
}

class CudaDevice final : public Device {
 public:
  CudaDevice(int index, const GpuProperties& gpu) : Device(describe(index, gpu)), index_(index) {
    if (supports(cudaDevAttrMemoryPoolsSupported, index)) pool_.emplace(index, slack());
    open_stream();
    new (notices_.get()) Notices{};
    queue().fill_zero(zeroed_.get(), Scratch::bytes);
    queue().fill_zero(mail_.get(), sizeof(Mail));
    queue().synchronize();
  }

  MemoryUse memory_use() override {
    if (Capture::active() == nullptr) wait_for_all_streams();
    const OnGpu selected = select_gpu(index_);
    queue().synchronize();
    if (pool_) pool_->synchronize();
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "measure free memory");
    return {used(), pool_ ? pool_->reserved() : used(), free};
  }

  Mailbox mailbox() override {
    auto* notices = static_cast<Notices*>(notices_.get());
    return {static_cast<Mail*>(mail_.get()), notices, {&notices->cancelled, nullptr}};
  }

  std::unique_ptr<Toolchain> toolchain(const host::Folders& folders) override {
    return make_toolchain(module_home_, folders);
  }

  std::unique_ptr<Replay> instantiate(const std::vector<GraphNode>& nodes) override {
    return make_replay(queue_home_, nodes);
  }

 private:
  // Room for the totals of so many tasks that the host gains from working on them in parallel.
  static constexpr std::size_t mapped_bytes = 8 * Scratch::bytes;

  cudaStream_t stream() { return CudaQueue::stream_of(streams().queue(streams().current)); }

  Scratch scratch_areas() override {
    return {local_.get(), zeroed_.get(), mapped_.get(), mapped_bytes};
  }

  std::unique_ptr<Queue> make_queue() override {
    const OnGpu selected = select_gpu(index_);
    return std::make_unique<CudaQueue>(queue_home_);
  }

  // Unloading code, and freeing memory that isn't the pool's, both wait for the whole GPU. A
  // finaliser must not wait, so this puts them off until the GPU is idle.
  void retire(std::shared_ptr<void> remains) noexcept {
    const OnGpu selected(index_);
    retired_.push_back(std::move(remains));
    const auto is_idle = [&](StreamId id) {
      return cudaStreamQuery(CudaQueue::stream_of(streams().queue(id))) == cudaSuccess;
    };
    StreamId idle = 0;
    while (owns_cuda() && idle < streams().size() && is_idle(idle)) ++idle;
    if (idle == streams().size()) retired_.clear();
  }

  void tidy_up() override {
    if (!retired_.empty() && is_all_idle()) {
      const OnGpu selected = select_gpu(index_);
      retired_.clear();
    }
    // CUDA's own printf() shows only after a call that could block.
    if (module_home_.has_binaries && queue().is_idle()) queue().synchronize();
  }

  cudaError_t request_memory(void** data, std::size_t bytes, Memory memory) {
    if (memory == Memory::pinned) return cudaHostAlloc(data, bytes, cudaHostAllocMapped);
    return pool_ ? pool_->allocate(data, bytes, stream()) : cudaMalloc(data, bytes);
  }

  void* try_allocate(std::size_t bytes, Memory memory) override {
    const OnGpu selected = select_gpu(index_);
    void* data = nullptr;
    const cudaError_t status = request_memory(&data, bytes, memory);
    if (status != cudaErrorMemoryAllocation) {
      check(status, "allocate memory");
      return data;
    }
    cudaGetLastError();
    if (retired_.empty()) return nullptr;
    wait_until([this] { return is_all_idle(); });  // which frees those
    return try_allocate(bytes, memory);
  }

  void deallocate(const Allocation& allocation) noexcept override {
    if (!owns_cuda()) return;
    if (allocation.memory == Memory::pinned) return retire(PinnedMemory(allocation.data));
    if (!pool_) return retire(DeviceMemory(allocation.data));
    const OnGpu selected(index_);
    pool_->free(allocation.data, allocation.bytes, streams().users_of(allocation.usage));
  }

  void finish_all_work() noexcept override {
    const OnGpu selected(index_);
    if (owns_cuda()) cudaDeviceSynchronize();
  }

  void follow_default_stream() override {
    const OnGpu selected = select_gpu(index_);
    check(cudaEventRecord(last_use_.get(), cudaStreamLegacy), "record an event");
    check(cudaStreamWaitEvent(stream(), last_use_.get()), "wait for an event");
  }

  void use_waiting_time() override {
    const OnGpu selected = select_gpu(index_);
    if (pool_) pool_->anticipate(stream());
  }

  int index_;
  std::optional<MemoryPool> pool_;
  QueueHome queue_home_{index_, {}, make_algebra(*this, index_)};
  Event last_use_ = make_event();
  DeviceMemory local_ = make_device_memory(Scratch::bytes);
  DeviceMemory zeroed_ = make_device_memory(Scratch::bytes);
  PinnedMemory mapped_ = make_pinned_memory(mapped_bytes);
  DeviceMemory mail_ = make_device_memory(sizeof(Mail));
  PinnedMemory notices_ = make_pinned_memory(sizeof(Notices));
  std::vector<std::shared_ptr<void>> retired_;
  ModuleHome module_home_{this, &queue_home_, index_, architecture(index_),
                          [this](Code code) { retire(std::move(code)); }};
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

std::unique_ptr<Device> open_device(int index, const GpuProperties& gpu) {
  OnGpu::prepare();
  const OnGpu selected = select_gpu(index);
  check(cudaSetDevice(index), "open the GPU");
  check_kernels_load(gpu);
  return std::make_unique<CudaDevice>(index, gpu);
}

}  // namespace rcudaenv::cuda
