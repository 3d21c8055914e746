// A block of threads that runs a few environments through many steps.
//
// Environments never interact, so a block needs only its own barriers, and its state can stay in
// shared memory from the first step to the last. A CPU runs a block's threads as a loop.
#pragma once

#define RCUDAENV_ONE_LANE
#include <rcudaenv/agents/launch.h>
#include <rcudaenv/core/block.h>
#include <rcudaenv/kernel/r_kernel.h>

namespace rcudaenv::env {

// Row-major memory, indexed in R's order.
template <class T, int... Dims>
struct View {
  T* data;

  RCUDAENV_INLINE T& operator[](int position) const {
    if constexpr (sizeof...(Dims) <= 1) return data[position];
    auto rest = static_cast<unsigned>(position);
    unsigned place = 0;
    ((place = place * Dims + rest % Dims, rest /= Dims), ...);
    return data[place];
  }
};

// An array of these dimensions for each of a block's environments.
template <class T, int... Dims>
struct Field {
  using Element = T;
  static constexpr int size = (1 * ... * Dims);

  T* data;

  RCUDAENV_INLINE T* of(int env) const { return data + env * size; }
  RCUDAENV_INLINE View<T, Dims...> view(int env) const { return {of(env)}; }
};

// One read-only array that serves all environments.
template <class T, int... Dims>
struct Common {
  const T* data;

  RCUDAENV_INLINE const T* of(int /*env*/) const { return data; }
  RCUDAENV_INLINE View<const T, Dims...> view(int /*env*/) const { return {data}; }
};

template <int Count>
struct Addresses {
  void* at[Count];
};

// Where each environment is in its episode. Each member has one number for each environment.
struct Clock {
  int* selected;  // whether the stages apply to it
  int* time;
  int* episode_length;
  int* terminated;
  int* truncated;
  double* ticks;  // counts its steps and resets, for the random numbers
  int* progress;  // steps into the rollout
  int* episodes;  // how many it has in Launch::episodes
};

// The Reporter of r_kernel.h, for one call of a phase.
struct PhaseReporter {
  Mailbox box;
  int budget;
  int failed_site = -1;
  bool was_cut = false;
  double details[2] = {};

  RCUDAENV_INLINE void fail(int site, double detail, double second_detail) {
    failed_site = site;
    details[0] = detail;
    details[1] = second_detail;
  }

  // The budget of work lasts a whole step, so Ctrl-C interrupts a step only if it is long.
  RCUDAENV_INLINE bool allows(int cost) {
    budget -= cost;
    if (budget > -(1 << (on_gpu ? 22 : 28))) return true;
    budget = 0;
    was_cut = box.cancellation.is_requested();
    return !was_cut;
  }
};

// x / y for a constant whole y from 1 to 2^31. A GPU divides in software, and takes a slow path for
// 0. One correction of x times the reciprocal is exact (Markstein, 1990), but for ties among
// subnormals.
RCUDAENV_INLINE double divide_by_count(double x, double y) {
  if constexpr (!on_gpu) return x / y;
  const double rough = x * (1 / y);
  const double corrected = fused(-fused(rough, y, -x), 1 / y, rough);
  return is_nan(corrected) ? rough : corrected;
}

// Faults are ranked by step, stage, environment and item, so the one that is reported doesn't
// depend on how the environments are divided among blocks.
RCUDAENV_OUTLINE void report(Mailbox box, int first_site, int site, int step, int stage, Dim3 where,
                             double detail, double second_detail) {
  const Rank rank{u64{static_cast<unsigned>(step)} << 32 | static_cast<unsigned>(stage),
                  u64{where.x} << 32 | where.y};
  mail::post(box,
             {first_site, first_site + site, rank, {{}, where, {}, {}}, {detail, second_detail}});
}

template <int Envs, int Threads>
class Block {
 public:
  static constexpr int threads = Threads;

  const Launch& launch;
  const int first_env;
  const int envs;
  Clock clock{};

  RCUDAENV_INLINE Block(const Launch& given, i64 index)
      : launch(given),
        first_env(static_cast<int>(index) * given.envs_per_block),
        envs(lesser(given.envs_per_block, given.n_envs - first_env)) {}

  // Calls f(env, item) for `Count` items of each environment.
  template <int Count, class F>
  RCUDAENV_INLINE void each(const F& f) const {
#ifdef __CUDACC__
    const unsigned end = envs * Count;
    RCUDAENV_NO_UNROLL
    for (unsigned k = threadIdx.x; k < end; k += Threads) {
      f(Envs == 1 ? 0 : k / Count, Envs == 1 ? k : k % Count);
      if (Envs * Count <= Threads) break;
    }
#else
    for (int env = 0; env < envs; ++env) {
      for (int item = 0; item < Count; ++item) f(env, item);
    }
#endif
  }

  template <int Count, class F>
  RCUDAENV_INLINE void each_selected(const F& f) const {
#ifdef __CUDACC__
    each<Count>([&](int env, int item) {
      if (clock.selected[env] != 0) f(env, item);
    });
#else
    each<1>([&](int env, int /*item*/) RCUDAENV_LAMBDA {
      if (clock.selected[env] == 0) return;
      for (int item = 0; item < Count; ++item) f(env, item);
    });
#endif
  }

