#include "runtime/memory/convert.h"

#include <rcudaenv/core/operand.h>

#include <atomic>
#include <cmath>

#include "runtime/platform/parallel.h"

namespace rcudaenv {
namespace {

// The type is a constant, which keeps the choice of it out of the loop.
template <ElementType type>
i64 convert_to(Column from, i64 count, void* to) {
  std::atomic<i64> out_of_range{0};
  parallel_for(count, i64{1} << 16, [&](i64 begin, i64 end) {
    i64 lost = 0;
    for (i64 i = begin; i < end; ++i) {
      const double x = from[i];
      const bool became_na = Destination{to, type}.put(i, x);
      const bool became_infinite =
          type == ElementType::float32 && std::isinf(static_cast<float>(x)) && is_finite(x);
      lost += became_na || became_infinite ? 1 : 0;
    }
    out_of_range += lost;
  });
  return out_of_range;
}

}  // namespace

i64 convert(Column from, i64 count, void* to, ElementType to_type) {
  if (to_type == ElementType::float64) return convert_to<ElementType::float64>(from, count, to);
  if (to_type == ElementType::float32) return convert_to<ElementType::float32>(from, count, to);
  if (to_type == ElementType::int32) return convert_to<ElementType::int32>(from, count, to);
  return convert_to<ElementType::logical>(from, count, to);
}

}  // namespace rcudaenv
