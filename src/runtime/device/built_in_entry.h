// Defines the entry points of built-in kernels. Only a *_kernels.cpp includes this. It is compiled
// once for each target, which RCUDAENV_TARGET names.
#pragma once

#include "runtime/device/built_in_kernel.h"

namespace rcudaenv {

// Static, because each target has its own copy.
#ifdef __CUDACC__
template <class Body>
static __global__ void __launch_bounds__(Body::max_threads, Body::blocks_per_multiprocessor)
    run_block(const __grid_constant__ Body body, Slice slice) {
  body(ThreadBlock{slice.first_block + blockIdx.x, slice.threads});
}
#else
template <class Body>
static void run_block(const void* const* arguments, i64 block) {
  // The compiler knows that no store can change a local copy, so it can keep this in registers.
  const Body body = *static_cast<const Body*>(arguments[0]);
  const auto& slice = *static_cast<const Slice*>(arguments[1]);
  body(ThreadBlock{slice.first_block + block, slice.threads});
}
#endif

template <class Body, Target Value>
Kernel built_in(TargetTag<Value> /*target*/) {
  return {reinterpret_cast<const void*>(run_block<Body>)};
}

}  // namespace rcudaenv

#define RCUDAENV_BUILT_IN(...) \
  template Kernel built_in<__VA_ARGS__>(TargetTag<Target::RCUDAENV_TARGET>)
