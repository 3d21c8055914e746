// The layouts and numbers that DLPack fixes. CI compares them with its own dlpack.h.
#pragma once

#include <rcudaenv/core/config.h>

#include <cstdint>

namespace rcudaenv::dlpack {

constexpr std::uint32_t major_version = 1;
constexpr int on_cpu = 1;
constexpr int on_cuda = 2;
constexpr std::uint8_t integer_code = 0;
constexpr std::uint8_t float_code = 2;
constexpr u64 read_only_flag = 1;
constexpr u64 copied_flag = 2;

struct Place {
  int kind;
  int index;
};

struct Tensor {
  void* data;
  Place place;
  int rank;
  std::uint8_t code, bits;
  std::uint16_t lanes;
  i64* shape;
  i64* strides;  // in elements, or null if it is row-major
  u64 byte_offset;
};

struct Managed {
  Tensor tensor;
  void* context;
  void (*deleter)(Managed*);
};

// With another major version, only the fields before `flags` can be read.
struct Versioned {
  std::uint32_t major, minor;
  void* context;
  void (*deleter)(Versioned*);
  u64 flags;
  Tensor tensor;
};

}  // namespace rcudaenv::dlpack
