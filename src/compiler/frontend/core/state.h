// The state of a lowering, in its parts.
#pragma once

#include <optional>

#include "compiler/frontend/core/effects.h"
#include "compiler/frontend/core/value.h"
#include "compiler/frontend/diagnostics.h"
#include "compiler/ir/terms.h"
#include "compiler/ir/unit.h"

namespace rcudaenv::compiler {

using Variables = std::map<std::string, Value>;

// One call of an R function.
struct Frame {
  Frame* parent = nullptr;           // the frame that the function was written in
  const Closure* closure = nullptr;  // the outermost function around it, for its free variables
  const Expr* function = nullptr;
  Variables variables{};
  std::set<std::string> missing{};
  std::optional<Arguments> dots{};
};

// Where evaluation is. Whatever changes it restores it on the way out, except for `path`.
struct Location {
  // Code runs where both of these masks hold.
  Term context;  // where the current call, or step of a rolled loop, runs
  Term path;     // the branches taken within that

  const void* origin = nullptr;  // the innermost call that the user wrote
  std::vector<Frame*> calls{};
  int function_scope = 0;    // the scope of the IR's function that is being lowered, or 0
  bool is_outlined = false;  // whether that is one of the library's

  // In the generator of a long vector, the time at which that vector was made (Effects::now()).
  std::optional<int> deferred_from{};

  // The outermost call that is evaluating an argument or the right side of `<-`, and the array
  // that the left side names. They decide whether a helper may assign into an array (arrays.h).
  const Frame* consumer = nullptr;
  const KernelArray* receiver = nullptr;
};

// The end of a path: where it is taken, with its variables and value.
struct Exit {
  Term path;
  Variables variables;
  Value value;
};

using Exits = std::vector<Exit>;

// The paths that have jumped out of the current call or loop, and are yet to be joined.
struct Jumps {
  bool is_in_loop = false;
  Exits returns{};
  Exits breaks{};
  Exits nexts{};
  int paths_ended = 0;  // counts `stop()` too. While it stays the same, no path has been lost
};

// All that Lowering::speculate() undoes, beside the current Frame. It does so by copying, so a new
// member needs no more code.
struct State {
  Location at;
  Failure failure;
  Jumps jumps{};
  EffectLog effects{};
  std::size_t repeated_nodes = 0;  // made by inlining large functions again
};

// For its lifetime, lowering is in the body of a function or of a rolled loop. A body has paths and
// jumps of its own, and runs where the code around it does.
class Region {
 public:
  Region(State& state, bool is_loop) : at_(state.at), jumps_(state.jumps, {is_loop}) {
    state.at.context = state.at.context & state.at.path;
    state.at.path = state.at.path->ir->mask(true);
  }

 private:
  Restore<Location> at_;
  Restore<Jumps> jumps_;
};

}  // namespace rcudaenv::compiler
