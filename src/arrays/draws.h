// Fills an array with random numbers. Elements 2i and 2i + 1 come from the counter i, so they don't
// depend on the array's length or on how a device divides the work.
#pragma once

#include <rcudaenv/core/operand.h>
#include <rcudaenv/math/random.h>

namespace rcudaenv {

class Array;

struct Distribution {
  bool is_normal;  // or else uniform on (0, 1), before `location` and `scale`
  double location;
  double scale;
};

void draw(Distribution distribution, u64 key, Array& to);

struct DrawPair {
  Destination to;
  i64 length;
  u64 key;
  Distribution distribution;
  const u64* turn;  // in a graph, the counter's other half. Otherwise null, for 0

  RCUDAENV_INLINE void operator()(i64 i) const {
    const auto [is_normal, location, scale] = distribution;
    const u64 half = turn != nullptr ? *turn : 0;
    const Words bits = philox({{static_cast<unsigned>(i), static_cast<unsigned>(i >> 32),
                                static_cast<unsigned>(half), static_cast<unsigned>(half >> 32)}},
                              key);
    Pair draws{uniform(bits.at[0], bits.at[1]), uniform(bits.at[2], bits.at[3])};
    if (is_normal) draws = normals_from(draws.first, draws.second);
    to.put(2 * i, location + scale * draws.first);
    if (2 * i + 1 < length) to.put(2 * i + 1, location + scale * draws.second);
  }

 private:
  // With more bits, a float could round up to 1.
  RCUDAENV_INLINE double uniform(unsigned high, unsigned low) const {
    const bool is_coarse = to.type == ElementType::float32 && !distribution.is_normal;
    return is_coarse ? uniform_from<23>(high, low) : uniform_from(high, low);
  }
};

// Sets the counter that tells one replay's random numbers from another's, or adds 1 to it.
struct SetTurn {
  u64* turn;
  u64 value;
  bool advances;

  RCUDAENV_INLINE void operator()(i64 /*only*/) const { *turn = advances ? *turn + 1 : value; }
};

}  // namespace rcudaenv
