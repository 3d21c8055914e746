// A block of threads, for kernels that are written once for both back ends.
//
// Such a kernel is a struct of its arguments, whose operator()(ThreadBlock) is a series of sections
// with sync() between them. A GPU runs a section in all threads at once, and a CPU as a loop over
// them.
#pragma once

#include <rcudaenv/core/config.h>

#ifdef __CUDACC__
#define RCUDAENV_SHARED __shared__
#else
#define RCUDAENV_SHARED
#endif

namespace rcudaenv {

struct ThreadBlock {
  i64 index;
  int threads;

  template <class Section>
  RCUDAENV_INLINE void each(const Section& section) const {
#ifdef __CUDACC__
    section(static_cast<int>(threadIdx.x));
#else
    for (int thread = 0; thread < threads; ++thread) section(thread);
#endif
  }

  RCUDAENV_INLINE void sync() const {
#ifdef __CUDACC__
    __syncthreads();
#endif
  }

  // A barrier, which returns whether `is_so` is true in any thread.
  RCUDAENV_INLINE bool any(bool is_so) const {
#ifdef __CUDACC__
    return __syncthreads_or(is_so) != 0;
#else
    return is_so;
#endif
  }
};

// A kernel inherits these constants, and may declare its own values for them.
struct BlockDefaults {
  static constexpr int max_threads = 256;
  static constexpr int blocks_per_multiprocessor = 1;  // more would limit a thread's registers
};

// A value that each thread keeps from one section to the next.
template <class T>
struct Registers {
  T values[on_gpu ? 1 : BlockDefaults::max_threads];

  RCUDAENV_INLINE T& operator[](int thread) { return values[on_gpu ? 0 : thread]; }
};

// The corner of a block's square of a matrix. The grid is numbered column by column, since CUDA
// allows only 65,535 blocks along a second axis.
struct Corner {
  i64 top;
  i64 left;
};

RCUDAENV_INLINE Corner corner_of(ThreadBlock block, i64 rows, int side) {
  const i64 blocks_down = divide_up(rows, side);
  return {block.index % blocks_down * side, block.index / blocks_down * side};
}

}  // namespace rcudaenv
