#include "runtime/cuda/memory_pool.h"

#include <utility>

#include "runtime/cuda/queue.h"

namespace rcudaenv::cuda {
namespace {

Pool make_pool(int index) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = index;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "create a memory pool");
  return Pool(pool);
}

}  // namespace

MemoryPool::MemoryPool(int index, std::size_t slack) : pool_(make_pool(index)), slack_(slack) {}

cudaError_t MemoryPool::allocate(void** data, std::size_t bytes, cudaStream_t stream) {
  const cudaError_t status = cudaMallocFromPoolAsync(data, bytes, pool_.get(), stream);
  if (status != cudaSuccess) return status;
  used_ += bytes;
  keep_slack();
  if (bytes >= std::size_t{1} << 20) {
    expected_bytes_ = bytes == std::exchange(last_bytes_, bytes) ? bytes : 0;
  }
  return status;
}

// Memory that several streams have used is freed on a stream of its own, so that none has to wait.
void MemoryPool::free(void* data, std::size_t bytes, const std::vector<Queue*>& users) noexcept {
  cudaStream_t last = users.size() == 1 ? CudaQueue::stream_of(*users[0]) : freeing_.get();
  for (std::size_t i = 0; users.size() > 1 && i < users.size(); ++i) {
    cudaEventRecord(last_use_.get(), CudaQueue::stream_of(*users[i]));
    cudaStreamWaitEvent(last, last_use_.get(), 0);
  }
  cudaFreeAsync(data, last);
  used_ -= bytes;
  keep_slack();
}

void MemoryPool::anticipate(cudaStream_t stream) {
  const std::size_t bytes = std::exchange(expected_bytes_, 0);
  if (bytes == 0 || bytes > slack_ || reserved() >= used_ + bytes) return;
  void* data = nullptr;
  if (cudaMallocFromPoolAsync(&data, bytes, pool_.get(), stream) == cudaSuccess) {
    cudaFreeAsync(data, stream);
  }
  cudaGetLastError();
}

std::uint64_t MemoryPool::reserved() const {
  std::uint64_t bytes = 0;
  check(cudaMemPoolGetAttribute(pool_.get(), cudaMemPoolAttrReservedMemCurrent, &bytes),
        "describe the memory pool");
  return bytes;
}

void MemoryPool::synchronize() const {
  check(cudaStreamSynchronize(freeing_.get()), "finish its work");
}

// The pool gives the rest back to the system at the next synchronisation.
void MemoryPool::keep_slack() noexcept {
  constexpr std::uint64_t step = std::uint64_t{64} << 20;  // so that few calls change it
  std::uint64_t bytes = (used_ + slack_) / step * step;
  if (std::exchange(kept_, bytes) == bytes) return;
  cudaMemPoolSetAttribute(pool_.get(), cudaMemPoolAttrReleaseThreshold, &bytes);
}

}  // namespace rcudaenv::cuda
