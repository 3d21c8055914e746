// Vectors of doubles on the host.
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

inline bool are_finite(const Vector& x) {
  double zero = 0;  // or NaN
  const double* elements = x.data();
#pragma omp simd reduction(+ : zero)
  for (size_t i = 0; i < x.size(); ++i) zero += elements[i] * 0;
  return zero == 0;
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

}  // namespace rcudaenv::inference
