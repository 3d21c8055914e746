#include "runtime/memory/array.h"

#include <algorithm>
#include <vector>

#include "runtime/cpu/cpu_device.h"
#include "runtime/memory/convert.h"
#include "runtime/platform/parallel.h"
#include "runtime/platform/system.h"
#include "support/error.h"
#include "support/host.h"

namespace rcudaenv {
namespace {

// Long enough to run at full speed, and short enough to let the user interrupt in between.
constexpr i64 window_length = i64{1} << 24;

template <class F>
void for_each_window(i64 length, const F& f) {
  for (i64 first = 0; first < length; first += window_length) {
    if (first > 0) host::check_interrupt();
    f(first, std::min(window_length, length - first));
  }
}

std::size_t window_bytes(ElementType type, i64 length) {
  return bytes_of(type, std::min(length, window_length));
}

}  // namespace

void stream_to_device(Device& device, const HostVector& vector,
                      const std::function<void(Column, i64)>& use) {
  const Buffer copy =
      device.allocate(device.is_gpu() ? window_bytes(vector.type, vector.length) : 0);
  for_each_window(vector.length, [&](i64 first, i64 count) {
    const void* window = vector.window(first, count);
    if (copy) device.upload(copy.get(), window, bytes_of(vector.type, count));
    use({copy ? copy.get() : window, vector.type}, count);
  });
}

i64 checked_length(double length) {
  if (length <= 0x1p52) return static_cast<i64>(length);
  throw Error(ErrorKind::argument, "The result is too large: R allows 2^52 elements.");
}

Array::Array(Device& device, ElementType type, i64 length, Memory memory)
    : Array(device, type, length,
            device.allocate(bytes_of(type, checked_length(static_cast<double>(length))), memory)) {}

Array::Array(Device& device, ElementType type, i64 length, Buffer buffer)
    : device_(&device), type_(type), length_(length), buffer_(std::move(buffer)) {}

Array::Array(Destination borrowed, i64 length)
    : device_(&cpu_device()),
      type_(borrowed.type),
      length_(length),
      borrowed_(static_cast<std::byte*>(borrowed.data)) {}

void Array::free() {
  if (!host::is_nested()) buffer_.reset();  // or else the call that waits may have its address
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
  for_each_window(length_, [&](i64 first, i64 count) {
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
  for_each_window(count, [&](i64 first, i64 n) {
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
