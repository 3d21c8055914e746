// The macros that let one source serve nvcc, NVRTC and the host compiler. NVRTC has no standard
// library, so no header under rcudaenv/ includes a standard header.
#pragma once

// Host code is compiled once for each instruction set. Forcing every function inline leaves the
// linker no out-of-line AVX-512 copy to hand to a caller on an older processor.
#ifdef __CUDACC__
#define RCUDAENV_INLINE __device__ __forceinline__
#define RCUDAENV_OUTLINE static __device__ __noinline__
#define RCUDAENV_KERNEL extern "C" __global__
#define RCUDAENV_LAMBDA
#define RCUDAENV_LIBM(name) ::name
#define RCUDAENV_NO_UNROLL _Pragma("unroll 1")
#define RCUDAENV_UNROLL_BY_2 _Pragma("unroll 2")
#define RCUDAENV_UNROLL_BY_4 _Pragma("unroll 4")
#define RCUDAENV_UNROLL_BY_8 _Pragma("unroll 8")
#define RCUDAENV_TABLE static __device__ const
#define RCUDAENV_EACH_LANE _Pragma("unroll")
#define RCUDAENV_UNROLL _Pragma("unroll")
#else
#define RCUDAENV_INLINE inline __attribute__((always_inline))
#define RCUDAENV_OUTLINE [[maybe_unused]] static __attribute__((noinline))
#define RCUDAENV_KERNEL extern "C" __attribute__((visibility("default")))
#define RCUDAENV_LIBM(name) __builtin_##name
#define RCUDAENV_NO_UNROLL
#define RCUDAENV_UNROLL_BY_2
#define RCUDAENV_UNROLL_BY_4
#define RCUDAENV_UNROLL_BY_8
#define RCUDAENV_LAMBDA __attribute__((always_inline))
#define RCUDAENV_TABLE static const
#define RCUDAENV_EACH_LANE _Pragma("omp simd")
#define RCUDAENV_UNROLL _Pragma("GCC unroll 16")
#endif

namespace rcudaenv {

using i64 = long long;
using u64 = unsigned long long;

#ifdef __CUDACC__
static constexpr bool on_gpu = true;
#else
static constexpr bool on_gpu = false;
#endif

template <class T>
RCUDAENV_INLINE T lesser(T x, T y) {
  return y < x ? y : x;
}

// x / y rounded up, for x >= 0 and y > 0.
RCUDAENV_INLINE constexpr i64 divide_up(i64 x, i64 y) { return (x + y - 1) / y; }

}  // namespace rcudaenv
