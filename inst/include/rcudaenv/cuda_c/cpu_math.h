// CUDA C's mathematics and intrinsics, for the host's compiler. prelude.h includes it.
#pragma once

// The C library's function and its twin for floats, with C++'s overloads. Integers are doubles.
#define RCUDAENV_OVERLOADS(name)                    \
  inline float name(float x) { return name##f(x); } \
  template <class T>                                \
  auto name(T x)->decltype(x % 1 + 0.0) {           \
    return name(static_cast<double>(x));            \
  }
#define RCUDAENV_UNARY(name)       \
  extern "C" double name(double);  \
  extern "C" float name##f(float); \
  RCUDAENV_OVERLOADS(name)
#define RCUDAENV_BINARY(name)                                    \
  extern "C" double name(double, double);                        \
  extern "C" float name##f(float, float);                        \
  inline float name(float x, float y) { return name##f(x, y); }  \
  template <class X, class Y>                                    \
  auto name(X x, Y y)->decltype(x * 1.0 * y) {                   \
    return name(static_cast<double>(x), static_cast<double>(y)); \
  }
// One that only CUDA has.
#define RCUDAENV_FORMULA(name, formula)                      \
  static inline double name(double x) { return formula; }    \
  static inline float name##f(float x) {                     \
    return static_cast<float>(name(static_cast<double>(x))); \
  }                                                          \
  RCUDAENV_OVERLOADS(name)

// clang-format off
RCUDAENV_UNARY(fabs) RCUDAENV_UNARY(floor) RCUDAENV_UNARY(ceil) RCUDAENV_UNARY(trunc)
RCUDAENV_UNARY(round) RCUDAENV_UNARY(rint) RCUDAENV_UNARY(nearbyint) RCUDAENV_UNARY(sqrt)
RCUDAENV_UNARY(cbrt) RCUDAENV_UNARY(exp) RCUDAENV_UNARY(exp2) RCUDAENV_UNARY(expm1)
RCUDAENV_UNARY(log) RCUDAENV_UNARY(log2) RCUDAENV_UNARY(log10) RCUDAENV_UNARY(log1p)
RCUDAENV_UNARY(logb) RCUDAENV_UNARY(sin) RCUDAENV_UNARY(cos) RCUDAENV_UNARY(tan)
RCUDAENV_UNARY(asin) RCUDAENV_UNARY(acos) RCUDAENV_UNARY(atan) RCUDAENV_UNARY(sinh)
RCUDAENV_UNARY(cosh) RCUDAENV_UNARY(tanh) RCUDAENV_UNARY(asinh) RCUDAENV_UNARY(acosh)
RCUDAENV_UNARY(atanh) RCUDAENV_UNARY(erf) RCUDAENV_UNARY(erfc) RCUDAENV_UNARY(lgamma)
RCUDAENV_UNARY(tgamma)
RCUDAENV_BINARY(pow) RCUDAENV_BINARY(atan2) RCUDAENV_BINARY(hypot) RCUDAENV_BINARY(fmod)
RCUDAENV_BINARY(remainder) RCUDAENV_BINARY(fmin) RCUDAENV_BINARY(fmax) RCUDAENV_BINARY(fdim)
RCUDAENV_BINARY(copysign) RCUDAENV_BINARY(nextafter)
    // clang-format on

    extern "C" {
  double fma(double, double, double);
  float fmaf(float, float, float);
  double ldexp(double, int);
  float ldexpf(float, int);
  double frexp(double, int*);
  float frexpf(float, int*);
  double modf(double, double*);
  float modff(float, float*);
  long lround(double);
  long lroundf(float);
  long lrint(double);
  long lrintf(float);
  long long llround(double);
  long long llroundf(float);
  long long llrint(double);
  long long llrintf(float);
  double nan(const char*);
  float nanf(const char*);
}

namespace rcudaenv::c_math {

constexpr double pi = 3.14159265358979323846;
constexpr double root_two = 1.41421356237309504880;

// sin(pi x), which is exact at whole numbers and halves.
inline double sine_of_turns(double x) {
  const double near = remainder(x, 2.0);
  return sin(pi * (fabs(near) > 0.5 ? copysign(1.0, near) - near : near));
}

// By Newton's method on log(erfc), which is concave, so that it converges from above.
inline double inverse_erfc(double p) {
  if (p > 1) return -inverse_erfc(2 - p);
  if (!(p > 0) || p == 1) return p == 0 ? infinity() : (p == 1 ? 0 : not_a_number());
  double x = fmin(sqrt(-log(p)), 27.0);
  for (int step = 0; step < 12; ++step) {
    x += log(erfc(x) / p) * (erfc(x) / exp(-x * x)) * (sqrt(pi) / 2);
  }
  return x;
}

inline double inverse_erf(double y) {
  if (!(fabs(y) < 0.5)) return copysign(inverse_erfc(1 - fabs(y)), y);
  double x = y;
  for (int step = 0; step < 6; ++step) x -= (erf(x) - y) * exp(x * x) * (sqrt(pi) / 2);
  return x;
}

}  // namespace rcudaenv::c_math

RCUDAENV_FORMULA(rsqrt, 1 / sqrt(x))
RCUDAENV_FORMULA(rcbrt, 1 / cbrt(x))
RCUDAENV_FORMULA(exp10, pow(10.0, x))
RCUDAENV_FORMULA(sinpi, rcudaenv::c_math::sine_of_turns(x))
RCUDAENV_FORMULA(cospi, sinpi(0.5 - fabs(remainder(x, 2.0))))
RCUDAENV_FORMULA(erfinv, rcudaenv::c_math::inverse_erf(x))
RCUDAENV_FORMULA(erfcinv, rcudaenv::c_math::inverse_erfc(x))
RCUDAENV_FORMULA(normcdf, erfc(-x / rcudaenv::c_math::root_two) / 2)
RCUDAENV_FORMULA(normcdfinv, -rcudaenv::c_math::root_two* erfcinv(2 * x))

#undef RCUDAENV_FORMULA
#undef RCUDAENV_BINARY
#undef RCUDAENV_UNARY
#undef RCUDAENV_OVERLOADS

#define RCUDAENV_PAIR(name, T, sine, cosine) \
  inline void name(T x, T* s, T* c) {        \
    *s = sine(x);                            \
    *c = cosine(x);                          \
  }
RCUDAENV_PAIR(sincos, double, sin, cos)
RCUDAENV_PAIR(sincosf, float, sinf, cosf)
RCUDAENV_PAIR(__sincosf, float, sinf, cosf)
RCUDAENV_PAIR(sincospi, double, sinpi, cospi)
RCUDAENV_PAIR(sincospif, float, sinpif, cospif)
#undef RCUDAENV_PAIR

#define RCUDAENV_EXTREMES(X, Y, T)                                                           \
  inline T min(X x, Y y) { return static_cast<T>(y) < static_cast<T>(x) || x != x ? y : x; } \
  inline T max(X x, Y y) { return static_cast<T>(x) < static_cast<T>(y) || x != x ? y : x; }
#define RCUDAENV_MIXED_EXTREMES(X, Y) \
  RCUDAENV_EXTREMES(X, X, X)          \
  RCUDAENV_EXTREMES(Y, Y, Y) RCUDAENV_EXTREMES(X, Y, Y) RCUDAENV_EXTREMES(Y, X, Y)
RCUDAENV_MIXED_EXTREMES(int, unsigned)
RCUDAENV_MIXED_EXTREMES(long, unsigned long)
RCUDAENV_MIXED_EXTREMES(long long, unsigned long long)
RCUDAENV_MIXED_EXTREMES(float, double)
#undef RCUDAENV_MIXED_EXTREMES
#undef RCUDAENV_EXTREMES

inline int abs(int x) { return x < 0 ? -x : x; }
inline long abs(long x) { return x < 0 ? -x : x; }
inline long long abs(long long x) { return x < 0 ? -x : x; }
inline long labs(long x) { return abs(x); }
inline long long llabs(long long x) { return abs(x); }
inline float abs(float x) { return fabsf(x); }
inline double abs(double x) { return fabs(x); }
inline bool isnan(double x) { return __builtin_isnan(x); }
inline bool isinf(double x) { return __builtin_isinf(x); }
inline bool isfinite(double x) { return __builtin_isfinite(x); }
inline bool signbit(double x) { return __builtin_signbit(x); }

// A GPU's quick forms are as exact here as the others.
inline float __expf(float x) { return expf(x); }
inline float __exp10f(float x) { return exp10f(x); }
inline float __logf(float x) { return logf(x); }
inline float __log2f(float x) { return log2f(x); }
inline float __log10f(float x) { return log10f(x); }
inline float __sinf(float x) { return sinf(x); }
inline float __cosf(float x) { return cosf(x); }
inline float __tanf(float x) { return tanf(x); }
inline float __powf(float x, float y) { return powf(x, y); }
inline float __fdividef(float x, float y) { return x / y; }
inline float fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }

