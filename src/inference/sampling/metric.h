// A metric for Hamiltonian dynamics, and its estimate from the chains' pooled draws.
#pragma once

#include <functional>

#include "inference/sampling/points.h"

namespace rcudaenv::inference {

// As a MetricView has it. With a direction for each element it is dense.
struct Metric {
  Vector scales;
  Vector directions{};
  Vector stretches{};
};

enum class MetricKind { automatic, diagonal, dense };

struct Probe {
  std::function<Points(Vector positions)> evaluate;  // any number of them
  int at_once;
};

// The directions come from the Hessian if it `is_first`, or if the draws are too few for them. An
// element that never moved keeps its scale from `before`.
Metric estimate_metric(const Points& draws, const Metric& before, MetricKind kind, bool is_first,
                       const Probe& probe);

}  // namespace rcudaenv::inference
