// A device's memory: what is in use, when to collect R's garbage, and when to give up.
#include <algorithm>
#include <array>
#include <cstdio>

#include "runtime/device/device.h"
#include "runtime/platform/system.h"

namespace rcudaenv {
namespace {

template <class Number>
std::string format_bytes(Number bytes) {
  constexpr std::array units = {"bytes", "kB", "MB", "GB", "TB", "PB", "EB"};
  auto size = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; size >= 999.5 && unit + 1 < units.size(); ++unit) size /= 1000;
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.3g %s", size, units.at(unit));
  return text.data();
}

}  // namespace

void check_host_memory(double bytes) {
  constexpr double worth_asking = 64e6;  // below this, asking takes longer than filling
  const auto fits = [&] { return bytes <= static_cast<double>(platform::available_memory()); };
  if (bytes < worth_asking || fits()) return;
  host::collect_garbage(host::Garbage::all);
  if (fits()) return;
  throw Error(ErrorKind::memory,
              "Can't allocate " + format_bytes(bytes) + " of the computer's memory: " +
                  format_bytes(platform::available_memory()) + " is free.",
              "Work on less at a time.");
}

Allocation::~Allocation() {
  // Neither library knows what the other has queued, so nothing may be using the memory.
  if (is_lent) device->finish_all_work();
  if (give_back) {
    give_back();
    return;
  }
  if (memory == Memory::device) device->used_ -= bytes;
  device->held_ -= bytes;
  device->surviving_ = std::min(device->surviving_, device->held_);
  device->deallocate(*this);
}

std::byte* Buffer::get(Access access) const {
  if (!allocation_) return nullptr;
  allocation_->device->use(allocation_, access);
  return allocation_->data;
}

Buffer Device::allocate(std::size_t bytes, Memory memory) {
  return Buffer(make_allocation(bytes, memory));
}

Buffer Device::allocate_copy(const void* from, std::size_t bytes) {
  const auto allocation = make_allocation(bytes, Memory::device);
  if (allocation) {
    queue().upload(allocation->data, from, bytes);
    allocation->awaits_graph = false;
  }
  return Buffer(allocation);
}

std::shared_ptr<Allocation> Device::make_allocation(std::size_t bytes, Memory memory) {
  const bool is_captured = capture() != nullptr;
  if (bytes == 0) return {};

  // R's collector can't see this memory, so it would let garbage fill the device and starve other
  // libraries and processes. Most garbage is arithmetic's temporaries, in the young generation.
  if (held_ - surviving_ > slack()) {
    host::collect_garbage(host::Garbage::young);
    if (held_ - surviving_ > slack() / 2) collect_all_garbage();
  }

  void* data = try_allocate_within_limit(bytes, memory);
  if (data == nullptr) {
    collect_all_garbage();
    data = try_allocate_within_limit(bytes, memory);
  }
  if (data == nullptr && memory == Memory::pinned) {
    throw Error(ErrorKind::memory,
                "Can't allocate " + format_bytes(bytes) + " of the computer's pinned memory.");
  }
  if (data == nullptr) throw_out_of_memory(bytes);
  if (memory == Memory::device) used_ += bytes;
  held_ += bytes;
  auto allocation = std::make_shared<Allocation>(*this, data, bytes, memory);
  streams_.use(allocation->usage, Access::write);  // it exists only from this point of the stream
  allocation->awaits_graph = is_captured;
  return allocation;
}

Buffer Device::allocate_zeros(std::size_t bytes) {
  Buffer buffer = allocate(bytes);
  if (buffer) fill_zero(buffer.get(), bytes);
  return buffer;
}

void* Device::try_allocate_within_limit(std::size_t bytes, Memory memory) {
  // Pinning more than there is would have the system end some process.
  if (memory == Memory::pinned)
    return bytes < platform::available_memory() ? try_allocate(bytes, memory) : nullptr;
  const std::size_t limit = std::min(info_.total_memory, host::settings().memory_limit);
  return bytes <= limit && used_ <= limit - bytes ? try_allocate(bytes, memory) : nullptr;
}

std::size_t Device::room(std::size_t wanted) {
  const auto measure = [&] {
    const std::size_t limit = host::settings().memory_limit;
    const std::size_t allowed = limit - std::min(limit, used_);
    if (!is_gpu()) return allowed;
    const MemoryUse use = memory_use();
    return std::min(allowed, use.free + use.reserved - std::min(use.reserved, use.used));
  };
  if (const std::size_t bytes = measure(); bytes >= wanted) return bytes;
  collect_all_garbage();
  return measure();
}

void Device::collect_all_garbage() {
  host::collect_garbage(host::Garbage::all);
  surviving_ = held_;
}

void Device::throw_out_of_memory(std::size_t bytes) {
  const std::size_t limit = host::settings().memory_limit;
  const std::string room = limit < info_.total_memory
                               ? "the option `rcudaenv.memory_limit` allows " + format_bytes(limit)
                               : format_bytes(memory_use().free) + " of " +
                                     format_bytes(info_.total_memory) + " is free";
  throw Error(ErrorKind::memory,
              "Can't allocate " + format_bytes(bytes) + " on \"" + info_.id + "\": arrays hold " +
                  format_bytes(used_) + ", and " + room + ".",
              "Remove arrays that you no longer need with `rm()` or `cuda_free()`, or work on less "
              "at a time.");
}

}  // namespace rcudaenv
