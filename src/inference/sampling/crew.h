// The threads that work on one chain. All of them follow the same path with the same scalars, and
// each has its own elements of every vector. A CPU's crew is one thread.
#pragma once

#include <rcudaenv/core/bits.h>

namespace rcudaenv::inference {

constexpr int largest_crew = 256;

template <int Count>
struct Totals {
  double at[Count];

  RCUDAENV_INLINE void add(const Totals& more) {
    RCUDAENV_UNROLL
    for (int k = 0; k < Count; ++k) at[k] += more.at[k];
  }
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

  // Likewise adds up the Totals that f(i) gives. Every member gets the same bits.
  template <int Count, class F>
  RCUDAENV_INLINE Totals<Count> sum(int count, const F& f) const {
    Totals<Count> totals{};
    each(count, [&](int i) { totals.add(f(i)); });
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
    for (int warp = 1; warp < size / 32; ++warp) totals.add(of_warps[warp]);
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
    RCUDAENV_EACH_LANE
    for (int i = 0; i < count; ++i) f(i);
  }

  template <int Count, class F>
  static RCUDAENV_INLINE Totals<Count> sum(int count, const F& f) {
    Totals<Count> totals{};
    constexpr int width = 8;
    const int whole = count / width * width;
    if (whole > 0) {
      double sums[Count][width] = {};
      for (int first = 0; first < whole; first += width) {
        RCUDAENV_EACH_LANE
        for (int lane = 0; lane < width; ++lane) add_to_lane(sums, lane, f, first + lane);
      }
      for (int k = 0; k < Count * width; ++k) totals.at[k / width] += sums[k / width][k % width];
    }
    for (int i = whole; i < count; ++i) totals.add(f(i));
    return totals;
  }

  static RCUDAENV_INLINE void sync() {}

 private:
  // g++ doesn't vectorise a loop that declares a struct in its own body.
  template <int Count, int Width, class F>
  static RCUDAENV_INLINE void add_to_lane(double (&sums)[Count][Width], int lane, const F& f,
                                          int i) {
    const Totals<Count> own = f(i);
    RCUDAENV_UNROLL
    for (int k = 0; k < Count; ++k) sums[k][lane] += own.at[k];
  }
};

#endif

}  // namespace rcudaenv::inference
