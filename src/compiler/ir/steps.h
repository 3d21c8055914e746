// A schedule: the IR in order, as nested blocks of steps, for the emitters, printer and
// interpreter.
#pragma once

#include <map>
#include <numeric>

#include "compiler/ir/unit.h"

namespace rcudaenv::compiler {

// A write to the buffer `to`, in the lanes that are running.
struct Move {
  enum class Kind {
    copy,        // all of `from`, where `mask` holds if there is one
    add,         // all of `from`
    store,       // `value` at `place`
    accumulate,  // adds `value` at `place`
  };

  static constexpr int zeros = -1;  // as `from`

  Kind kind{};
  int to = 0;
  int from = zeros;
  int length = 0;
  Term mask{};
  Term place{};
  Term value{};
};

struct Step {
  enum class Kind { term, invariant, call, loop, branch, move, effect };

  Kind kind;
  Terms results{};  // one term, all the results of a call or loop, or those that leave a branch

  const Scope* loop = nullptr;
  Terms variables{};  // those that the loop needs to carry
  std::vector<Step> body{};
  bool has_effects = false;
  bool builds_arrays = false;  // the loop writes to buffers that outlive its steps

  Effect effect{};

  // The mask of a branch, or of a loop among a kernel's statements. A branch may be skipped if that
  // is false in all lanes, or with `is_else` if it is true in all.
  Term guard{};
  bool is_else = false;

  Terms arguments{};           // those of a call that its function uses
  std::vector<int> buffers{};  // of the arrays that an element or a call reads, and then gives
  Move move{};
};

using Block = std::vector<Step>;

// The buffers of a block and those within it. A function's first ones belong to its caller: they
// hold its arguments that are arrays, and then its result if that is one.
struct Buffers {
  std::vector<int> lengths;
  int borrowed = 0;

  std::vector<int> borrowed_ones() const {
    std::vector<int> ones(static_cast<std::size_t>(borrowed));
    std::iota(ones.begin(), ones.end(), 0);
    return ones;
  }
};

struct Function {
  Terms arguments;  // those that are used
  Terms results;    // likewise
  Block body;
  Buffers buffers;
};

struct Schedule {
  Block main;
  Buffers buffers;
  std::map<int, Function> functions;  // by scope
  std::size_t size = 0;               // in steps

  std::string function_name(int id) const {
    return "f" + std::to_string(std::distance(functions.begin(), functions.find(id)) + 1);
  }
};

// The terms that a step reads, with those that its body reads, once for each use.
Terms reads_of(const Step& step);

// What a loop reads at the end of each step: its next values, and the terms that it adds up.
Terms ends_of(const Step& loop);

// Whether a step only computes values, so that it may be moved or skipped.
bool is_pure(const Step& step);

// The work of one run, in multiply-adds. A loop of unknown length is taken to be short.
double cost_of(const Step& step, const Schedule& schedule);
double cost_of(const Block& block, const Schedule& schedule);

}  // namespace rcudaenv::compiler
