// How far to unroll.
#pragma once

#include <climits>
#include <cstddef>
#include <exception>
#include <utility>

#include "compiler/ir/compile_error.h"

namespace rcudaenv::compiler {

// Short vectors are unrolled, unless that makes a large kernel and loops make a much smaller one.
// `build(short_vector)` returns a pointer to a program, and `size(program)` counts its steps.
template <class Build, class Size>
auto best_unrolled(const Build& build, const Size& size) {
  constexpr std::size_t quickly_compiled_steps = 4000;
  decltype(build(0)) best;
  std::exception_ptr too_large;
  int longest_unrolled = INT_MAX;
  for (const int short_vector : {32, 8, 2}) {
    if (short_vector >= longest_unrolled) continue;  // it would fail in the same way
    try {
      auto program = build(short_vector);
      if (best && size(*program) > size(*best)) break;
      if (!best || 2 * size(*program) < size(*best)) best = std::move(program);
      if (size(*best) <= quickly_compiled_steps) break;
    } catch (const TooLarge& error) {
      if (!too_large) too_large = std::current_exception();
      if (best) break;
      longest_unrolled = error.longest_unrolled;
    } catch (const CompileError&) {
      if (!best && !too_large) throw;
    }
  }
  if (!best) std::rethrow_exception(too_large);
  return best;
}

}  // namespace rcudaenv::compiler
