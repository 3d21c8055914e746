// Copies between ordinary host memory and a GPU.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "runtime/cuda/handles.h"

namespace rcudaenv::cuda {

// A GPU reads only pinned memory, and the driver fills that with one thread, at a fraction of the
// bus's speed. Nor does CUDA promise when an asynchronous copy has read ordinary memory. So every
// copy passes through pinned slots, and all threads work on one while the bus moves another.
class Transfers {
 public:
  void upload(std::byte* to, const std::byte* from, std::size_t bytes, cudaStream_t stream);
  void download(std::byte* to, const std::byte* from, std::size_t bytes, cudaStream_t stream);

 private:
  struct Slot {
    std::byte* memory;
    Event copied = make_event();

    void queue_copy(void* to, const void* from, std::size_t bytes, cudaStream_t stream) const;
    void wait() const { check(cudaEventSynchronize(copied.get()), "finish a copy"); }
    bool is_free() const { return is_done(cudaEventQuery(copied.get()), "finish a copy"); }
  };

  class Ring {
   public:
    Ring(std::size_t count, std::size_t slot_bytes);

    const Slot& next() { return slots_[turn_++ % slots_.size()]; }
    const Slot& next_free();  // it may check for an interrupt

   private:
    PinnedMemory memory_;
    std::vector<Slot> slots_;
    std::size_t turn_ = 0;
  };

  static constexpr std::size_t small_bytes = std::size_t{64} << 10;
  static constexpr std::size_t large_bytes = std::size_t{16} << 20;

  static Ring& opened(std::optional<Ring>& large);

  // An upload can stay queued behind long work, which a download on another stream needn't wait
  // for. Small ones have many slots, so that they seldom hold the host up.
  Ring small_uploads_{64, small_bytes};
  std::optional<Ring> uploads_;
  std::optional<Ring> downloads_;
};

}  // namespace rcudaenv::cuda
