// What a search knows of its objective at one place.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

namespace rcudaenv::inference {

using std::size_t;
using Vector = std::vector<double>;

inline double dot(const Vector& x, const Vector& y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

inline Vector times(double factor, Vector x) {
  for (double& element : x) element *= factor;
  return x;
}

// x + factor * y
inline Vector plus(Vector x, double factor, const Vector& y) {
  for (size_t i = 0; i < x.size(); ++i) x[i] += factor * y[i];
  return x;
}

// u'Av
inline double bilinear(const Vector& a, const Vector& u, const Vector& v) {
  double sum = 0;
  for (size_t i = 0; i < u.size(); ++i)
    sum += u[i] * std::inner_product(v.begin(), v.end(), &a[i * u.size()], 0.0);
  return sum;
}

struct Point {
  Vector x;
  double value = 0;
  Vector gradient;
  Vector information;      // minus the Hessian
  bool is_usable = false;  // all three are finite

  double curvature(const Vector& u, const Vector& v) const { return bilinear(information, u, v); }

  // Whether the parameter has no curvature at all, alone or with another.
  bool is_straight_in(size_t i) const {
    const double* row = &information[i * x.size()];
    return std::all_of(row, row + x.size(), [](double element) { return element == 0; });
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
