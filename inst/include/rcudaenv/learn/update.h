// The three kernels of one update: each block's gradient, their sum, and Adam's step.
#pragma once

#include <rcudaenv/learn/advantages.h>

namespace rcudaenv::learn {

// A random order of the numbers below `count`, which takes no memory: a Feistel network, applied
// again until the result is below `count` (Black and Rogaway, 2002).
class Shuffle {
 public:
  RCUDAENV_INLINE Shuffle(unsigned count, Words keys) : count_(count), keys_(keys) {
    while (u64{1} << 2 * bits_ < count) ++bits_;
  }

  RCUDAENV_INLINE unsigned operator[](unsigned x) const {
    const unsigned low = (1U << bits_) - 1;
    do {
      for (const unsigned key : keys_.at) {
        const unsigned mixed = ((x & low) + key) * 0x9e3779b1;
        x = (x & low) << bits_ |
            ((x >> bits_) ^ high_product(mixed ^ mixed >> 15, key | 1U << 31)) & low;
      }
    } while (x >= count_);
    return x;
  }

 private:
  unsigned count_;
  Words keys_;
  int bits_ = 1;
};

// The factors that turn a minibatch's sums into means, and standardise advantages and values.
struct Normalisers {
  float weight;
  float advantage_mean, advantage_scale;
  float value_mean, value_scale;

