// The threads that work on one chain. All of them follow the same path with the same scalars, and
// each has its own elements of every vector. A CPU's crew is one thread.
#pragma once

#include <rcudaenv/core/bits.h>

namespace rcudaenv::inference {

constexpr int largest_crew = 256;

template <int Count>
struct Totals {
  double at[Count];
};

#ifdef __CUDACC__

// Its size is a power of two. One that is larger than a warp is a whole block.
struct Crew {
  int size;

  RCUDAENV_INLINE int member() const { return static_cast<int>(threadIdx.x) & (size - 1); }

  // Calls f(i) for this thread's share of the positions below `count`.
  template <class F>
  RCUDAENV_INLINE void each(int count, const F& f) const {
    RCUDAENV_UNROLL_BY_2
    for (int i = member(); i < count; i += size) f(i);
  }

  // Calls f(i, totals) likewise, and gives every member the same bits of the sums.
  template <int Count, class F>
  RCUDAENV_INLINE Totals<Count> sum(int count, const F& f) const {
    Totals<Count> totals{};
    each(count, [&](int i) { f(i, totals.at); });
    RCUDAENV_NO_UNROLL
    for (int distance = lesser(size, 32) / 2; distance > 0; distance /= 2) {
      RCUDAENV_UNROLL
      for (double& x : totals.at) x += __shfl_xor_sync(lanes(), x, distance);
    }
    if (size <= 32) return totals;

    __shared__ Totals<Count> of_warps[largest_crew / 32];
    __syncthreads();
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = totals;
    __syncthreads();
    totals = of_warps[0];
    for (int warp = 1; warp < size / 32; ++warp) {
      RCUDAENV_UNROLL
      for (int k = 0; k < Count; ++k) totals.at[k] += of_warps[warp].at[k];
    }
    return totals;
  }

  // Before a member reads what another has written, or overwrites what another has read.
  RCUDAENV_INLINE void sync() const { size <= 32 ? __syncwarp(lanes()) : __syncthreads(); }

 private:
  RCUDAENV_INLINE unsigned lanes() const {
    return size >= 32 ? ~0U : ((1U << size) - 1) << (threadIdx.x % 32 - member());
  }
};

#else

struct Crew {
  static RCUDAENV_INLINE int member() { return 0; }

  template <class F>
  static RCUDAENV_INLINE void each(int count, const F& f) {
    for (int i = 0; i < count; ++i) f(i);
  }

  template <int Count, class F>
  static RCUDAENV_INLINE Totals<Count> sum(int count, const F& f) {
    Totals<Count> totals{};
    for (int i = 0; i < count; ++i) f(i, totals.at);
    return totals;
  }

  static RCUDAENV_INLINE void sync() {}
};

#endif

}  // namespace rcudaenv::inference
