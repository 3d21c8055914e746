#include "likelihood/term_sum.h"

#include <cmath>

namespace rcudaenv {

using inference::Vector;
using std::size_t;

TermSum::TermSum(const std::vector<Model*>& models, compiler::Role role, int size)
    : terms_(transformed(models, [](Model* model) { return Term{model}; })),
      role_(role),
      size_(static_cast<size_t>(size)) {}

void TermSum::evaluate(inference::Point& point, int order) {
  point.value = 0;
  point.gradient.assign(size_, 0);
  point.is_usable = false;
  gradient_.assign(point.x.size(), 0);
  for (Term& term : terms_) {
    const SparseRoom room = [&](const std::shared_ptr<const SparsePattern>& pattern) {
      if (pattern != term.pattern) pattern_ = nullptr;
      term.pattern = pattern;
      term.hessian.resize(pattern->rows.size());
      return term.hessian.data();
    };
    double value = 0;
    term.model->evaluate_term(
        point.x.data(), role_, nullptr,
        {order, &value, gradient_.data(), nullptr, order == 2 ? &room : nullptr});
    point.value += value;
    if (std::isnan(point.value)) return;
    for (size_t i = 0; i < size_; ++i) point.gradient[i] += gradient_[i];
  }
  point.is_usable = std::isfinite(point.value) && inference::are_finite(point.gradient);
  if (order == 2) add_hessians(point.information);
  point.is_usable = point.is_usable && inference::are_finite(point.information.values);
}

// An upper triangle by columns is a lower one by rows.
void TermSum::join_patterns() {
  inference::Lists lower;
  std::vector<unsigned> merged;
  std::vector<unsigned> spare;
  for (Term& term : terms_) term.places.resize(static_cast<size_t>(term.pattern->starts[size_]));
  for (size_t i = 0; i < size_; ++i) {
    merged.clear();
    for (const Term& term : terms_) {
      const auto& [starts, rows] = *term.pattern;
      spare.clear();
      std::set_union(merged.begin(), merged.end(), rows.begin() + starts[i],
                     rows.begin() + starts[i + 1], std::back_inserter(spare));
      merged.swap(spare);
    }
    for (Term& term : terms_) {
      const auto& [starts, rows] = *term.pattern;
      unsigned at = 0;
      for (int e = starts[i]; e < starts[i + 1]; ++e) {
        while (merged[at] != static_cast<unsigned>(item(rows, e))) ++at;
        item(term.places, e) = static_cast<unsigned>(lower.items.size()) + at;
      }
    }
    append(lower.items, merged);
    lower.end_row();
  }
  pattern_ = inference::Pattern::of(std::move(lower));
}

void TermSum::add_hessians(inference::Symmetric& information) {
  if (!pattern_) join_patterns();
  const inference::Lists& lower = pattern_->lower();
  information.size = size_;
  information.pattern = pattern_;
  information.values.resize(lower.items.size());
  double* values = information.values.data();
  information.each_row([&](size_t i) {
    std::fill(values + lower.begin(i), values + lower.end(i), 0);
    for (const Term& term : terms_) {
      for (int e = term.pattern->starts[i], end = term.pattern->starts[i + 1]; e < end; ++e)
        values[item(term.places, e)] -= item(term.hessian, e);
    }
  });
}

void TermSum::set_weights(const inference::Symmetric& weights) {
  Device& device = terms_[0].model->device();
  auto& [starts, columns] = pairs_as_ints_;
  if (weights.pattern != pattern_of_pairs_) {
    const inference::Lists& lower = weights.pattern->lower();
    starts = transformed(lower.starts, [](size_t x) { return static_cast<int>(x); });
    columns.assign(lower.items.begin(), lower.items.end());
    if (device.is_gpu()) {
      pairs_.starts = device.allocate_copy(starts);
      pairs_.columns = device.allocate_copy(columns);
    }
    pattern_of_pairs_ = weights.pattern;
  }
  pairs_.on_host = {starts.data(), columns.data(), weights.values.data()};
  if (device.is_gpu()) pairs_.values = device.allocate_copy(weights.values);
}

Vector TermSum::lagrangian_gradient(const Vector& inputs) {
  Vector sum(inputs.size() - size_);
  gradient_.resize(inputs.size());
  for (const Term& term : terms_) {
    double value = 0;
    term.model->evaluate_term(inputs.data(), compiler::Role::adjoint, &pairs_,
                              {1, &value, gradient_.data(), nullptr});
    for (size_t i = 0; i < sum.size(); ++i) sum[i] += std::isnan(value) ? value : gradient_[i];
  }
  return sum;
}

}  // namespace rcudaenv
