// Owners of memory that a device can use. It is aligned for any element type.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <utility>

#include "runtime/streams/streams.h"

namespace rcudaenv {

class Device;

constexpr std::size_t bytes_of(ElementType type, i64 length) {
  return static_cast<std::size_t>(length) * (type == ElementType::float64 ? 8 : 4);
}

constexpr std::size_t doubles(i64 count) { return bytes_of(ElementType::float64, count); }

// Pinned memory is the host's, and a GPU reaches it across the bus.
enum class Memory { device, pinned };

// It can be destroyed while queued work, on any stream, still uses the memory.
struct Allocation : NonCopyable {
  Allocation(Device& owner, void* start, std::size_t size, Memory kind)
      : device(&owner), data(static_cast<std::byte*>(start)), bytes(size), memory(kind) {}
  ~Allocation();

  Device* device;
  std::byte* data;
  std::size_t bytes;
  Memory memory;
  Usage usage;
  u64 writes = 0;                     // how many pieces of work may have changed it
  bool is_lent = false;               // to or by another library, with DLPack
  std::function<void()> give_back{};  // set if that library owns the memory
  bool awaits_graph = false;          // it was made in a capture, and nothing has filled it yet
};

// Copies share the memory, which is how a graph keeps it.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::shared_ptr<Allocation> allocation) : allocation_(std::move(allocation)) {}

  explicit operator bool() const { return allocation_ != nullptr; }
  std::size_t bytes() const { return allocation_ ? allocation_->bytes : 0; }
  bool is_pinned() const { return allocation_ && allocation_->memory == Memory::pinned; }
  bool is_shared() const { return allocation_ && allocation_->is_lent; }
  u64 writes() const { return allocation_ ? allocation_->writes : 0; }
  void mark_shared() const {
    if (allocation_) allocation_->is_lent = true;
  }
  void reset() { allocation_.reset(); }

  // The address, for work that is about to go to the current stream. This call makes that stream
  // wait for conflicting work on other streams, so call it again for each piece of work.
  std::byte* get(Access access = Access::write) const;

  // The same as an array of T, which is only read if T is const.
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(get(std::is_const_v<T> ? Access::read : Access::write));
  }

 private:
  std::shared_ptr<Allocation> allocation_;
};

}  // namespace rcudaenv
