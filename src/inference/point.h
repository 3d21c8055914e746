// What a search knows of its objective at one place.
#pragma once

#include <cmath>

#include "inference/symmetric.h"

namespace rcudaenv::inference {

struct Point {
  Vector x;
  double value = 0;
  Vector gradient;
  Symmetric information;   // minus the Hessian
  bool is_usable = false;  // all three are finite

  double curvature(const Vector& u, const Vector& v) const { return information.bilinear(u, v); }

  // For each parameter, a number that is zero if it has no curvature at all, alone or with another.
  Vector total_curvatures() const {
    return information.row_sums([](double element, size_t /*j*/) { return std::abs(element); });
  }

  // The rise that the quadratic model predicts.
  double predicted_rise(const Vector& step) const {
    return dot(gradient, step) - curvature(step, step) / 2;
  }
};

// The rise by the derivatives alone: the trapezoidal rule with its end correction, which is exact
// for a quartic. So over a short step, whatever the values add to it is rounding error.
inline double rise_by_derivatives(const Point& from, const Point& to, const Vector& step) {
  return (dot(from.gradient, step) + dot(to.gradient, step)) / 2 +
         (to.curvature(step, step) - from.curvature(step, step)) / 12;
}

}  // namespace rcudaenv::inference
