// The host's work before and after a row program's kernel. Each host thread needs its own copy.
#pragma once

#include "compiler/interpret/interpret.h"

namespace rcudaenv::compiler {

// Computes the numbers that a row function takes from the host: some terms, and then whole tables.
class Invariants {
 public:
  Invariants(const Ir& ir, const Terms& terms, std::vector<int> tables);

  void pack(const double* inputs, double* out);

  void stop_polling() { interpreter_.stop_polling(); }

 private:
  const Ir* ir_;
  std::size_t terms_;
  std::vector<int> tables_;
  Interpreter interpreter_;
};

// Runs a likelihood's hoisted work. It computes the hoisted values, which the rows take as further
// inputs, and their derivatives, for the chain rule.
class HostWork {
 public:
  HostWork(const Unit& unit, Invariants invariants);

  // Writes the row function's invariants for one set of parameters.
  void pack(const double* parameters, double* out);

  // Writes the coefficients of each predictor in turn, for the set that was last packed.
  void pack_coefficients(double* out) const;

  // Turns `sums`, the gradient in the inputs, into that in the parameters.
  void gradient(const double* parameters, const double* sums, double* out);

  // The same gradient, and all else that the unit's `hoisted.hessian` computes.
  const std::vector<double>& derivatives(const double* parameters, const double* sums);

  // The gradient of one of the hoisted values.
  std::vector<double> gradient_of(int value, const double* parameters);

  // A copy that never looks for an interrupt, which only the main thread may do.
  HostWork for_another_thread() const;

 private:
  const Unit* unit_;
  int parameters_;
  int hoisted_;
  std::vector<double> inputs_;
  std::vector<double> derivatives_;
  Invariants invariants_;

  // The parts of the unit's HoistedWork.
  Interpreter values_;
  Interpreter gradient_;
  Interpreter hessian_;
};

}  // namespace rcudaenv::compiler
