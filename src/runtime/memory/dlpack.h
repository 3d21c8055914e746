// Shares arrays with other libraries by DLPack (https://dmlc.github.io/dlpack). Shapes are
// row-major.
#pragma once

#include <string>
#include <vector>

#include "runtime/memory/array.h"
#include "runtime/memory/dlpack_abi.h"

namespace rcudaenv::dlpack {

// A DLManagedTensorVersioned, or else a DLManagedTensor.
struct Handle {
  void* address;
  bool is_versioned;
};

Place place_of(const Device& device);

// Returns a tensor that keeps the array's memory alive. Any thread may call its deleter, and the
// next release_returned() then frees it. `is_copy` tells the consumer that nothing else uses it.
void* lend(const Array& array, std::vector<i64> shape, bool is_versioned, bool is_copy);
void release_returned();

// Calls the tensor's deleter.
void drop(Handle tensor);

struct Outline {
  std::string device;
  ElementType type;
  std::vector<i64> shape;
  i64 length;
  bool is_read_only;
};

// Describes a tensor. Throws if an Array can't have its type or layout.
Outline outline_of(Handle tensor);

// The array calls the tensor's deleter when it is destroyed.
Array borrow(Device& device, Handle tensor);

}  // namespace rcudaenv::dlpack
