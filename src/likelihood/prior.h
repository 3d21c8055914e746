// A prior, as models for its parts (compiler/passes/long_sums.h).
#pragma once

#include "likelihood/model.h"

namespace rcudaenv {

class Prior : NonCopyable {
 public:
  // The signature has no columns. Refuses a function that can't be compiled.
  Prior(compiler::Signature signature, Device& device, std::size_t working_bytes);

  // The prior is their sum.
  std::vector<Model*> terms() const;

  // The same for gradients alone. These hoist what their rows share, which would fill a Hessian.
  std::vector<Model*> gradient_terms();

  // Throws RowFailure if the R code would stop at these parameters.
  void check(const double* parameters);

 private:
  using Parts = std::vector<std::unique_ptr<Model>>;

  Parts make_parts(int random);
  std::unique_ptr<Model> make_part(int rows, int random);

  compiler::Signature signature_;
  Device* device_;
  std::size_t working_bytes_;
  std::deque<Array> row_numbers_;
  Parts parts_;
  Parts gradient_parts_;
  std::unique_ptr<Model> whole_;
};

}  // namespace rcudaenv
