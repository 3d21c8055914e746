// The part of a likelihood that depends on the parameters alone. The host computes it once an
// evaluation, as more inputs for the rows, and takes the rows' derivatives back through it.
#pragma once

#include <optional>

#include "compiler/interpret/interpret.h"

namespace rcudaenv {

class StagedWork {
 public:
  // `order` is that of the derivatives that will be asked for.
  StagedWork(compiler::Ir& ir, const compiler::Terms& values, int parameters, int order);

  int inputs() const { return parameters_ + staged_; }

  // Fills in the inputs that follow the parameters.
  void complete(double* inputs);

  // From derivatives in the inputs, laid out as by derivative_sums(), to those in the parameters.
  void gradient(const double* parameters, const double* sums, double* out);
  void both(const double* parameters, const double* sums, double* gradient, double* hessian);

  // The slopes of one of the staged values in the parameters.
  std::vector<double> slopes_of(int value, const double* parameters);

  void stop_polling();  // as an Interpreter does

 private:
  int parameters_;
  int staged_;
  bool polls_ = true;
  compiler::Interpreter values_;

  // Of the sum of the values, each times its seed. The second also gives each value's slopes, if
  // the values are few.
  std::optional<compiler::Interpreter> first_derivatives_;
  std::optional<compiler::Interpreter> both_derivatives_;
};

}  // namespace rcudaenv
