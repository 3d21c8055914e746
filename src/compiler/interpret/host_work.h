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
// inputs, and applies the chain rule to the derivatives that the rows add up.
class HostWork {
 public:
  HostWork(const Unit& unit, Invariants invariants);

  // Writes the row function's invariants for one set of parameters.
  void pack(const double* parameters, double* out);

  // These turn `sums`, the derivatives in the inputs (see Slot), into those in the parameters.
  void gradient(const double* parameters, const double* sums, double* out);
  void gradient_and_hessian(const double* parameters, const double* sums, double* gradient,
                            double* hessian);

  // The gradient of one of the hoisted values.
  std::vector<double> gradient_of(int value, const double* parameters);

  // A copy that never looks for an interrupt, which only the main thread may do.
  HostWork for_another_thread() const;

 private:
  int parameters_;
  int hoisted_;
  bool has_jacobian_;
  bool polls_ = true;
  std::vector<double> inputs_;
  Invariants invariants_;

  // The parts of the unit's HoistedWork.
  Interpreter values_;
  Interpreter gradient_;
  Interpreter hessian_;
};

}  // namespace rcudaenv::compiler
