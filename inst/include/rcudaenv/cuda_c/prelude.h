// Comes before a user's CUDA C. It adds what nvcc would have taken from the C library.
#pragma once

#include <rcudaenv/cuda_c/types.h>
#include <rcudaenv/kernel/thread.h>

#ifdef __CUDACC__

extern "C" {
__device__ rcudaenv::Mailbox rcudaenv_mailbox;  // the host sets it
}

template <class Codes>
__global__ void rcudaenv_signature() {}

namespace rcudaenv {
RCUDAENV_INLINE Mailbox mailbox() { return rcudaenv_mailbox; }
RCUDAENV_INLINE void exit_thread() { asm volatile("exit;"); }
}  // namespace rcudaenv

#else
#include <rcudaenv/cuda_c/cpu.h>
#include <rcudaenv/cuda_c/cpu_math.h>
#endif

#define RCUDAENV_VECTORS(name, T)             \
  template <>                                 \
  struct TypeOf<name##2> : Repeated<T, 2> {}; \
  template <>                                 \
  struct TypeOf<name##3> : Repeated<T, 3> {}; \
  template <>                                 \
  struct TypeOf<name##4> : Repeated<T, 4> {}

namespace rcudaenv {
RCUDAENV_VECTORS(int, int);
RCUDAENV_VECTORS(uint, unsigned);
RCUDAENV_VECTORS(float, float);
RCUDAENV_VECTORS(double, double);
}  // namespace rcudaenv

#undef RCUDAENV_VECTORS

// CUDA's own printf() would bypass R's console.
template <class... Values>
RCUDAENV_INLINE int rcudaenv_printf(const char* format, Values... values) {
  rcudaenv::mail::print(rcudaenv::mailbox(), format, values...);
  return sizeof...(values);
}

// CUDA's own assert() would leave the GPU unusable until R restarts.
RCUDAENV_INLINE void rcudaenv_assert(bool holds, int line) {
  if (holds) return;
  rcudaenv::report_fault(rcudaenv::mailbox(), 0, rcudaenv::assertion_site, 0, line, 0);
  rcudaenv::exit_thread();
}

#undef assert
#define assert(condition) rcudaenv_assert(static_cast<bool>(condition), __LINE__)
#define printf rcudaenv_printf

using uint = unsigned;

namespace std {
using ::abs, ::fabs, ::floor, ::ceil, ::trunc, ::round, ::rint, ::fmod, ::fmin, ::fmax, ::fma;
using ::copysign, ::isnan, ::isinf, ::isfinite, ::min, ::max, ::rcudaenv_printf;
using ::erf, ::erfc, ::lgamma, ::tgamma;
using ::sin, ::cos, ::tan, ::asin, ::acos, ::atan, ::atan2, ::sinh, ::cosh, ::tanh;
using ::size_t, ::ptrdiff_t;
using ::sqrt, ::cbrt, ::hypot, ::pow, ::exp, ::exp2, ::expm1, ::log, ::log2, ::log10, ::log1p;
}  // namespace std

#ifndef NULL
#define NULL nullptr
#endif

#ifndef __CUDACC__
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#elif __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1204
#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#define NAN __builtin_bit_cast(float, 0x7fc00000)
#else  // not constant expressions
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#endif
#define HUGE_VALF INFINITY
#define HUGE_VAL static_cast<double>(INFINITY)

#define M_E 2.71828182845904523536
#define M_LN2 0.693147180559945309417
#define M_LN10 2.30258509299404568402
#define M_LOG2E 1.44269504088896340736
#define M_LOG10E 0.434294481903251827651
#define M_PI 3.14159265358979323846
#define M_PI_2 (M_PI / 2)
#define M_PI_4 (M_PI / 4)
#define M_1_PI 0.318309886183790671538
#define M_2_PI (2 * M_1_PI)
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 (M_SQRT2 / 2)

#define FLT_MIN 0x1p-126F
#define FLT_MAX 0x1.fffffep127F
#define FLT_EPSILON 0x1p-23F
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_EPSILON 0x1p-52

#define CHAR_BIT 8
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-SHRT_MAX - 1)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295U
#define LLONG_MAX 9223372036854775807LL
#define LLONG_MIN (-LLONG_MAX - 1)
#define ULLONG_MAX 18446744073709551615ULL
