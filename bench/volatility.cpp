// The workload `volatility` of mixed-problems.R, for TMB.
#include <TMB.hpp>

template <class Type>
Type objective_function<Type>::operator()() {
  DATA_VECTOR(r);
  PARAMETER(log_scale);
  PARAMETER(log_sd);
  PARAMETER(z_phi);
  PARAMETER_VECTOR(h);
  const Type phi = tanh(z_phi);
  const Type sd = exp(log_sd);
  Type total = dnorm(h(0), Type(0), sd / sqrt(1 - phi * phi), true);
  for (int t = 1; t < h.size(); ++t) total += dnorm(h(t), phi * h(t - 1), sd, true);
  for (int t = 0; t < h.size(); ++t) total += dnorm(r(t), Type(0), exp(log_scale + h(t) / 2), true);
  return -total;
}
