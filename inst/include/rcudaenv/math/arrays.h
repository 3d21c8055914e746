// The local arrays of generated code. Each element is a Real, so each lane has an array of its own.
// A write changes only the lanes of its mask.
#pragma once

#include <rcudaenv/math/operations.h>

namespace rcudaenv {

struct Zeros {
  RCUDAENV_INLINE Real operator[](int /*at*/) const { return real(0); }
};

RCUDAENV_INLINE Real element(const Real* array, int at) { return array[at]; }
RCUDAENV_INLINE Real element(const Real* array, Real at) {
  return from_lanes([&](int lane) RCUDAENV_LAMBDA {
    return lane_of(array[static_cast<int>(lane_of(at, lane))], lane);
  });
}

RCUDAENV_INLINE void set_element(Real* array, int at, Real value) { array[at] = value; }
RCUDAENV_INLINE void set_element(Real* array, int at, Real value, Mask where) {
  array[at] = select(where, value, array[at]);
}

RCUDAENV_INLINE void set_element(Real* array, Real at, Real value, Mask where = mask(true)) {
  for (int lane = 0; lane < lanes; ++lane) {
    if (lane_of(where, lane))
      reinterpret_cast<double*>(array + static_cast<int>(lane_of(at, lane)))[lane] =
          lane_of(value, lane);
  }
}

template <class Index, class... Where>
RCUDAENV_INLINE void add_element(Real* array, Index at, Real value, Where... where) {
  set_element(array, at, element(array, at) + value, where...);
}

template <class From, class... Where>
RCUDAENV_INLINE void copy_array(Real* to, From from, int length, Where... where) {
  RCUDAENV_UNROLL_BY_4
  for (int i = 0; i < length; ++i) set_element(to, i, from[i], where...);
}

template <class... Where>
RCUDAENV_INLINE void add_array(Real* to, const Real* from, int length, Where... where) {
  RCUDAENV_UNROLL_BY_4
  for (int i = 0; i < length; ++i) add_element(to, i, from[i], where...);
}

// Where a loop that runs backwards starts: the greatest count among the lanes that run it.
RCUDAENV_INLINE int most_steps(Real count, Mask where = mask(true)) {
  double most = 0;
  for (int lane = 0; lane < lanes; ++lane) {
    if (lane_of(where, lane) && lane_of(count, lane) > most) most = lane_of(count, lane);
  }
  return static_cast<int>(most);
}

}  // namespace rcudaenv
