// The instruction sets that built-in kernels are compiled for.
#pragma once

#include <type_traits>

namespace rcudaenv {

enum class Target { baseline, avx2, avx512, cuda };

// Selects the overload that was compiled for a target.
template <Target Value>
using TargetTag = std::integral_constant<Target, Value>;

}  // namespace rcudaenv