#define RCUDAENV_ROUNDED(letter, name, T)                                  \
  inline T __##letter##add_rn(T x, T y) { return x + y; }                  \
  inline T __##letter##sub_rn(T x, T y) { return x - y; }                  \
  inline T __##letter##mul_rn(T x, T y) { return x * y; }                  \
  inline T __##letter##div_rn(T x, T y) { return x / y; }                  \
  inline T __##letter##rcp_rn(T x) { return 1 / x; }                       \
  inline T __##letter##sqrt_rn(T x) { return sqrt(x); }                    \
  inline T __int2##name##_rn(int x) { return static_cast<T>(x); }          \
  inline T __uint2##name##_rn(unsigned x) { return static_cast<T>(x); }    \
  inline int __##name##2int_rn(T x) { return static_cast<int>(rint(x)); }  \
  inline int __##name##2int_rz(T x) { return static_cast<int>(x); }        \
  inline int __##name##2int_rd(T x) { return static_cast<int>(floor(x)); } \
  inline int __##name##2int_ru(T x) { return static_cast<int>(ceil(x)); }
RCUDAENV_ROUNDED(f, float, float)
RCUDAENV_ROUNDED(d, double, double)
#undef RCUDAENV_ROUNDED

inline float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
inline double __fma_rn(double x, double y, double z) { return fma(x, y, z); }

