// Runs IR on the host, where there is too little work to be worth compiling. It reads no columns.
#pragma once

#include <rcudaenv/reduce/pair_table.h>

#include <array>
#include <memory>

#include "compiler/ir/schedule.h"

namespace rcudaenv::compiler {

// A `while` loop has run past its limit.
struct EndlessLoop : std::exception {
  static constexpr const char* message = "A loop has taken 10,000,000 steps without ending.";
};

class Interpreter {
 public:
  Interpreter(const Ir& ir, const std::vector<Effect>& effects);

  // Adds each effect's value to its slot of `out`, whatever its sink.
  void run(const double* inputs, const double* seeds, double* out);

  PairTable pairs{};  // in the host's memory

  // For a copy that another thread runs, since only the main one may look for an interrupt.
  void stop_polling() { polls_ = false; }

 private:
  // A step, with all that arithmetic needs in one place, which makes it three times as fast.
  struct Instruction {
    double (*evaluate)(const double* args);  // null unless it is arithmetic
    int result;
    std::array<int, 3> args;
    const Step* step;
    int body;     // of a loop, branch or call, in `blocks_`
    int buffers;  // where those of its function start, in `buffers_`
  };

  double& value(Term x) { return item(values_, x->id); }
  int add_buffers(const Buffers& buffers);
  int translate(const Block& block, int buffers);
  void run_block(int block);
  void run_step(const Instruction& instruction);
  void run_move(const Move& move, int buffers);
  double read(Term x);
  void run_call(const Instruction& instruction);
  void run_routine(const Instruction& instruction);
  void run_loop(const Step& step, int body);

  const Ir* ir_;
  std::shared_ptr<const Schedule> schedule_;
  std::vector<std::vector<Instruction>> blocks_;  // the main one is last
  std::vector<double> values_;                    // by node
  std::vector<std::vector<double>> buffers_;
  std::map<int, std::pair<int, int>> functions_;  // by scope: its block, and its first buffer
  std::size_t steps_ = 0;
  bool polls_ = true;

  const double* inputs_ = nullptr;
  const double* seeds_ = nullptr;
  double* out_ = nullptr;
};

// Evaluates a term that depends on no input, loops and calls included. Any other is returned as it
// is.
Term fold_fully(Term x);

// The elements of an array that depends on no input.
Terms fold_elements(Term array);

}  // namespace rcudaenv::compiler
