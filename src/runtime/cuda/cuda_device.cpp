#include "runtime/cuda/cuda_device.h"

#include <rcudaenv/mailbox.h>

#include <cstdint>
#include <utility>

#include "build_config.h"
#include "runtime/cuda/cuda_replay.h"
#include "runtime/cuda/cuda_toolchain.h"
#include "runtime/cuda/handles.h"
#include "runtime/cuda/health.h"
#include "runtime/cuda/probe.h"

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
  return {"cuda:" + std::to_string(index),
          Target::cuda,
          gpu.multiprocessors,
          gpu.multiprocessors * float32_rate / slowdown,
          gpu.memory,
          static_cast<std::size_t>(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, index)),
          gpu.max_threads_per_multiprocessor};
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

// A stream orders allocations too.
class CudaDevice final : public Device {
 public:
  CudaDevice(int index, const GpuProperties& gpu)
      : Device(describe(index, gpu)), index_(index), pool_(make_pool(index)) {
    open_stream();
    new (notices_.get()) Notices{};
    queue().fill_zero(zeroed_.get(), Scratch::bytes);
    queue().fill_zero(mail_.get(), sizeof(Mail));
    queue().synchronize();
  }

  MemoryUse memory_use() override {
    if (Capture::active() == nullptr) wait_for_all_streams();
    queue().synchronize();
    freeing_.synchronize();
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "measure free memory");
    return {used(), reserved(), free};
  }

  Scratch scratch() override { return {local_.get(), zeroed_.get(), shared_.get(), shared_bytes}; }

  Mailbox mailbox() override {
    auto* notices = static_cast<Notices*>(notices_.get());
    return {static_cast<Mail*>(mail_.get()), notices, &notices->cancelled};
  }

  std::unique_ptr<Toolchain> toolchain(const host::Folders& folders) override {
    return make_toolchain(module_home_, folders);
  }

  std::unique_ptr<Replay> instantiate(const std::vector<GraphNode>& nodes) override {
    return make_replay(queue_home_, nodes);
  }

 private:
  // Holds the totals of so many tasks that the host's work on them outlasts waking its threads.
  static constexpr std::size_t shared_bytes = 8 * Scratch::bytes;

  void activate() const { select_gpu(index_); }
  cudaStream_t stream() { return CudaQueue::stream_of(streams().queue(streams().current)); }

  std::unique_ptr<Queue> make_queue() override {
    activate();
    return std::make_unique<CudaQueue>(queue_home_);
  }

  // Unloading code and unpinning memory both wait for the whole GPU, which a finaliser mustn't.
  void retire(std::shared_ptr<void> remains) noexcept {
    retired_.push_back(std::move(remains));
    const auto is_idle = [&](StreamId id) {
      return cudaStreamQuery(CudaQueue::stream_of(streams().queue(id))) == cudaSuccess;
    };
    StreamId idle = 0;
    while (owns_cuda() && idle < streams().size() && is_idle(idle)) ++idle;
    if (idle == streams().size()) retired_.clear();
  }

  void tidy_up() override {
    if (!retired_.empty() && is_all_idle()) retired_.clear();
    // CUDA's own printf() shows only after a call that could block.
    if (module_home_.has_binaries && queue().is_idle()) queue().synchronize();
  }

  void* try_allocate(std::size_t bytes, Memory memory) override {
    activate();
    void* data = nullptr;
    const cudaError_t status = memory == Memory::pinned
                                   ? cudaHostAlloc(&data, bytes, cudaHostAllocMapped)
                                   : cudaMallocFromPoolAsync(&data, bytes, pool_.get(), stream());
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      return nullptr;
    }
    check(status, "allocate memory");
    if (memory == Memory::pinned) return data;
    keep_in_pool(used() + bytes + slack());
    if (bytes >= std::size_t{1} << 20) {
      expected_bytes_ = bytes == std::exchange(last_bytes_, bytes) ? bytes : 0;
    }
    return data;
  }

  void finish_all_work() noexcept override {
    int current = 0;
    if (!owns_cuda() || cudaGetDevice(&current) != cudaSuccess) return;
    cudaSetDevice(index_);
    cudaDeviceSynchronize();
    cudaSetDevice(current);
  }

  void follow_default_stream() override {
    activate();
    check(cudaEventRecord(last_use_.get(), cudaStreamLegacy), "record an event");
    check(cudaStreamWaitEvent(stream(), last_use_.get()), "wait for an event");
  }

  // R frees late, so a loop's first results each make the pool grow, which takes longer than
  // filling them. Where results of one size follow each other, this makes room for the next.
  void use_waiting_time() override {
    const std::size_t bytes = std::exchange(expected_bytes_, 0);
    if (bytes == 0 || bytes > slack() || reserved() >= used() + bytes) return;
    activate();
    void* data = nullptr;
    if (cudaMallocFromPoolAsync(&data, bytes, pool_.get(), stream()) == cudaSuccess) {
      cudaFreeAsync(data, stream());
    }
    cudaGetLastError();
  }

  std::uint64_t reserved() const {
    std::uint64_t bytes = 0;
    check(cudaMemPoolGetAttribute(pool_.get(), cudaMemPoolAttrReservedMemCurrent, &bytes),
          "describe the memory pool");
    return bytes;
  }

  // A finaliser calls this at any moment, so it leaves the current device alone. A stream knows its
  // own. Memory that several have used goes back by one that holds none of them up.
  void deallocate(void* data, Memory memory, const std::vector<Queue*>& users) noexcept override {
    if (!owns_cuda()) return;
    if (memory == Memory::pinned) return retire(PinnedMemory(data));
    cudaStream_t last = CudaQueue::stream_of(users.size() == 1 ? *users[0] : freeing_);
    for (std::size_t i = 0; users.size() > 1 && i < users.size(); ++i) {
      cudaEventRecord(last_use_.get(), CudaQueue::stream_of(*users[i]));
      cudaStreamWaitEvent(last, last_use_.get(), 0);
    }
    cudaFreeAsync(data, last);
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
  QueueHome queue_home_{index_, {}, make_algebra(*this)};
  CudaQueue freeing_{queue_home_};
  Event last_use_ = make_event();
  DeviceMemory local_ = make_device_memory(Scratch::bytes);
  DeviceMemory zeroed_ = make_device_memory(Scratch::bytes);
  PinnedMemory shared_ = make_pinned_memory(shared_bytes);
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
  check(cudaSetDevice(index), "open the GPU");
  check_kernels_load(gpu);
  return std::make_unique<CudaDevice>(index, gpu);
}

}  // namespace rcudaenv::cuda
