#include "runtime/cuda/transfers.h"

#include <algorithm>

#include "runtime/platform/interrupts.h"
#include "runtime/platform/parallel.h"

namespace rcudaenv::cuda {

void Transfers::upload(std::byte* to, const std::byte* from, std::size_t bytes,
                       cudaStream_t stream) {
  Ring& ring = bytes <= small_bytes ? small_uploads_ : opened(uploads_);
  for (std::size_t done = 0; done < bytes; done += large_bytes) {
    const std::size_t size = std::min(large_bytes, bytes - done);
    const Slot& slot = ring.next_free();
    parallel_copy(slot.memory, from + done, size);
    slot.queue_copy(to + done, slot.memory, size, stream);
  }
}

void Transfers::download(std::byte* to, const std::byte* from, std::size_t bytes,
                         cudaStream_t stream) {
  const auto request = [&](std::size_t offset) -> const Slot* {
    if (offset >= bytes) return nullptr;
    const Slot& slot = opened(downloads_).next();
    slot.queue_copy(slot.memory, from + offset, std::min(large_bytes, bytes - offset), stream);
    return &slot;
  };

  const Slot* slot = request(0);
  for (std::size_t done = 0; slot != nullptr; done += large_bytes) {
    const Slot* following = request(done + large_bytes);
    slot->wait();
    parallel_copy(to + done, slot->memory, std::min(large_bytes, bytes - done));
    slot = following;
  }
}

Transfers::Ring& Transfers::opened(std::optional<Ring>& large) {
  return large ? *large : large.emplace(2, large_bytes);
}

Transfers::Ring::Ring(std::size_t count, std::size_t slot_bytes)
    : memory_(make_pinned_memory(count * slot_bytes)) {
  for (std::size_t i = 0; i < count; ++i) {
    slots_.push_back({static_cast<std::byte*>(memory_.get()) + i * slot_bytes});
  }
}

// Their last copies may be queued behind long work.
const Transfers::Slot& Transfers::Ring::next_free() {
  for (interrupts::Pacer pacer;;) {
    if (const Slot& slot = next(); slot.is_free()) return slot;
    if (pacer.is_due()) host::check_interrupt();
  }
}

void Transfers::Slot::queue_copy(void* to, const void* from, std::size_t bytes,
                                 cudaStream_t stream) const {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "start a copy");
  check(cudaEventRecord(copied.get(), stream), "record an event");
}

}  // namespace rcudaenv::cuda
