// Runs IR that reads no columns on the host: the work on parameters, which is too little to
// compile.
#pragma once

#include <stdexcept>

#include "compiler/schedule.h"

namespace rcudaenv::compiler {

// A `while` loop has run past its limit.
struct EndlessLoop : std::exception {
  static constexpr const char* message = "A loop has taken 10,000,000 steps without ending.";
};

class Interpreter {
 public:
  Interpreter(Graph& graph, const std::vector<Effect>& effects);

  // For the values of terms, in slots from 0.
  Interpreter(Graph& graph, const Terms& terms);

  // Adds each effect to its slot of `out`.
  void run(const double* inputs, const double* seeds, double* out);

  // For a copy that another thread runs, since only the main one may look for an interrupt.
  void stop_polling() { polls_ = false; }

 private:
  double& value(Term x) { return item(values_, x->id); }
  void run(const Block& block);
  double compute(Term x);
  void run_call(const Step& step);
  void run_loop(const Step& step);

  Graph* graph_;
  Schedule schedule_;
  std::vector<double> values_;  // by node
  std::size_t steps_ = 0;
  bool polls_ = true;

  const double* inputs_ = nullptr;
  const double* seeds_ = nullptr;
  double* out_ = nullptr;
};

// `x` as a number, if it depends on nothing, and otherwise as it is.
Term fold_fully(Term x);

}  // namespace rcudaenv::compiler
