// Puts the IR in order, as nested blocks of steps, for the emitters, printer and interpreter.
#pragma once

#include <map>

#include "compiler/ir/unit.h"

namespace rcudaenv::compiler {

struct Step {
  enum class Kind { term, invariant, call, loop, effect };

  Kind kind;
  Terms results{};  // one term, or all the results of a call or loop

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

  std::string function_name(int id) const {
    return "f" + std::to_string(std::distance(functions.begin(), functions.find(id)) + 1);
  }
};

// The schedule of the unit's kernel. A row function gets its invariants from the host, so each of
// those is one step, and its operands aren't scheduled. A thread's loads are left out if nothing
// uses them.
Schedule make_schedule(const Unit& unit);

// A schedule that computes everything that the effects need.
Schedule make_schedule(const std::vector<Effect>& effects);

// The work of one run, in multiply-adds. A loop of unknown length is taken to be short.
double cost_of(const Step& step, const Schedule& schedule);
double cost_of(const Block& block, const Schedule& schedule);

}  // namespace rcudaenv::compiler
