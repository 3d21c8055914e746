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

// The tensor keeps the memory until its deleter is called, from any thread, and then
// release_returned() is. `is_copy` tells the taker that nothing else uses it.
void* lend(const Array& array, std::vector<i64> shape, bool is_versioned, bool is_copy);
void release_returned();

// Calls its deleter.
void drop(Handle tensor);

struct Outline {
  std::string device;
  ElementType type;
  std::vector<i64> shape;
  i64 length;
  bool is_read_only;
};

// It throws unless an array can have that layout.
Outline outline_of(Handle tensor);

// The array calls the tensor's deleter in the end.
Array borrow(Device& device, Handle tensor);

}  // namespace rcudaenv::dlpack
