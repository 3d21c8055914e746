// Floats for neighbouring rows of a tile: a CPU's vector register, or one wide load on a GPU.
#pragma once

#include <rcudaenv/core/block.h>
#include <rcudaenv/kernel/r_kernel.h>
#include <rcudaenv/learn/job.h>

namespace rcudaenv::learn {

// Calls f(task) for each task below `count`, spread over a block's threads.
template <class F>
RCUDAENV_INLINE void each_task(int count, const F& f) {
#ifdef __CUDACC__
  RCUDAENV_NO_UNROLL
  for (int task = threadIdx.x; task < count; task += blockDim.x) f(task);
#else
  for (int task = 0; task < count; ++task) f(task);
#endif
}

RCUDAENV_INLINE void sync_block() { ThreadBlock{}.sync(); }

#ifdef __CUDACC__

constexpr int lane_count = 4;

struct alignas(16) Lanes {
  float at[lane_count];

  RCUDAENV_INLINE float& operator[](int lane) { return at[lane]; }
  RCUDAENV_INLINE float operator[](int lane) const { return at[lane]; }
};

using Four = Lanes;
using Dot = float;

template <class F>
RCUDAENV_INLINE Lanes make_lanes(const F& f) {
  return {{f(0), f(1), f(2), f(3)}};
}

RCUDAENV_INLINE Lanes all_lanes(float x) { return {{x, x, x, x}}; }

RCUDAENV_INLINE Lanes add_product(Lanes x, float y, Lanes sum) {
  return make_lanes([&](int lane) { return fmaf(x[lane], y, sum[lane]); });
}

RCUDAENV_INLINE Dot add_dot(Lanes x, Lanes y, Dot sum) {
  return fmaf(x[3], y[3], fmaf(x[2], y[2], fmaf(x[1], y[1], fmaf(x[0], y[0], sum))));
}

RCUDAENV_INLINE float total_of(Dot sum) { return sum; }

// On both back ends, the result is within 3e-7 of tanh().
RCUDAENV_INLINE Lanes tanh_of(Lanes x) {
  return make_lanes([&](int lane) { return 1 - __fdividef(2, __expf(2 * x[lane]) + 1); });
}

RCUDAENV_INLINE Lanes tanh_adjoint(Lanes adjoint, Lanes y) {
  return make_lanes([&](int lane) { return adjoint[lane] * fmaf(-y[lane], y[lane], 1); });
}

#else

#if defined(__AVX512F__)
constexpr int lane_count = 16;
#elif defined(__AVX2__)
constexpr int lane_count = 8;
#else
constexpr int lane_count = 4;
#endif

// Clang lowers an alignment only where the attribute is on the name.
using Lanes [[gnu::aligned(4), gnu::may_alias]] =
    float __attribute__((vector_size(4 * lane_count)));
using LaneBits = int __attribute__((vector_size(4 * lane_count)));
using Four [[gnu::aligned(4), gnu::may_alias]] = float __attribute__((vector_size(16)));
using Dot = Lanes;
static_assert(alignof(Lanes) == 4 && alignof(Four) == 4);

RCUDAENV_INLINE Lanes all_lanes(float x) { return x - Lanes{}; }

RCUDAENV_INLINE Dot add_dot(Lanes x, Lanes y, Dot sum) {
#if defined(__AVX512F__) && !defined(__clang__)
  return __builtin_ia32_vfmaddps512_mask(x, y, sum, -1, 4);
#elif defined(__AVX2__) && defined(__FMA__) && !defined(__clang__)
  return __builtin_ia32_vfmaddps256(x, y, sum);
#else
  return x * y + sum;
#endif
}

RCUDAENV_INLINE Lanes add_product(Lanes x, float y, Lanes sum) {
  return add_dot(x, all_lanes(y), sum);
}

RCUDAENV_INLINE float total_of(Dot sum) {
  Four parts[lane_count / 4];
  __builtin_memcpy(parts, &sum, sizeof sum);
  Four all = parts[0];
  RCUDAENV_UNROLL
  for (int part = 1; part < lane_count / 4; ++part) all += parts[part];
  return (all[0] + all[2]) + (all[1] + all[3]);
}

// exp(2 x) is 2^k exp(rest), with Taylor's series for the second.
RCUDAENV_INLINE Lanes tanh_of(Lanes x) {
  constexpr float to_whole = 0x1.8p23F;
  x = x > 10 ? all_lanes(10) : (x < -10 ? all_lanes(-10) : x);
  const Lanes shifted = x * 2.88539008F + to_whole;
  const Lanes rest = add_product(shifted - to_whole, -0.693147181F, x + x);
  Lanes series = all_lanes(1.0F / 720);
  constexpr float terms[] = {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 1};
  RCUDAENV_UNROLL
  for (const float term : terms) series = add_dot(series, rest, all_lanes(term));
  const LaneBits power = (reinterpret_cast<LaneBits>(shifted) + 127) << 23;
  return 1 - 2 / (series * reinterpret_cast<Lanes>(power) + 1);
}

RCUDAENV_INLINE Lanes tanh_adjoint(Lanes adjoint, Lanes y) { return adjoint * (1 - y * y); }

#endif

// It returns a copy, since clang would take a reference to be aligned as a whole vector.
RCUDAENV_INLINE Lanes lanes_at(const float* tile, int unit, int group) {
  return *reinterpret_cast<const Lanes*>(tile + unit * tile_stride + group * lane_count);
}

RCUDAENV_INLINE void set_lanes(float* tile, int unit, int group, Lanes x) {
  *reinterpret_cast<Lanes*>(tile + unit * tile_stride + group * lane_count) = x;
}

RCUDAENV_INLINE Four four_at(const float* weights) {
  return *reinterpret_cast<const Four*>(weights);
}

}  // namespace rcudaenv::learn
