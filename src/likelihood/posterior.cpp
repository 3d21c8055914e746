#include "likelihood/posterior.h"

#include <cmath>

#include "likelihood/resident_sum.h"

namespace rcudaenv {

using compiler::Precision;

// The prior comes first, since the rows' code needn't work where it is zero.
Posterior::Posterior(Model& rows, Prior* prior) : rows_(&rows), prior_(prior) {
  if (prior != nullptr) terms_ = prior->gradient_terms();
  terms_.push_back(&rows);
}

bool Posterior::prepare(int count, bool is_exact) {
  count_ = count;
  cost_ = 0;
  programs_.clear();
  std::vector<const compiler::CompiledLikelihood*> compiled;
  for (Model* term : terms_) {
    programs_.push_back(
        &term->gradient_program(count, is_exact ? Precision::exact : Precision::quick));
    compiled.push_back(&programs_.back()->program());
    cost_ += term->gradient_cost();
  }
  std::optional<compiler::SetWork> work;
  if (!rows_->streams()) work = compiler::compile_set_work(compiled, count);
  if (!work) return false;
  work_ = std::move(*work);
  cost_ += work_.cost_before + work_.cost_after;
  if (work_.cost_before + work_.cost_after > 0) work_module_ = device().load(work_.code);
  return true;
}

void Posterior::queue(const inference::Evaluations& sets) {
  queue_resident_sum(device(), programs_, work_, sets);
}

void Posterior::evaluate(const std::vector<const double*>& sets, double* values,
                         double* gradients) {
  std::vector<double> own_values(sets.size());
  std::vector<double> own_gradients(sets.size() * static_cast<std::size_t>(size()));
  std::fill_n(values, own_values.size(), 0);
  std::fill_n(gradients, own_gradients.size(), 0);
  for (Model* term : terms_) {
    term->evaluate_gradients(sets, count_, {1, own_values.data(), own_gradients.data(), nullptr});
    for (std::size_t i = 0; i < sets.size(); ++i) {
      if (term == rows_ && !(values[i] > -HUGE_VAL)) continue;
      if (is_na(own_values[i])) check(sets[i], *term);
      values[i] += own_values[i];
    }
    for (std::size_t i = 0; i < own_gradients.size(); ++i) gradients[i] += own_gradients[i];
  }
}

void Posterior::check(const double* parameters, Model& term) {
  try {
    if (&term != rows_) return prior_->check(parameters);
    term.check(parameters, {0, term.rows()});
  } catch (const RowFailure& failure) {
    if (failure.is_mistake()) throw inference::Mistake{{parameters, parameters + size()}};
  }
}

}  // namespace rcudaenv
