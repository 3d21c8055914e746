// The instruction sets that built-in kernels are compiled for.
#pragma once

#include <type_traits>

#include "build_config.h"

namespace rcudaenv {

enum class Target { baseline, avx2, avx512, cuda };

constexpr bool is_built(Target target) {
  return target == Target::baseline || (target == Target::avx2 && build::has_avx2) ||
         (target == Target::avx512 && build::has_avx512) ||
         (target == Target::cuda && build::has_cuda);
}

// Selects the overload that was compiled for a target.
template <Target Value>
using TargetTag = std::integral_constant<Target, Value>;

// Calls f(TargetTag<target>{}), without naming the overloads that this build lacks.
template <Target Candidate = Target::cuda, class F>
auto with_target(Target target, const F& f) {
  if constexpr (Candidate == Target::baseline) {
    return f(TargetTag<Candidate>{});
  } else {
    if constexpr (is_built(Candidate)) {
      if (target == Candidate) return f(TargetTag<Candidate>{});
    }
    return with_target<static_cast<Target>(static_cast<int>(Candidate) - 1)>(target, f);
  }
}

}  // namespace rcudaenv
