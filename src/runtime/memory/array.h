// Typed vectors on the host and on a device, and the copies between them.
#pragma once

#include <rcudaenv/core/operand.h>

#include <cstddef>
#include <functional>

#include "runtime/device/device.h"

namespace rcudaenv {

constexpr std::size_t bytes_of(ElementType type, i64 length) {
  return static_cast<std::size_t>(length) * (type == ElementType::float64 ? 8 : 4);
}

// Throws for more elements than an array can have, whose bytes might not even be countable.
i64 checked_length(double length);

// A vector that the host hands over in windows, since it may never hold it whole (R's `1:3e9`).
struct HostVector {
  ElementType type;
  i64 length;

  // The elements from `first` on, valid until the next call.
  std::function<const void*(i64 first, i64 count)> window;
};

// Calls use(column, rows) for each window in turn, with that window on the device.
void stream_to_device(Device& device, const HostVector& vector,
                      const std::function<void(Column column, i64 rows)>& use);

// Copies share their elements.
class Array {
 public:
  Array(Device& device, ElementType type, i64 length, Memory memory = Memory::device);

  Array(Device& device, ElementType type, i64 length, Buffer buffer);

  // On the CPU, over memory that the caller keeps alive.
  Array(Destination borrowed, i64 length);

  Device& device() const { return *device_; }
  ElementType type() const { return type_; }
  i64 length() const { return length_; }
  const Buffer& buffer() const { return buffer_; }
  bool is_pinned() const { return buffer_.is_pinned(); }

  // To read and to write, in work that is about to go to the current stream: see Buffer::get().
  Column column() const { return {data(Access::read), type_}; }
  Operand operand() const { return {column(), length_, 0}; }
  Destination destination() { return {data(Access::write), type_}; }

  // From then on, check_alive() throws, and so does whatever reads or writes.
  void free();
  void check_alive() const;

  // Fills the array, converting as R does. Returns how many values the array's type can't hold,
  // which became NA or Inf.
  i64 upload(const HostVector& from);

  void wait_for_values() const;

  // Waits, and copies out the first `count` elements, floats as doubles.
  void download(void* to, i64 count) const;

  void read_elements(i64 first, i64 count, double* out) const;

 private:
  std::byte* data(Access access) const;

  Device* device_;
  ElementType type_;
  i64 length_;
  Buffer buffer_;
  std::byte* borrowed_ = nullptr;
  bool is_freed_ = false;
};

}  // namespace rcudaenv
