#include "runtime/memory/array.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <vector>

#include "runtime/platform/interrupts.h"
#include "runtime/platform/parallel.h"
#include "runtime/platform/system.h"

namespace rcudaenv {
namespace {

// Long enough to run at full speed, and short enough to let the user interrupt in between.
constexpr i64 window_length = i64{1} << 24;

std::size_t window_bytes(ElementType type, i64 length) {
  return bytes_of(type, std::min(length, window_length));
}

// The type is a constant, which keeps the choice of it out of the loop.
template <ElementType type>
i64 convert_to(Column from, i64 count, void* to) {
  std::atomic<i64> out_of_range{0};
  parallel_for(count, i64{1} << 16, [&](i64 begin, i64 end) {
    i64 lost = 0;
    for (i64 i = begin; i < end; ++i) {
      const double x = from[i];
      const bool became_na = Destination{to, type}.put(i, x);
      const bool became_infinite =
          type == ElementType::float32 && std::isinf(static_cast<float>(x)) && is_finite(x);
      lost += became_na || became_infinite ? 1 : 0;
    }
    out_of_range += lost;
  });
  return out_of_range;
}

// Converts on the host, by the rules of as.integer() and its kin. Returns how many values are
// beyond the range of `to_type`, and became NA or Inf.
i64 convert(Column from, i64 count, void* to, ElementType to_type) {
  if (to_type == ElementType::float64) return convert_to<ElementType::float64>(from, count, to);
  if (to_type == ElementType::float32) return convert_to<ElementType::float32>(from, count, to);
  if (to_type == ElementType::int32) return convert_to<ElementType::int32>(from, count, to);
  return convert_to<ElementType::logical>(from, count, to);
}

}  // namespace

i64 checked_length(double length) {
  if (length <= 0x1p52) return static_cast<i64>(length);
  throw Error(ErrorKind::argument, "The result is too large: R allows 2^52 elements.");
}

Array::Array(Device& device, ElementType type, i64 length, Memory memory)
    : Array(device, type, length,
            device.allocate(bytes_of(type, checked_length(static_cast<double>(length))), memory)) {}

Array::Array(Device& device, ElementType type, i64 length, Buffer buffer)
    : device_(&device), type_(type), length_(length), buffer_(std::move(buffer)) {}

Array::Array(Device& cpu, Destination borrowed, i64 length)
    : device_(&cpu),
      type_(borrowed.type),
      length_(length),
      borrowed_(static_cast<std::byte*>(borrowed.data)) {}

void Array::free() {
  if (!host::is_nested()) buffer_.reset();  // an interrupted call may still be using the memory
  is_freed_ = true;
}

void Array::check_alive() const {
  if (is_freed_) throw Error(ErrorKind::array, "This <cuda_array> was freed by `cuda_free()`.");
}

std::byte* Array::data(Access access) const {
  check_alive();
  return buffer_ ? buffer_.get(access) : borrowed_;
}

i64 Array::upload(const HostVector& from) {
  std::vector<std::byte> converted(from.type == type_ ? 0 : window_bytes(type_, length_));
  i64 out_of_range = 0;
  interrupts::for_each_slice(length_, window_length, [&](i64 first, i64 count) {
    const void* window = from.window(first, count);
    if (from.type != type_) {
      out_of_range += convert({window, from.type}, count, converted.data(), type_);
      window = converted.data();
    }
    std::byte* to = data(Access::write) + bytes_of(type_, first);
    if (!is_pinned() || device_->capture() != nullptr) {
      return device_->upload(to, window, bytes_of(type_, count));
    }
    device_->wait();
    parallel_copy(to, window, bytes_of(type_, count));
  });
  return out_of_range;
}

void Array::wait_for_values() const {
  data(Access::read);
  device_->wait();
}

void Array::read_elements(i64 first, i64 count, double* out) const {
  wait_for_values();
  std::vector<std::byte> raw(bytes_of(type_, count));
  device_->download(raw.data(), data(Access::read) + bytes_of(type_, first), raw.size());
  convert({raw.data(), type_}, count, out, ElementType::float64);
}

void Array::download(void* to, i64 count) const {
  wait_for_values();
  const bool widen = type_ == ElementType::float32;
  const ElementType host_type = widen ? ElementType::float64 : type_;
  platform::advise_huge_pages(to, bytes_of(host_type, count));

  std::vector<std::byte> floats(widen ? window_bytes(type_, count) : 0);
  interrupts::for_each_slice(count, window_length, [&](i64 first, i64 n) {
    void* window = static_cast<std::byte*>(to) + bytes_of(host_type, first);
    parallel_fault_in(window, bytes_of(host_type, n));
    void* target = widen ? floats.data() : window;
    const std::byte* from = data(Access::read) + bytes_of(type_, first);
    is_pinned() ? parallel_copy(target, from, bytes_of(type_, n))
                : device_->download(target, from, bytes_of(type_, n));
    if (widen) convert({floats.data(), type_}, n, window, host_type);
  });
}

}  // namespace rcudaenv
