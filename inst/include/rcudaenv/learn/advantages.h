// The kernels that sum up a rollout: advantages, episodes, and the moments that standardise.
#pragma once

#include <rcudaenv/learn/policy.h>

namespace rcudaenv::learn {

// Calls use(k, sum) with the sum over `part` of term(part, k), for each k from `first` up to `end`,
// which are at most `Width` apart. The order is fixed.
template <int Width, class Term, class Use>
RCUDAENV_INLINE void sum_in_block(int first, int end, i64 parts, const Term& term, const Use& use) {
  constexpr int slices = on_gpu ? (256 + Width - 1) / Width : 1;
  RCUDAENV_SHARED double sums[slices][Width];
  each_task(slices * Width, [&](unsigned task) RCUDAENV_LAMBDA {
    const int k = first + static_cast<int>(task % Width);
    double sum = 0;
    RCUDAENV_UNROLL_BY_4
    for (i64 part = task / Width; part < (k < end ? parts : 0); part += slices)
      sum += term(part, k);
    sums[task / Width][task % Width] = sum;
  });
  sync_block();
  each_task(end - first, [&](int k) RCUDAENV_LAMBDA {
    double sum = 0;
    RCUDAENV_UNROLL_BY_4
    for (int slice = 0; slice < slices; ++slice) sum += sums[slice][k];
    use(first + k, sum);
  });
  sync_block();
}

// Generalised advantage estimation (Schulman, Moritz, Levine, Jordan and Abbeel, 2016).
RCUDAENV_INLINE void estimate_advantages(const Job& job, int row, double* statistics) {
  const Batch& batch = job.batch;
  const Settings& settings = job.settings;
  float later = 0;
  RCUDAENV_UNROLL_BY_2
  for (int step = settings.steps - 1; step >= 0; --step) {
    const i64 at = i64{step} * job.rows + row;
    const float next = batch.values[at + job.rows] + settings.lambda * later;
    const float future = (batch.flags[at] & ends_for_agent) != 0 ? batch.final_values[at] : next;
    const float target = batch.rewards[at] + settings.gamma * future;
    const bool counts = (batch.flags[at] & is_active) != 0;
    batch.advantages[at] = later = counts ? target - batch.values[at] : 0;
    if (!counts) continue;
    statistics[active_rows] += 1;
    statistics[advantage_sum] += later;
    statistics[advantage_squares] += 1.0 * later * later;
    statistics[target_sum] += target;
    statistics[target_squares] += 1.0 * target * target;
  }
}

RCUDAENV_INLINE void count_episodes(const Job& job, int row, double* statistics) {
  double* running = job.batch.running + 2 * i64{row};
  double total = running[0];
  double length = running[1];
  RCUDAENV_UNROLL_BY_2
  for (int step = 0; step < job.settings.steps; ++step) {
    const i64 at = i64{step} * job.rows + row;
    total += job.batch.rewards[at];
    length += 1;
    if ((job.batch.flags[at] & ends_episode) == 0) continue;
    statistics[episode_count] += 1;
    statistics[return_sum] += total;
    statistics[length_sum] += length;
    total = length = 0;
  }
  running[0] = total;
  running[1] = length;
}

// A block's partial sums are the statistics, and then each feature's deviations and their squares.
template <class P>
constexpr int partial_width = statistic_slots + 2 * P::features;

template <class P>
RCUDAENV_INLINE void summarise(const Job& job, int block) {
  RCUDAENV_SHARED double by_row[summed_rows][statistic_slots + 1];
  const int first = block * summed_rows;
  const int count = lesser(summed_rows, job.rows - first);
  const bool learns = job.batch.obs != nullptr;
  each_task(count, [&](int r) RCUDAENV_LAMBDA {
    double statistics[statistic_slots] = {};
    if (learns) estimate_advantages(job, first + r, statistics);
    count_episodes(job, first + r, statistics);
    for (int k = 0; k < statistic_slots; ++k) by_row[r][k] = statistics[k];
  });
  sync_block();
  double* sums = job.partial_sums + i64{block} * partial_width<P>;
  const auto keep = [&](int k, double sum) RCUDAENV_LAMBDA { sums[k] = sum; };
  sum_in_block<statistic_slots>(
      0, statistic_slots, count, [&](i64 r, int k) RCUDAENV_LAMBDA { return by_row[r][k]; }, keep);

  const double* means = job.feature_moments;
  const auto moment = [&](i64 r, int slot) RCUDAENV_LAMBDA {
    const int k = (slot - statistic_slots) % P::features;
    double sum = 0;
    RCUDAENV_UNROLL_BY_4
    for (int step = 0; step < job.settings.steps; ++step) {
      const i64 at = i64{step} * job.rows + first + r;
      const double gap = job.batch.obs[at * P::features + k] - means[k];
      const double power = slot - statistic_slots < P::features ? gap : gap * gap;
      sum += (job.batch.flags[at] & is_active) != 0 ? power : 0;
    }
    return sum;
  };
  constexpr int width = P::features < 16 ? 2 * P::features : 32;
  for (int slot = statistic_slots; slot < partial_width<P> && learns && !is_cancelled(job);
       slot += width)
    sum_in_block<width>(slot, lesser(slot + width, partial_width<P>), count, moment, keep);
}

// Updates running moments, giving new values the weight `fraction`. `gap` and `square` are the mean
// and the mean square of their deviations from the old mean.
RCUDAENV_INLINE void blend(double& mean, double& variance, double fraction, double gap,
                           double square) {
  variance = (1 - fraction) * variance + fraction * square - (fraction * gap) * (fraction * gap);
  variance = variance < 0 ? 0 : variance;
  mean += fraction * gap;
}

// Runs in one block. Values change as the policy does, so their running moments forget the past.
template <class P>
RCUDAENV_INLINE void start_updates(const Job& job, int /*block*/) {
  double* statistics = job.report->statistics;
  sum_in_block<statistic_slots>(
      0, statistic_slots, job.blocks,
      [&](i64 block, int k)
          RCUDAENV_LAMBDA { return job.partial_sums[block * partial_width<P> + k]; },
      [&](int k, double sum) RCUDAENV_LAMBDA { statistics[k] = sum; });
  each_task(loss_slots, [&](int k) RCUDAENV_LAMBDA {
    job.report->losses[k] = 0;
    if (k > 0 || !job.settings.normalises || statistics[active_rows] == 0) return;
    Scales& scales = *job.scales;
    const double mean = statistics[target_sum] / statistics[active_rows];
    const double variance = statistics[target_squares] / statistics[active_rows] - mean * mean;
    const double gap = mean - scales.value_mean;
    blend(scales.value_mean, scales.value_variance, 1 / lesser(job.iteration->number, 10.0), gap,
          variance + gap * gap);
  });
}

// Updates the observations' moments, in one block. It comes after the updates, so that those
// standardise the observations as the rollout did.
template <class P>
RCUDAENV_INLINE void rescale(const Job& job, int /*block*/) {
  const double count = job.report->statistics[active_rows];
  if (!job.settings.normalises || count == 0) return;
  const double fraction = count / (job.scales->count + count);
  double* means = job.feature_moments;
  double* sums = job.partial_sums;
  for (int slot = statistic_slots; slot < partial_width<P>; slot += 8) {
    sum_in_block<8>(
        slot, lesser(slot + 8, partial_width<P>), job.blocks,
        [&](i64 block, int k) RCUDAENV_LAMBDA { return sums[block * partial_width<P> + k]; },
        [&](int k, double sum) RCUDAENV_LAMBDA { sums[k] = sum / count; });
  }
  each_task(P::features, [&](int k) RCUDAENV_LAMBDA {
    const double* gaps = sums + statistic_slots;
    blend(means[k], means[P::features + k], fraction, gaps[k], gaps[P::features + k]);
    if (k == 0) job.scales->count += count;
    if (!is_finite(means[P::features + k])) job.report->losses[weights_check] = not_a_number();
  });
}

}  // namespace rcudaenv::learn
