// A GPU's memory, allocated and freed in the order of streams. Some virtual GPUs lack this.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/cuda/handles.h"
#include "runtime/streams/queue.h"

namespace rcudaenv::cuda {

// The GPU must be current at each call.
class MemoryPool {
 public:
  // It keeps up to `slack` bytes beyond those in use.
  MemoryPool(int index, std::size_t slack);

  cudaError_t allocate(void** data, std::size_t bytes, cudaStream_t stream);
  void free(void* data, std::size_t bytes, const std::vector<Queue*>& users) noexcept;

  // R frees late, so a loop's first results each make the pool grow, which takes longer than
  // filling them. Where results of one size follow each other, this makes room for the next.
  void anticipate(cudaStream_t stream);

  std::uint64_t reserved() const;

  // Waits for what several streams have freed.
  void synchronize() const;

 private:
  void keep_slack() noexcept;

  Pool pool_;
  std::size_t slack_;
  std::size_t used_ = 0;
  std::uint64_t kept_ = 0;
  std::size_t last_bytes_ = 0;  // of the last large buffer
  std::size_t expected_bytes_ = 0;
  Stream freeing_ = make_stream();
  Event last_use_ = make_event();
};

}  // namespace rcudaenv::cuda
