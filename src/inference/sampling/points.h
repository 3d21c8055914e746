// Positions on the host, with the log-density and its gradient there.
#pragma once

#include <cmath>

#include "inference/vector.h"

namespace rcudaenv::inference {

struct Points {
  size_t size = 0;     // of a position
  Vector positions{};  // [point][element]
  Vector gradients{};
  Vector values{};  // which are NaN where the density or its gradient isn't finite

  size_t count() const { return positions.size() / size; }

  void copy(size_t to, const Points& others, size_t from) {
    std::copy_n(&others.positions[from * size], size, &positions[to * size]);
    std::copy_n(&others.gradients[from * size], size, &gradients[to * size]);
    if (!values.empty()) values[to] = others.values[from];
  }
};

// The element that has this `fraction` of the others below it.
inline double quantile(Vector x, double fraction) {
  const auto at = x.begin() + std::lround(fraction * static_cast<double>(x.size() - 1));
  std::nth_element(x.begin(), at, x.end());
  return *at;
}

}  // namespace rcudaenv::inference
