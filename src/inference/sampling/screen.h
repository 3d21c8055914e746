// A quick look at how well each variable has mixed, which takes one pass over the draws. It only
// picks those that deserve the rank-based diagnostics, which have to sort.
#pragma once

#include <rcudaenv/core/config.h>

#include <vector>

namespace rcudaenv::inference {

// The worse of the figures for the variable and for its distance from the median. They are NaN for
// a constant, or if there are too few draws.
struct Mixing {
  double rhat;
  double ess;
};

// `draws` is [variable][chain][iteration].
std::vector<Mixing> screen(const double* draws, i64 iterations, i64 chains, i64 variables);

}  // namespace rcudaenv::inference
