// What the kernels of one policy share, and how they are defined.
#pragma once

#define RCUDAENV_ONE_LANE
#include <rcudaenv/learn/heads.h>
#include <rcudaenv/learn/network.h>

namespace rcudaenv::learn {

// A standard deviation to divide by. It is never zero, nor as small as a float's rounding error.
RCUDAENV_OUTLINE double safe_sd(double mean, double variance) {
  return RCUDAENV_LIBM(sqrt)(variance + 1e-12 * mean * mean + 1e-60);
}

// `Obs` is the type of the environment's observations.
template <class ActorNetwork, class CriticNetwork, class ActionHead, class ObsType, bool IsShared>
struct Policy {
  using Actor = ActorNetwork;
  using Critic = CriticNetwork;
  using Head = ActionHead;
  using Obs = ObsType;

  static constexpr int features = Actor::features;
  static constexpr int critic_start = Actor::size + Head::log_sds;
  static constexpr int size = critic_start + Critic::size;

  // After the network's units come the adjoints of the log standard deviations, and four losses.
  static constexpr int units = Actor::units + Head::log_sds + 4;

  static RCUDAENV_INLINE float* tile_of([[maybe_unused]] const Job& job,
                                        [[maybe_unused]] i64 block) {
    if constexpr (IsShared) return dynamic_shared<float>();
    return job.tiles + block * units * tile_stride;
  }

  // A small network acts on few tiles, so the latency of each matters more than throughput.
  static constexpr bool is_small = Actor::size <= 8192;
  static constexpr int acting_span = on_gpu && is_small ? 1 : 2;

  // Prefetches a small network into a GPU's L1 cache.
  static RCUDAENV_INLINE void fetch_weights([[maybe_unused]] const Job& job,
                                            [[maybe_unused]] bool is_actor) {
#ifdef __CUDACC__
    const float* weights = job.weights + (is_actor ? 0 : critic_start);
    each_task(is_small ? (is_actor ? Actor::size : Critic::size) / 8 : 0, [&](int sector) {
      asm volatile("prefetch.global.L1 [%0];" ::"l"(weights + 8 * sector));
    });
#endif
  }

  // Fills the tile's inputs, standardised, from `source` at `places`. A place of -1 gives zeros.
  template <class T>
  static RCUDAENV_INLINE void load(const Job& job, const T* source, const i64* places,
                                   float* tile) {
    constexpr double limit = 10;
    const double* means = job.feature_moments;
    each_task(Actor::inputs * tile_rows, [&](unsigned task) RCUDAENV_LAMBDA {
      const unsigned row = task / Actor::inputs;
      const unsigned k = task % Actor::inputs;
      float x = 0;
      if (k < features && places[row] >= 0) {
        double y = source[places[row] * features + k];
        if (job.scales->count > 0) {
          y = (y - means[k]) / safe_sd(means[k], means[features + k]);
          y = y > limit ? limit : (y < -limit ? -limit : y);
        }
        x = static_cast<float>(y);
      }
      tile[k * tile_stride + row] = x;
    });
    sync_block();
  }
};

// The critic predicts standardised values.
RCUDAENV_INLINE double value_sd(const Scales& scales) {
  return safe_sd(scales.value_mean, scales.value_variance);
}

// A GPU doesn't check, since its work is queued in short pieces.
RCUDAENV_INLINE bool is_cancelled(const Job& job) {
  return !on_gpu && job.cancellation.is_requested();
}

}  // namespace rcudaenv::learn

// Defines the kernel `name`, which calls learn::name<P>(job, block).
#ifdef __CUDACC__
#define RCUDAENV_LEARN_KERNEL(name, P, threads)                \
  RCUDAENV_KERNEL void __launch_bounds__(threads)              \
      name(const __grid_constant__ rcudaenv::learn::Job job) { \
    rcudaenv::learn::name<P>(job, blockIdx.x);                 \
  }
#else
#define RCUDAENV_LEARN_KERNEL(name, P, threads)                                  \
  RCUDAENV_KERNEL void name(const void* const* arguments, rcudaenv::i64 block) { \
    const auto job = *static_cast<const rcudaenv::learn::Job*>(arguments[0]);    \
    rcudaenv::learn::name<P>(job, static_cast<int>(block));                      \
  }
#endif