inline int __float_as_int(float x) { return rcudaenv::bit_cast<int>(x); }
inline unsigned __float_as_uint(float x) { return rcudaenv::bit_cast<unsigned>(x); }
inline float __int_as_float(int x) { return rcudaenv::bit_cast<float>(x); }
inline float __uint_as_float(unsigned x) { return rcudaenv::bit_cast<float>(x); }
inline long long __double_as_longlong(double x) { return rcudaenv::bit_cast<long long>(x); }
inline double __longlong_as_double(long long x) { return rcudaenv::bit_cast<double>(x); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __mulhi(int x, int y) { return static_cast<int>(1LL * x * y >> 32); }
inline unsigned __umulhi(unsigned x, unsigned y) {
  return static_cast<unsigned>(1ULL * x * y >> 32);
}

inline int __mul24(int x, int y) {
  const auto low = [](int z) { return ((z & 0xffffff) ^ 0x800000) - 0x800000; };
  return static_cast<int>(1LL * low(x) * low(y));
}
inline unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }

inline double rhypot(double x, double y) { return 1 / hypot(x, y); }
inline float rhypotf(float x, float y) { return 1 / hypotf(x, y); }
inline double norm3d(double x, double y, double z) { return hypot(hypot(x, y), z); }
inline float norm3df(float x, float y, float z) { return static_cast<float>(norm3d(x, y, z)); }
inline double rnorm3d(double x, double y, double z) { return 1 / norm3d(x, y, z); }
inline float rnorm3df(float x, float y, float z) { return static_cast<float>(rnorm3d(x, y, z)); }

inline unsigned __brev(unsigned x) {
  unsigned reversed = 0;
  for (int bit = 0; bit < 32; ++bit) reversed = reversed << 1 | (x >> bit & 1);
  return reversed;
}
