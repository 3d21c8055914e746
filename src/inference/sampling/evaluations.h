// The arrays on a device through which chains ask for a density, and get it.
#pragma once

#include <rcudaenv/core/watch.h>

namespace rcudaenv::inference {

// Where a chain's request stands.
enum class Need : int {
  nothing,
  device = 1,  // the density's kernels are to evaluate it, and they skip any other
  host,        // they gave no finite result, so it waits for Density::evaluate()
  answered,
  rejected,  // the density is undefined there
};

// Each array is by chain.
struct Evaluations {
  int count;
  int size;  // of a chain's parameters, and of its gradient
  Need* needs;
  double* parameters;
  double* values;
  double* gradients;
  Signals* signals;  // an endless loop leaves its mark there, and the results are then wrong
};

}  // namespace rcudaenv::inference
