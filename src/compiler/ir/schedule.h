// Puts the IR in order, as nested blocks of steps, for the emitter and the interpreter.
#pragma once

#include <map>

#include "compiler/ir/statements.h"

namespace rcudaenv::compiler {

// Where a kernel sends a value. The interpreter has one array for all of them.
enum class Sink {
  output,       // one of the skeleton's, by a constant slot
  accumulator,  // a sum whose slot is the same in every lane
  factor,       // an element of the next outer product's factors: those across, and then those down
  outer,        // that product, to the accumulators from this slot on. It has no value
  scatter,      // a sum with any slot
  store,        // the row's own result
};

// Adds `value` to a slot, once for each step of the nested `loops`.
struct Effect {
  Sink sink;
  std::vector<const Scope*> loops;
  Term slot;
  Term value;
  int across = 0;  // the size of an outer product
  int down = 0;
};

struct Step {
  enum class Kind { term, given, call, loop, effect };

  Kind kind;
  Terms terms{};  // the one to compute, or the results of a call or loop

  const Scope* loop = nullptr;
  Terms variables{};  // those that the loop needs to carry
  std::vector<Step> body{};
  bool has_effects = false;

  Effect effect{};
  Term guard{};  // the mask of a loop among a kernel's statements
};

using Block = std::vector<Step>;

struct Function {
  Terms results;  // those that are used
  Block body;
};

struct Schedule {
  Block main;
  std::map<int, Function> functions;  // by scope
  std::size_t size = 0;               // in steps
};

// Terms for which `is_given` holds come from elsewhere, and are not looked into.
Schedule make_schedule(const std::vector<Effect>& effects,
                       const std::function<bool(Term)>& is_given);

// Leaves out the loads that nothing uses.
Schedule make_schedule(const Statements& statements);

// The work of one run, in multiply-adds. A loop of unknown length is taken to be short.
double cost_of(const Step& step, const Schedule& schedule);
double cost_of(const Block& block, const Schedule& schedule);

}  // namespace rcudaenv::compiler
