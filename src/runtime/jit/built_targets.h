// The targets that this build has. It is apart from target.h so that configuring the package in
// another way recompiles few files.
#pragma once

#include "build_targets.h"
#include "runtime/jit/target.h"

namespace rcudaenv {

constexpr bool is_built(Target target) {
  return target == Target::baseline || (target == Target::avx2 && build::has_avx2) ||
         (target == Target::avx512 && build::has_avx512) ||
         (target == Target::cuda && build::has_cuda);
}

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
