// The bootstrap's draws, counted by unit. A resample follows from the key and its number alone.
#pragma once

#include <rcudaenv/math/random.h>

#include "runtime/device/built_in_kernel.h"

namespace rcudaenv {

// Makes two draws. Integer atomics give the same counts in any order.
struct DrawUnits {
  int* counts;         // [resample][unit], from zeros
  const double* ends;  // [unit]: the observations up to its last. Null if each has one
  i64 units;
  i64 draws;  // in a resample
  i64 first_resample;
  u64 key;

  RCUDAENV_INLINE void operator()(i64 index) const {
    const i64 pairs = divide_up(draws, 2);
    const i64 resample = index / pairs;
    const i64 pair = index - resample * pairs;
    const Words words = philox({{static_cast<unsigned>(pair), static_cast<unsigned>(pair >> 32),
                                 static_cast<unsigned>(first_resample + resample), 0}},
                               key);
    count(resample, uniform_from(words.at[0], words.at[1]));
    if (2 * pair + 1 < draws) count(resample, uniform_from(words.at[2], words.at[3]));
  }

 private:
  RCUDAENV_INLINE i64 unit_of(i64 observation) const {
    if (ends == nullptr) return observation;
    i64 low = 0;
    for (i64 high = units - 1; low < high;) {
      const i64 middle = (low + high) / 2;
      if (ends[middle] > static_cast<double>(observation)) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }

  RCUDAENV_INLINE void count(i64 resample, double uniform) const {
    const auto observation = static_cast<i64>(uniform * static_cast<double>(draws));
    int* cell = counts + resample * units + unit_of(lesser(observation, draws - 1));
#ifdef __CUDACC__
    atomicAdd(cell, 1);
#else
    __atomic_fetch_add(cell, 1, __ATOMIC_RELAXED);
#endif
  }
};

}  // namespace rcudaenv
