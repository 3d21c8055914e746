// Chooses how far to unroll, by compiling a program more than once.
#pragma once

#include <exception>

#include "compiler/ir/compile_error.h"
#include "compiler/ir/ir.h"
#include "compiler/ir/purpose.h"

namespace rcudaenv::compiler {

struct Attempt {
  int short_vector;
  bool is_hurried;

  // The hurry lasts while the result lives.
  Restore<bool> start(Ir& ir) const {
    ir.short_vector = short_vector;
    return {ir.is_hurried, is_hurried};
  }
};

// Short vectors are unrolled, unless that makes a large kernel and loops make a much smaller one.
// `build(attempt)` returns a program, as a pointer or an optional, and `size(program)` counts its
// steps. Unrolling too much can take seconds to fail, so each attempt is given a little time at
// first.
template <class Build, class Size>
auto best_unrolled(const Build& build, const Size& size, bool is_hurried = true)
    -> decltype(build(Attempt{})) {
  constexpr std::size_t quickly_compiled_steps = 4000;
  decltype(build(Attempt{})) best;
  std::exception_ptr too_large;
  bool needs_time = false;
  int longest_unrolled = INT_MAX;
  for (const int short_vector : {most_unrolled, 8, 2}) {
    if (short_vector >= longest_unrolled) continue;  // it would fail in the same way
    try {
      auto program = build(Attempt{short_vector, is_hurried});
      if (best && size(*program) > size(*best)) break;
      if (!best || 2 * size(*program) < size(*best)) best = std::move(program);
      if (size(*best) <= quickly_compiled_steps) break;
    } catch (const TooLarge& error) {
      if (best) break;
      needs_time = dynamic_cast<const OutOfTime*>(&error) != nullptr;
      if (!too_large && !needs_time) too_large = std::current_exception();
      longest_unrolled = error.longest_unrolled;
    } catch (const CompileError&) {
      if (!best && !too_large && !needs_time) throw;
    }
  }
  if (best) return best;
  if (needs_time) return best_unrolled(build, size, false);
  std::rethrow_exception(too_large);
}

}  // namespace rcudaenv::compiler
