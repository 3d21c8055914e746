// A likelihood and its prior, as the density that chains sample.
#pragma once

#include "compiler/set_work.h"
#include "inference/sampling/density.h"
#include "likelihood/prior.h"

namespace rcudaenv {

class Posterior final : public inference::Density {
 public:
  // The `prior` may be null.
  Posterior(Model& rows, Prior* prior);

  Device& device() const override { return rows_->device(); }
  int size() const override { return rows_->parameters(); }

  bool prepare(int count, bool is_exact) override;
  double cost() const override { return cost_; }
  void queue(const inference::Evaluations& sets) override;
  void evaluate(const std::vector<const double*>& sets, double* values, double* gradients) override;

 private:
  void check(const double* parameters, Model& term);

  Model* rows_;
  Prior* prior_;
  std::vector<Model*> terms_;
  int count_ = 0;
  double cost_ = 0;
  std::vector<LoadedProgram*> programs_;
  compiler::SetWork work_;
  std::shared_ptr<const Module> work_module_;
};

}  // namespace rcudaenv
