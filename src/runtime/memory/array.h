// Typed vectors on the host and on a device, and the copies between them.
#pragma once

#include <rcudaenv/core/operand.h>

#include <cstddef>
#include <functional>

#include "runtime/device/device.h"

namespace rcudaenv {

// Throws if `length` is more than R allows. That also keeps counts of bytes from overflowing.
i64 checked_length(double length);

// A vector that is read a window at a time, because the host may never hold all of it, as with R's
// `1:3e9`.
struct HostVector {
  ElementType type;
  i64 length;

  // The elements from `first` on, valid until the next call.
  std::function<const void*(i64 first, i64 count)> window;
};

// A typed vector in a device's memory, or in pinned memory. Copies refer to the same elements.
class Array {
 public:
  Array(Device& device, ElementType type, i64 length, Memory memory = Memory::device);

  Array(Device& device, ElementType type, i64 length, Buffer buffer);

  // Over the host's memory, which the caller keeps alive.
  Array(Device& cpu, Destination borrowed, i64 length);

  Device& device() const { return *device_; }
  ElementType type() const { return type_; }
  i64 length() const { return length_; }
  const Buffer& buffer() const { return buffer_; }
  bool is_pinned() const { return buffer_.is_pinned(); }

  // Addresses for work that is about to go to the current stream. See Buffer::get().
  Column column() const { return {data(Access::read), type_}; }
  Operand operand() const { return {column(), length_, 0}; }
  Destination destination() { return {data(Access::write), type_}; }
  template <class T = void>
  const T* read() const {
    return reinterpret_cast<const T*>(data(Access::read));
  }
  template <class T = void>
  T* write() {
    return reinterpret_cast<T*>(data(Access::write));
  }

  // After free(), check_alive() throws, and so does anything that reads or writes the array.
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
