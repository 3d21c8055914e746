// CUDA C's keywords, indices, barriers and atomics, for the host's compiler. prelude.h includes it.
#pragma once

// src/runtime/cpu/cuda_c_scanner.cpp finds these four, and takes them out again.
#define __global__ rcudaenv_global
#define __constant__ rcudaenv_variable
#define __device__ rcudaenv_variable
#define __shared__ rcudaenv_shared

#define __host__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __grid_constant__
#define __restrict__  // other threads write during a barrier
#define __align__(bytes) __attribute__((aligned(bytes)))

#define threadIdx (::rcudaenv::here().thread)
#define blockIdx (::rcudaenv::here().block)
#define blockDim (::rcudaenv::here().threads)
#define gridDim (::rcudaenv::here().blocks)

#define __syncthreads() static_cast<void>(::rcudaenv::count_at_barrier(__LINE__, false))
#define __syncthreads_count(x) ::rcudaenv::count_at_barrier(__LINE__, (x) != 0)
#define __syncthreads_or(x) static_cast<int>(__syncthreads_count(x) > 0)
#define __syncthreads_and(x) static_cast<int>(__syncthreads_count((x) == 0) == 0)

namespace rcudaenv {

RCUDAENV_INLINE Mailbox mailbox() { return current_thread->mailbox; }
RCUDAENV_INLINE void exit_thread() { current_thread->exit(*current_thread); }

RCUDAENV_INLINE int count_at_barrier(int line, bool votes) {
  const int count = meet(line, votes);
  if (count >= 0) return count;
  report_fault(mailbox(), 0, barrier_site, last_phase, line, 0);
  exit_thread();
  return 0;
}

// What an `extern __shared__` array is set to.
struct DynamicShared {
  template <class T>
  operator T*() const {
    return static_cast<T*>(current_thread->shared);
  }
};

template <auto Pointer>
static CSymbol symbol_of() {
  using Codes = typename CodesOf<decltype(Pointer)>::Type;
  if constexpr (Codes::symbol(nullptr).is_kernel) {
    return Codes::symbol(reinterpret_cast<const void*>(run_thread<Pointer>));
  } else {
    return Codes::symbol(const_cast<const void*>(static_cast<const volatile void*>(Pointer)));
  }
}

// A parameter that takes no part in deduction, so that atomicAdd(doubles, 1) works.
template <class T>
struct Same {
  using Type = T;
};

}  // namespace rcudaenv

using size_t = decltype(sizeof 0);
using ptrdiff_t = decltype(static_cast<char*>(nullptr) - static_cast<char*>(nullptr));

constexpr int warpSize = 32;

#define RCUDAENV_VECTORS(name, T)                                    \
  struct name##2 {                                                   \
    T x, y;                                                          \
  };                                                                 \
  struct name##4 {                                                   \
    T x, y, z, w;                                                    \
  };                                                                 \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }         \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

using uint3 = rcudaenv::Dim3;
struct int3 {
  int x, y, z;
};
struct float3 {
  float x, y, z;
};
struct double3 {
  double x, y, z;
};

RCUDAENV_VECTORS(int, int)
RCUDAENV_VECTORS(uint, unsigned)
RCUDAENV_VECTORS(float, float)
RCUDAENV_VECTORS(double, double)

#undef RCUDAENV_VECTORS

struct dim3 : uint3 {
  dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : uint3{x, y, z} {}
  dim3(uint3 other) : uint3(other) {}
};

// Each replaces the `old` value with `result`, and returns the old one.
#define RCUDAENV_ATOMIC(name, result)                                           \
  template <class T>                                                            \
  T name(T* at, typename rcudaenv::Same<T>::Type x) {                           \
    return rcudaenv::update_atomically(at, [=](T old) -> T { return result; }); \
  }                                                                             \
  template <class T>                                                            \
  T name##_block(T* at, typename rcudaenv::Same<T>::Type x) {                   \
    return name(at, x);                                                         \
  }                                                                             \
  template <class T>                                                            \
  T name##_system(T* at, typename rcudaenv::Same<T>::Type x) {                  \
    return name(at, x);                                                         \
  }

RCUDAENV_ATOMIC(atomicAdd, old + x)
RCUDAENV_ATOMIC(atomicSub, old - x)
RCUDAENV_ATOMIC(atomicExch, x)
RCUDAENV_ATOMIC(atomicMin, x < old ? x : old)
RCUDAENV_ATOMIC(atomicMax, x > old ? x : old)
RCUDAENV_ATOMIC(atomicAnd, (old & x))
RCUDAENV_ATOMIC(atomicOr, old | x)
RCUDAENV_ATOMIC(atomicXor, old ^ x)
RCUDAENV_ATOMIC(atomicInc, old >= x ? 0 : old + 1)
RCUDAENV_ATOMIC(atomicDec, old == 0 || old > x ? x : old - 1)

#undef RCUDAENV_ATOMIC

template <class T>
T atomicCAS(T* at, typename rcudaenv::Same<T>::Type expected, typename rcudaenv::Same<T>::Type x) {
  return rcudaenv::update_atomically(at, [=](T old) { return old == expected ? x : old; });
}

inline void __threadfence() { rcudaenv::mail::fence(); }
inline void __threadfence_block() { rcudaenv::mail::fence(); }
inline void __threadfence_system() { rcudaenv::mail::fence(); }

template <class T>
T __ldg(const T* at) {
  return *at;
}

extern "C" void* memcpy(void* to, const void* from, size_t bytes);
extern "C" void* memset(void* to, int byte, size_t bytes);
