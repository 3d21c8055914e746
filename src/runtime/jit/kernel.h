// A compiled kernel, the shape of a launch, and its arguments.
#pragma once

#include <rcudaenv/core/place.h>

#include <cstddef>

namespace rcudaenv {

class Module;

// A CPU kernel runs one whole block at each call.
using CpuKernel = void (*)(const void* const* arguments, i64 block);

// A CpuKernel, or what cudaLaunchKernel() takes.
struct Kernel {
  const void* entry;
  const Module* module = nullptr;  // null if it is built in
  bool from_driver = false;        // `entry` is a CUfunction: see cuda/gpu_code.h
  bool runs_one_thread = false;    // `entry` is a ThreadKernel
};

struct Grid {
  Dim3 blocks;
  Dim3 threads;
  unsigned shared_bytes = 0;
  bool is_cooperative = false;  // all blocks run at once, so they may wait for each other
};

inline i64 volume(Dim3 size) { return i64{size.x} * size.y * size.z; }

// A grid of one dimension.
struct LaunchShape {
  i64 blocks;
  int threads;

  Grid grid() const {
    return {{static_cast<unsigned>(blocks), 1, 1}, {static_cast<unsigned>(threads), 1, 1}};
  }
};

// The address of each of a kernel's arguments. A graph copies them, and so needs their sizes too.
struct KernelArguments {
  const void* const* values;
  const std::size_t* sizes = nullptr;
  std::size_t count = 0;
};

}  // namespace rcudaenv
