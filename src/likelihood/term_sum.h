// The sum of several models in the same parameters: the parts of a prior, and perhaps the rows.
#pragma once

#include "inference/laplace.h"
#include "likelihood/model.h"

namespace rcudaenv {

class TermSum final : public inference::JointDensity {
 public:
  // The derivatives are in the first `size` parameters, which for the role `conditional` are the
  // random effects.
  TermSum(const std::vector<Model*>& models, compiler::Role role, int size);

  // Up to `order`, at `point.x`. The value is NaN where the R code would stop.
  void evaluate(inference::Point& point, int order);

  void look(inference::Point& point) override { evaluate(point, 2); }
  void set_weights(const inference::Symmetric& weights) override;
  inference::Vector lagrangian_gradient(const inference::Vector& inputs) override;

 private:
  struct Term {
    Model* model;
    std::shared_ptr<const SparsePattern> pattern{};
    inference::Vector hessian{};
    std::vector<unsigned> places{};  // of those in the sum's pattern
  };

  void join_patterns();
  void add_hessians(inference::Symmetric& information);

  std::vector<Term> terms_;
  compiler::Role role_;
  std::size_t size_;
  std::shared_ptr<const inference::Pattern> pattern_;  // null while it is out of date
  inference::Vector gradient_;                         // of one term

  PairWeights pairs_{};
  std::shared_ptr<const inference::Pattern> pattern_of_pairs_;
  SparsePattern pairs_as_ints_;
};

}  // namespace rcudaenv