  RCUDAENV_INLINE void sync() const { ThreadBlock{}.sync(); }

  RCUDAENV_INLINE bool any(bool is_so) const { return ThreadBlock{}.any(is_so); }

  // This block's part of the array at `address`.
  template <class F>
  RCUDAENV_INLINE F part_of(void* address) const {
    return {static_cast<typename F::Element*>(address) + i64{first_env} * F::size};
  }

  // Moves a field between device memory and shared memory.
  template <class F>
  RCUDAENV_INLINE void copy_all(F from, F to) const {
    each<F::size>([&](int env, int k) RCUDAENV_LAMBDA { to.of(env)[k] = from.of(env)[k]; });
  }

  RCUDAENV_INLINE bool takes_step() {
    if (steps_ == launch.steps || any(is_halted_ || is_cancelled())) return false;
    ++steps_;
    budget_ = 0;
    end_stage_ = launch.end_stage;
    return true;
  }

  RCUDAENV_INLINE bool enters(int stage) {
    stage_ = stage;
    return stage >= launch.first_stage && stage < end_stage_ && stage != launch.skipped_stage;
  }

  // For a stage that skip_to_next_step() must not skip.
  RCUDAENV_INLINE bool launch_has(int stage) const {
    return stage >= launch.first_stage && stage < launch.end_stage;
  }

  RCUDAENV_INLINE void skip_to_next_step() { end_stage_ = 0; }

  // Calls phase(reporter, draws), unless this thread has failed before.
  template <class Phase>
  RCUDAENV_INLINE void call(int stream, int first_site, int env, int item, const Phase& phase) {
    if (is_halted_) return;
    PhaseReporter reporter{launch.box, budget_};
    Draws draws{launch.key, first_env + env, clock.ticks[env], stream, item};
    phase(reporter, draws);
    budget_ = reporter.budget;
    if (reporter.failed_site < 0 && !reporter.was_cut) return;

    is_halted_ = true;
    launch.status->is_broken = 1;
    if (reporter.was_cut) {
      launch.status->was_stopped = 1;
      return;
    }
    const Dim3 where{static_cast<unsigned>(first_env + env), static_cast<unsigned>(item),
                     static_cast<unsigned>(clock.time[env])};
    report(launch.box, launch.first_site, first_site + reporter.failed_site, clock.progress[env],
           stage_, where, reporter.details[0], reporter.details[1]);
  }

 private:
  // A GPU reads the host's flag across the bus, which is slow. So only one thread reads it, every
  // few milliseconds, and leaves a note in device memory for the blocks that are yet to start.
  RCUDAENV_INLINE bool is_cancelled() {
    volatile int& was_stopped = launch.status->was_stopped;
#ifdef __CUDACC__
    if (threadIdx.x != 0) return false;
    const auto now = static_cast<unsigned>(clock64());
    if (steps_ == 0) looked_at_ = now;
    if (steps_ == 0 && was_stopped == 0) return false;
    if (steps_ > 0 && now - looked_at_ < 1U << 22) return false;
    looked_at_ = now;
#else
    // The check can take a quarter as long as a small step.
    const bool was_small = !Cancellation::is_due(budget_);
    if (was_small && steps_ % 16 != 0 && *launch.box.cancellation.flag == 0) return false;
#endif
    if (!launch.box.cancellation.is_requested()) return false;
    was_stopped = 1;
    if (!launch.is_whole_step) launch.status->is_broken = 1;
    return true;
  }

  int steps_ = 0;
  int stage_ = 0;
  int end_stage_ = 0;
  int budget_ = 0;
  [[maybe_unused]] unsigned looked_at_ = 0;
  bool is_halted_ = false;
};

}  // namespace rcudaenv::env

// Starts the definition of the kernel `env_kernel`, which has `launch`, `addresses` and
// `block_index`.
#ifdef __CUDACC__
#define RCUDAENV_PHASE RCUDAENV_INLINE
#define RCUDAENV_ENV_KERNEL(threads, fields)                                                 \
  RCUDAENV_INLINE void run_block(const Launch&, const Addresses<fields>&, i64);              \
  RCUDAENV_KERNEL void __launch_bounds__(threads) env_kernel(                                \
      const __grid_constant__ Launch launch, const __grid_constant__ Addresses<fields> at) { \
    run_block(launch, at, blockIdx.x);                                                       \
  }                                                                                          \
  RCUDAENV_INLINE void run_block(const Launch& launch, const Addresses<fields>& addresses,   \
                                 i64 block_index)
#else
#define RCUDAENV_PHASE static inline
#define RCUDAENV_ENV_KERNEL(threads, fields)                                 \
  static void run_block(Launch, const Addresses<fields>&, i64);              \
  RCUDAENV_KERNEL void env_kernel(const void* const* arguments, i64 block) { \
    run_block(*static_cast<const Launch*>(arguments[0]),                     \
              *static_cast<const Addresses<fields>*>(arguments[1]), block);  \
  }                                                                          \
  static void run_block(const Launch launch, const Addresses<fields>& addresses, i64 block_index)
#endif
