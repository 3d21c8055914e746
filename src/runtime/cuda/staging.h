// Copies between ordinary host memory and a GPU.
#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "runtime/cuda/handles.h"

namespace rcudaenv::cuda {

// A GPU reads only pinned memory, and the driver fills that with one thread, at a fraction of the
// bus's speed. Here all threads work on one pinned slot while the bus moves the other.
class Staging {
 public:
  void upload(std::byte* to, const std::byte* from, std::size_t bytes, cudaStream_t stream);
  void download(std::byte* to, const std::byte* from, std::size_t bytes, cudaStream_t stream);

 private:
  static constexpr std::size_t slot_bytes = std::size_t{16} << 20;

  struct Slot {
    PinnedMemory memory = make_pinned_memory(slot_bytes);
    Event copied = make_event();

    void wait() const;
    bool is_free() const;
  };

  struct Slots {
    std::array<std::optional<Slot>, 2> slots;
    std::size_t turn = 0;

    const Slot& next();
  };

  static void queue_copy(const Slot& slot, void* to, const void* from, std::size_t bytes,
                         cudaStream_t stream);

  // An upload can stay queued behind long work, which a download on another stream needn't wait
  // for.
  Slots uploads_;
  Slots downloads_;
};

}  // namespace rcudaenv::cuda
