// What the host and the kernel in nuts.h share.
#pragma once

#include "inference/sampling/evaluations.h"
#include "inference/sampling/transform.h"

namespace rcudaenv::inference {

// What a chain does next. A probe only evaluates the density at the chain's `tip`.
enum class Phase : int { rest, probe, end_probe, start, leap };

// What a chain adds up over a window.
struct Tally {
  double acceptance;
  double log_step;  // over the second half
  int divergences;
  int rejections;
  int cut_off;  // at the greatest depth
};

struct ChainState {
  Phase phase;
  int iteration;  // within the window
  double step;
  double log_jacobian;  // at the tip

  // The points of a trajectory are numbered in the order in which they are made, from 0. Those from
  // 2^depth on are the new subtree.
  int point;
  int depth;
  double first_energy;
  double log_weight;  // of the tree before that subtree
  double subtree_log_weight;
  double acceptance;  // summed over the points

  double sample_value;
  double sample_energy;
  double candidate_value;
  double candidate_energy;

  Tally tally;
};

// A chain's vectors. The tip is the end of the trajectory that moves, and the tail is the other. A
// gradient is in the position, and a force is the same in the coordinates that the metric whitens,
// where the momenta are. The sample is drawn from the tree, and the candidate from the new subtree.
enum ChainVector : int {
  tip,
  tip_gradient,
  tip_force,
  tip_momentum,
  tail,
  tail_force,
  sample,
  sample_gradient,
  candidate,
  candidate_gradient,
  velocity,
  first_span  // three for each depth follow
};

// The metric's square root is diag(scales) (I + U diag(stretches) U'), for orthonormal U.
struct MetricView {
  const double* scales;
  const double* directions;  // [direction][element]
  const double* stretches;
  int rank;  // a multiple of `batch`

  static constexpr int batch = 4;
};

// Draws and their diagnostics, as R's arrays have them.
struct DrawArrays {
  enum Real { lp, accept_stat, energy, reals };
  enum Count { treedepth, n_leapfrog, divergent, counts };

  double* draws;      // [variable][chain][iteration], or null to keep none
  const int* places;  // of the variables among the parameters
  int variables;
  double* real[reals];  // [chain][iteration]
  int* count[counts];
};

// A stretch of iterations with one metric, which chains go through at their own pace.
struct Window {
  int iterations;
  int max_depth;
  double gain = 0;  // with which a chain moves its own step size towards the `target`
  double target = 0;

  // The first chains keep their last positions and gradients, at every `thinning`th iteration.
  int keeping_chains = 0;
  int kept = 0;
  int thinning = 1;
};

// What changes from window to window. It is in the device's memory, so one graph serves them all.
struct WindowMemory {
  Window window;
  int first_iteration;
  MetricView metric;
  double* kept_positions;  // [chain][kept][element]
  double* kept_gradients;
  DrawArrays out;
};

}  // namespace rcudaenv::inference
