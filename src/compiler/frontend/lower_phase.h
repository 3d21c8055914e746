// The entry point for a phase, which is one of an environment's R functions. A phase is called for
// one agent, cell or environment, which is its *item*. It reads state that can't change during the
// call, and its result is stored afterwards.
#pragma once

#include "compiler/frontend/lower.h"

namespace rcudaenv::compiler {

// An array that each environment has.
struct PhaseField {
  std::string name;
  ElementType type;
  Object shape;  // without numbers
  int length;
  int own;                 // how many of its numbers belong to the item, or 0
  std::string setter;      // what may set it, such as "per_env()". Empty if nothing may change it
  std::vector<int> codes;  // of discrete actions: how many each component has
  bool is_finite;
};

struct PhaseArgument {
  enum class Source { constant, field, own_part, position, row, column };

  std::string tag;
  Source source;
  Object constant;  // or the shape of an own part
  int field;
};

enum class PhaseResult {
  changes,  // a list of new values and additions, by name
  action,   // the item's part of the field `target`
  row,      // numbers, of which every call gives equally many
};

struct PhaseRequest {
  std::string caller;  // such as "per_agent()"
  int rows, columns;   // of items
  std::vector<PhaseField> fields;
  std::vector<PhaseArgument> arguments;
  PhaseResult result;
  int target;
  ElementType row_type;
};

struct PhaseParameter {
  // `row` and `column` count from 0. An `add_at()` has a `position` in its field, and an `amount`.
  enum class Use { row, column, read, read_own, write, position, amount, result };

  Use use;
  int field = -1;
  bool is_partial = false;  // a write that some items may leave out
  bool is_in_place = true;  // a write that no other item can see, as none reads there
};

struct LoweredPhase {
  Diagnostics diagnostics;
  std::vector<PhaseParameter> parameters;
  Strings names;  // of a row's numbers, each of which may be empty
  std::vector<Kind> kinds;
};

LoweredPhase lower_phase(Unit& unit, const Closure& function, const PhaseRequest& request);

}  // namespace rcudaenv::compiler
