// Shares arrays with other libraries by DLPack (https://dmlc.github.io/dlpack). Shapes are
// row-major. Tensors travel as untyped addresses.
#pragma once

#include <string>
#include <vector>

#include "runtime/array.h"

namespace rcudaenv::dlpack {

struct Place {
  int kind;  // 1 for the CPU, and 2 for CUDA
  int index;
};

Place place_of(const Device& device);

// A DLManagedTensorVersioned, or else a DLManagedTensor. It keeps the memory until its deleter is
// called, from any thread, and then release_returned() is.
void* lend(const Array& array, std::vector<i64> shape, bool is_versioned);
void release_returned();

// Calls the deleter of what lend() gave.
void drop(void* tensor, bool is_versioned);

// Of a DLManagedTensor. It throws unless an array can have that layout.
struct Outline {
  std::string device;
  ElementType type;
  std::vector<i64> shape;
  i64 length;
};

Outline outline_of(const void* tensor);

// The array calls the tensor's deleter in the end.
Array borrow(Device& device, void* tensor);

}  // namespace rcudaenv::dlpack
