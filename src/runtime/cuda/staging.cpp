#include "runtime/cuda/staging.h"

#include <algorithm>

#include "runtime/host.h"
#include "runtime/parallel.h"

namespace rcudaenv::cuda {

void Staging::upload(std::byte* to, const std::byte* from, std::size_t bytes, cudaStream_t stream) {
  // The driver takes this much at once, however busy the stream is.
  if (bytes <= std::size_t{64} << 10) {
    return check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream), "start a copy");
  }
  for (std::size_t done = 0; done < bytes; done += slot_bytes) {
    const std::size_t size = std::min(slot_bytes, bytes - done);
    const Slot& slot = uploads_.next();
    // Its last copy may be queued behind long work.
    while (!slot.is_free()) {
      if (*host::interrupt_flag() != 0) host::check_interrupt();
    }
    parallel_copy(slot.memory.get(), from + done, size);
    queue_copy(slot, to + done, slot.memory.get(), size, stream);
  }
}

void Staging::download(std::byte* to, const std::byte* from, std::size_t bytes,
                       cudaStream_t stream) {
  const auto request = [&](std::size_t offset) -> const Slot* {
    if (offset >= bytes) return nullptr;
    const Slot& slot = downloads_.next();
    queue_copy(slot, slot.memory.get(), from + offset, std::min(slot_bytes, bytes - offset),
               stream);
    return &slot;
  };

  const Slot* slot = request(0);
  for (std::size_t done = 0; slot != nullptr; done += slot_bytes) {
    const Slot* following = request(done + slot_bytes);
    slot->wait();
    parallel_copy(to + done, slot->memory.get(), std::min(slot_bytes, bytes - done));
    slot = following;
  }
}

void Staging::Slot::wait() const { check(cudaEventSynchronize(copied.get()), "finish a copy"); }

bool Staging::Slot::is_free() const {
  const cudaError_t status = cudaEventQuery(copied.get());
  if (status != cudaErrorNotReady) check(status, "finish a copy");
  return status == cudaSuccess;
}

const Staging::Slot& Staging::Slots::next() {
  std::optional<Slot>& slot = slots[turn++ % slots.size()];
  if (!slot) slot = Slot{};
  return *slot;
}

void Staging::queue_copy(const Slot& slot, void* to, const void* from, std::size_t bytes,
                         cudaStream_t stream) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "start a copy");
  check(cudaEventRecord(slot.copied.get(), stream), "record an event");
}

}  // namespace rcudaenv::cuda
