#include "inference/symmetric.h"

namespace rcudaenv::inference {

std::shared_ptr<const Pattern> Pattern::of(Lists lower) {
  static std::vector<std::weak_ptr<const Pattern>> known;
  known.erase(std::remove_if(known.begin(), known.end(), [](auto& x) { return x.expired(); }),
              known.end());
  for (const auto& held : known) {
    auto pattern = held.lock();
    if (pattern->lower_.starts == lower.starts && pattern->lower_.items == lower.items)
      return pattern;
  }
  auto pattern = std::make_shared<const Pattern>(std::move(lower));
  known.emplace_back(pattern);
  return pattern;
}

const Elimination& Pattern::elimination(TailCost cost) const {
  std::optional<Elimination>& known = eliminations_.at(static_cast<size_t>(cost));
  if (!known) known.emplace(lower_, cost);
  return *known;
}

Symmetric Symmetric::from_lower(Sparse lower) {
  Vector values = std::move(lower.values);
  const size_t size = lower.size();
  return {size, Pattern::of(std::move(lower)), std::move(values)};
}

Sparse Symmetric::lower_part() const { return {pattern->lower(), size, values}; }

Vector Symmetric::times(const Vector& x) const {
  return row_sums([&](double element, size_t j) { return element * x[j]; });
}

double Symmetric::bilinear(const Vector& u, const Vector& v) const {
  if (!pattern) {
    double sum = 0;
    for (size_t i = 0; i < size; ++i)
      sum += u[i] * std::inner_product(v.begin(), v.end(), &values[i * size], 0.0);
    return sum;
  }
  Vector parts(size);
  each_row([&](size_t i) {
    double with_u = 0;
    double with_v = 0;
    each_in_row(i, [&](size_t j, size_t e) {
      if (j < i) with_u += values[e] * u[j];
      with_v += values[e] * v[j];
    });
    parts[i] = u[i] * with_v + v[i] * with_u;
  });
  return std::accumulate(parts.begin(), parts.end(), 0.0);
}

}  // namespace rcudaenv::inference