  RCUDAENV_INLINE explicit Normalisers(const Job& job) {
    const double* statistics = job.report->statistics;
    const double count = statistics[active_rows] > 0 ? statistics[active_rows] : 1;
    const double mean = statistics[advantage_sum] / count;
    const double variance = magnitude(statistics[advantage_squares] / count - mean * mean);
    weight = static_cast<float>(job.settings.minibatches / count);
    advantage_mean = static_cast<float>(mean);
    advantage_scale = static_cast<float>(1 / safe_sd(mean, variance));
    value_mean = static_cast<float>(job.scales->value_mean);
    value_scale = static_cast<float>(1 / value_sd(*job.scales));
  }
};

// PPO's clipped objective (Schulman and others, 2017). With one update a rollout, the ratio is 1
// and this is A2C's. `losses` are units of the tile too.
template <class Head>
RCUDAENV_INLINE void actor_adjoints(const Job& job, const Normalisers& normalisers, i64 at,
                                    Outputs row, Outputs losses) {
  const float* taken = job.batch.actions + at * Head::components;
  const Assessment now = Head::assess(row, taken);
  const float log_ratio = now.log_density - job.batch.log_densities[at];
  const float ratio = RCUDAENV_LIBM(expf)(log_ratio);
  const float advantage =
      (job.batch.advantages[at] - normalisers.advantage_mean) * normalisers.advantage_scale;
  const float bound = advantage > 0 ? 1 + job.settings.clip : 1 - job.settings.clip;
  const bool is_clipped = advantage > 0 ? ratio > bound : ratio < bound;
  const float weight = normalisers.weight;
  losses[policy_loss] = -weight * advantage * (is_clipped ? bound : ratio);
  losses[entropy] = weight * now.entropy;
  losses[divergence] = weight * (ratio - 1 - log_ratio);
  losses[clipped] = is_clipped ? weight : 0;
  const auto entropy_weight = static_cast<float>(job.iteration->entropy_weight);
  Head::differentiate(row, taken, {is_clipped ? 0 : losses[policy_loss], -weight * entropy_weight});
}

// This and critic_gradient() run the last layer forwards and backwards.
template <class P>
RCUDAENV_INLINE void actor_gradient(const Job& job, const Normalisers& normalisers,
                                    const i64* places, float* tile, GradientSink sink) {
  using Actor = typename P::Actor;
  using Head = typename P::Head;
  constexpr int first_loss = Actor::units + Head::log_sds;
  Actor::template forward<Layers::last>(job.weights, tile);
  each_task(tile_rows, [&](int r) RCUDAENV_LAMBDA {
    const i64 at = places[r];
    const int* allowed = job.batch.masks;
    const Outputs row{tile + Actor::first_output * tile_stride + r, job.weights + Actor::size,
                      allowed != nullptr && at >= 0 ? allowed + at * Head::outputs : nullptr};
    for (int k = at < 0 ? 0 : Head::outputs; k < P::units - Actor::first_output; ++k) row[k] = 0;
    if (at >= 0)
      actor_adjoints<Head>(job, normalisers, at, row, {tile + first_loss * tile_stride + r});
  });
  sync_block();
  add_row_sums(tile + Actor::units * tile_stride, Head::log_sds, sink.from(Actor::size));
  add_row_sums(tile + first_loss * tile_stride, value_loss, sink.from(P::size));
  Actor::template backward<Layers::last>(job.weights, tile, sink);
}

template <class P>
RCUDAENV_INLINE void critic_gradient(const Job& job, const Normalisers& normalisers,
                                     const i64* places, float* tile, GradientSink sink) {
  using Critic = typename P::Critic;
  const float* weights = job.weights + P::critic_start;
  float* losses = tile + Critic::units * tile_stride;
  Critic::template forward<Layers::last>(weights, tile);
  each_task(tile_rows, [&](int r) RCUDAENV_LAMBDA {
    const i64 at = places[r];
    float& output = tile[Critic::first_output * tile_stride + r];
    const float target = at < 0 ? 0 : job.batch.advantages[at] + job.batch.values[at];
    const float error =
        at < 0 ? 0 : output - (target - normalisers.value_mean) * normalisers.value_scale;
    losses[r] = 0.5F * normalisers.weight * error * error;
    output = job.settings.value_weight * normalisers.weight * error;
  });
  sync_block();
  add_row_sums(losses, 1, sink.from(P::size + value_loss));
  Critic::template backward<Layers::last>(weights, tile, sink.from(P::critic_start));
}

// The first `blocks` blocks are the actor's, and as many again the critic's.
template <class P>
RCUDAENV_INLINE void differentiate(const Job& job, int block) {
  RCUDAENV_SHARED i64 places[tile_rows];
  const bool is_actor = block < job.blocks;
  const int offset = is_actor ? 0 : P::critic_start;
  P::fetch_weights(job, is_actor);
  const int minibatches = job.settings.minibatches;
  const i64 count = i64{job.settings.steps} * job.rows;
  const i64 start = count * (job.step % minibatches) / minibatches;
  const i64 end = count * (job.step % minibatches + 1) / minibatches;
  const Words when{{static_cast<unsigned>(job.iteration->number),
                    static_cast<unsigned>(job.step / minibatches), ~0U, 0}};
  const Shuffle order(static_cast<unsigned>(count), philox(when, job.world.key));
  const Normalisers normalisers(job);

  const int part = block % job.blocks;
  float* tile = P::tile_of(job, block);
  GradientSink sink{job.partial_gradients + i64{part} * (P::size + loss_slots), true};
  for (i64 first = start + i64{part} * tile_rows;
       (first < end || sink.is_first) && !is_cancelled(job); first += job.blocks * tile_rows) {
    each_task(tile_rows, [&](int r) RCUDAENV_LAMBDA {
      const i64 at = first + r < end ? i64{order[static_cast<unsigned>(first + r)]} : -1;
      places[r] = at >= 0 && (job.batch.flags[at] & is_active) != 0 ? at : -1;
    });
    sync_block();
    P::load(job, job.batch.obs, places, tile);
    P::Actor::template forward<Layers::hidden>(job.weights + offset, tile);
    is_actor ? actor_gradient<P>(job, normalisers, places, tile, sink)
             : critic_gradient<P>(job, normalisers, places, tile, sink);
    P::Actor::template backward<Layers::hidden>(job.weights + offset, tile, sink.from(offset));
    sink.is_first = false;
  }
}

// Adds up the blocks' gradients. The sums of squares for the norm are stored after the gradient,
// since rescale() still needs what is in `partial_sums`.
template <class P>
RCUDAENV_INLINE void sum_gradients(const Job& job, int block) {
  constexpr int width = P::size + loss_slots;
  const int first = block * summed_weights;
  const int end = lesser(first + summed_weights, P::size + weights_check);
  sum_in_block<summed_weights>(
      first, end, job.blocks,
      [&](i64 part, int k) RCUDAENV_LAMBDA { return job.partial_gradients[part * width + k]; },
      [&](int k, double sum) RCUDAENV_LAMBDA {
        if (k < P::size) job.gradient[k] = static_cast<float>(sum);
        if (k >= P::size) job.report->losses[k - P::size] += sum;
      });
  each_task(1, [&](int /*task*/) RCUDAENV_LAMBDA {
    float squares = 0;
    for (int k = first; k < lesser(end, P::size); ++k) squares += job.gradient[k] * job.gradient[k];
    job.gradient[P::size + block] = squares;
  });
}

// Adam (Kingma and Ba, 2015), on a gradient that is scaled down to `max_norm`.
template <class P>
RCUDAENV_INLINE void adam(const Job& job, int block) {
  constexpr float first_decay = 0.9F;
  constexpr float second_decay = 0.999F;
  constexpr int ways = 16;
  constexpr int parts = (P::size + summed_weights - 1) / summed_weights;
  RCUDAENV_SHARED double squares[ways];
  sum_in_block<ways>(
      0, ways, divide_up(parts, ways),
      [&](i64 part, int k) RCUDAENV_LAMBDA {
        return part * ways + k < parts ? job.gradient[P::size + part * ways + k] : 0;
      },
      [&](int k, double sum) RCUDAENV_LAMBDA { squares[k] = sum; });
  double total = 0;
  for (const double part : squares) total += part;
  const auto norm = static_cast<float>(RCUDAENV_LIBM(sqrt)(total));
  const float scale = norm > job.settings.max_norm ? job.settings.max_norm / norm : 1;

  const auto updates = static_cast<float>(job.iteration->updates_before + job.step + 1);
  const float first_bias = -RCUDAENV_LIBM(expm1f)(updates * RCUDAENV_LIBM(logf)(first_decay));
  const float second_bias = -RCUDAENV_LIBM(expm1f)(updates * RCUDAENV_LIBM(logf)(second_decay));
  const float rate = static_cast<float>(job.iteration->learning_rate) / first_bias;
  const int first = block * stepped_weights;
  each_task(lesser(stepped_weights, P::size - first), [&](int task) RCUDAENV_LAMBDA {
    const int k = first + task;
    const float gradient = scale * job.gradient[k];
    float& mean = job.moments[k];
    float& square = job.moments[P::size + k];
    mean = first_decay * mean + (1 - first_decay) * gradient;
    square = second_decay * square + (1 - second_decay) * gradient * gradient;
    job.weights[k] -= rate * mean / (RCUDAENV_LIBM(sqrtf)(square / second_bias) + 1e-8F);
    if (!is_finite(static_cast<double>(job.weights[k])))
      job.report->losses[weights_check] = not_a_number();
  });
}

}  // namespace rcudaenv::learn
