// What the host tells the kernels that act and learn for one policy. R/train-learner.R makes the
// arrays. A *row* is one of the policy's agents in one environment.
#pragma once

#include <rcudaenv/core/cancellation.h>

namespace rcudaenv::learn {

// Rows go through a network in tiles, which have all rows of one unit side by side. The padding
// puts neighbouring units in different banks of a GPU's shared memory.
constexpr int tile_rows = 64;
constexpr int tile_stride = tile_rows + 4;

// How many rows or weights one block takes, in the kernels that have no tiles.
constexpr int summed_rows = 128;
constexpr int summed_weights = 32;
constexpr int stepped_weights = 256;

// A layer's width in memory. The extra units have no weights, and never get any.
RCUDAENV_INLINE constexpr int padded(int width) { return (width + 3) / 4 * 4; }

// A gradient is followed by the sums of these over its rows. `weights_check` becomes NaN once a
// weight isn't finite.
enum Loss { policy_loss, entropy, divergence, clipped, value_loss, weights_check, loss_slots };

// The statistics that are summed over a rollout.
enum Statistic {
  active_rows,
  advantage_sum,
  advantage_squares,
  target_sum,
  target_squares,
  episode_count,
  return_sum,
  length_sum,
  statistic_slots
};

// What an iteration tells the host. The losses are sums over its updates.
struct Report {
  double statistics[statistic_slots];
  double losses[loss_slots];
};

// What the host sets for each iteration.
struct Iteration {
  double number;          // from 1
  double updates_before;  // for Adam's correction of bias
  double learning_rate;
  double entropy_weight;
};

// What standardises the values and, with Job::feature_moments, the observations.
struct Scales {
  double count;  // of the observations in Job::feature_moments
  double value_mean;
  double value_variance;
};

// The environment's own arrays. `mask`, `active` and `final_active` may be null.
struct World {
  const void* obs;
  const void* final_obs;
  const int* mask;
  const int* active;
  const int* final_active;
  void* actions;
  const double* rewards;
  const int* terminated;
  const int* truncated;
  const double* ticks;
  u64 key;
  int n_agents;
};

// Bits of Batch::flags.
enum Flag { is_active = 1, ends_for_agent = 2, ends_episode = 4 };

// A rollout, as [step, row, ...]. `flags` is null for a policy that only acts, and `obs` and what
// follows it are null for one that doesn't learn.
struct Batch {
  int* flags;
  float* rewards;
  double* running;  // [row, 2]: the return and length of its episode so far
  float* obs;
  int* masks;
  float* actions;
  float* log_densities;
  float* values;        // with one more step
  float* final_values;  // of the last observation at a time limit, or 0 after any other end
  float* advantages;
};

struct Settings {
  float gamma, lambda, clip, value_weight, max_norm;
  int steps, minibatches;
  bool normalises, is_greedy;
};

struct Job {
  World world;
  Batch batch;
  Settings settings;
  const int* agents;  // the policy's, from 1
  int members;        // how many agents it has
  int rows;
  const double* bounds;  // of continuous actions: the lower ones, and then the upper

  float* weights;  // the actor's, the logarithms of its standard deviations, and the critic's
  float* moments;  // Adam's first and second
  Scales* scales;
  double* feature_moments;  // the means, and then the variances
  const Iteration* iteration;
  Report* report;
  float* gradient;

  float* partial_gradients;  // [block, weight or loss]
  double* partial_sums;
  float* tiles;  // for each block, unless they are in shared memory
  Cancellation cancellation;

  int step;    // or the number of the update
  int blocks;  // how many divide one network's rows, or have left partial results
};

}  // namespace rcudaenv::learn
