// The second derivatives of a row's objective, as entries or summed with weights.
#pragma once

#include "compiler/autodiff/derivatives.h"
#include "compiler/ir/purpose.h"

namespace rcudaenv::compiler {

class Curvature {
 public:
  Curvature(Term objective, const Purpose& purpose);

  // As derivatives_of().
  std::vector<Derivative> derivatives(int order) const;

  // The objective, plus half the sum of its Hessian in the random effects times the PairTable, plus
  // its gradient in them times the inputs from `multipliers` on. inference/laplace.h shows that the
  // gradient of this is that of Laplace's approximation.
  Term laplace_lagrangian(int multipliers) const;

 private:
  // The objective is the sum of these. The second is the part of an interpreted program whose
  // random effects meet in arrays or recursions, and its Hessian is found a column at a time.
  Term by_entries_;
  Term by_columns_;
  bool is_exact_;
};

}  // namespace rcudaenv::compiler
