#include "runtime/memory/dlpack.h"

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

namespace rcudaenv::dlpack {
namespace {

struct Loan {
  Buffer buffer;
  std::vector<i64> shape, strides;
  Managed managed{};
  Versioned versioned{};
  Loan* next = nullptr;
};

// Only R's thread may free memory, so a deleter just puts its loan on this list.
std::atomic<Loan*> returned{nullptr};

template <class Outer>
void hand_back(Outer* outer) {
  auto* loan = static_cast<Loan*>(outer->context);
  loan->next = returned.load();
  while (!returned.compare_exchange_weak(loan->next, loan)) {
  }
}

std::vector<i64> row_major_strides(const std::vector<i64>& shape) {
  std::vector<i64> strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis > 1; --axis)
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return strides;
}

// The tensor, and its flags.
std::pair<Tensor, u64> contents_of(Handle handle) {
  if (!handle.is_versioned) return {static_cast<const Managed*>(handle.address)->tensor, 0};
  const auto& versioned = *static_cast<const Versioned*>(handle.address);
  if (versioned.major == major_version) return {versioned.tensor, versioned.flags};
  throw Error(ErrorKind::argument,
              "`x` has version " + std::to_string(versioned.major) + " of DLPack, not 1.",
              "Update rcudaenv, or copy `x` to R.");
}

ElementType type_of(const Tensor& tensor) {
  const auto is = [&](int code, int bits) {
    return tensor.code == code && tensor.bits == bits && tensor.lanes == 1;
  };
  if (is(float_code, 64)) return ElementType::float64;
  if (is(float_code, 32)) return ElementType::float32;
  if (is(integer_code, 32)) return ElementType::int32;
  throw Error(ErrorKind::argument, "`x` must hold float64, float32 or int32.",
              "Convert it first, as with `x$int()` in PyTorch or `x$astype(\"int32\")` in NumPy.");
}

}  // namespace

Place place_of(const Device& device) {
  const std::string& id = device.info().id;
  return device.is_gpu() ? Place{on_cuda, std::stoi(id.substr(id.find(':') + 1))}
                         : Place{on_cpu, 0};
}

void* lend(const Array& array, std::vector<i64> shape, bool is_versioned, bool is_copy) {
  if (array.is_pinned()) throw Error(ErrorKind::argument, "A pinned array can't be shared.");
  array.wait_for_values();
  array.check_alive();
  void* data = array.buffer().get(Access::write);
  array.device().wait();  // for readers on other streams too
  array.buffer().mark_shared();

  std::vector<i64> strides = row_major_strides(shape);
  auto loan = std::make_unique<Loan>(Loan{array.buffer(), std::move(shape), std::move(strides)});
  const Tensor tensor{data,
                      place_of(array.device()),
                      static_cast<int>(loan->shape.size()),
                      array.type() >= ElementType::int32 ? integer_code : float_code,
                      static_cast<std::uint8_t>(8 * bytes_of(array.type(), 1)),
                      1,
                      loan->shape.data(),
                      loan->strides.data(),
                      0};
  loan->managed = {tensor, loan.get(), hand_back<Managed>};
  loan->versioned = {major_version, 0, loan.get(), hand_back<Versioned>, is_copy ? copied_flag : 0,
                     tensor};
  Loan* lent = loan.release();
  return is_versioned ? static_cast<void*>(&lent->versioned) : &lent->managed;
}

void drop(Handle tensor) {
  const auto call_deleter = [](auto* outer) {
    if (outer->deleter != nullptr) outer->deleter(outer);
  };
  tensor.is_versioned ? call_deleter(static_cast<Versioned*>(tensor.address))
                      : call_deleter(static_cast<Managed*>(tensor.address));
}

void release_returned() {
  if (returned.load() == nullptr) return;
  for (Loan* loan = returned.exchange(nullptr); loan != nullptr;)
    delete std::exchange(loan, loan->next);
}

Outline outline_of(Handle tensor) {
  const auto [given, flags] = contents_of(tensor);
  if (given.place.kind != on_cpu && given.place.kind != on_cuda)
    throw Error(ErrorKind::argument, "`x` must be in the CPU's memory, or a CUDA GPU's.");
  Outline outline{given.place.kind == on_cpu ? "cpu" : "cuda:" + std::to_string(given.place.index),
                  type_of(given),
                  {given.shape, given.shape + given.rank},
                  1,
                  (flags & read_only_flag) != 0};
  for (const i64 extent : outline.shape) outline.length *= extent;

  const std::vector<i64> strides = row_major_strides(outline.shape);
  const auto address = reinterpret_cast<std::uintptr_t>(given.data) + given.byte_offset;
  bool is_plain = address % bytes_of(outline.type, 1) == 0;
  for (std::size_t axis = 0; axis < strides.size() && given.strides != nullptr; ++axis)
    is_plain = is_plain && (outline.shape[axis] == 1 || given.strides[axis] == strides[axis]);
  if (is_plain || outline.length == 0) return outline;
  throw Error(ErrorKind::argument, "`x` must be contiguous, row-major and aligned.",
              "Copy it first, as with `x$contiguous()` in PyTorch or `x$copy()` in NumPy.");
}

Array borrow(Device& device, Handle tensor) {
  const Outline outline = outline_of(tensor);
  const Tensor given = contents_of(tensor).first;
  void* data = static_cast<std::byte*>(given.data) + given.byte_offset;
  const auto allocation = std::make_shared<Allocation>(
      device, data, bytes_of(outline.type, outline.length), Memory::device);
  allocation->is_lent = true;
  allocation->give_back = [tensor] { drop(tensor); };
  return {device, outline.type, outline.length, Buffer(allocation)};
}

}  // namespace rcudaenv::dlpack
