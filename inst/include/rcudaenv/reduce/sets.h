// The skeleton for a likelihood's work on its parameters alone, where many sets of those are on the
// device. A thread takes one set. The host interprets the same work for sets that it holds itself.
#pragma once

#define RCUDAENV_ONE_LANE

#include <rcudaenv/math/row.h>
#include <rcudaenv/reduce/set_plan.h>

namespace rcudaenv {

constexpr int in_gradient = -1;

// The base of a generated function. `Hoisted`, `Seeds` and `Results` are places in the set's work,
// though the results may be `in_gradient`. So many of them are `Cleared` first.
template <int Parameters, int Hoisted, int Seeds, int Results, int Cleared, int Constants>
struct SetFunction {
  RCUDAENV_INLINE SetFunction(const SetPlan& plan, int set)
      : memory{plan.watch},
        constants(plan.constants + Constants),
        parameters_(plan.parameters + i64{set} * Parameters),
        work_(plan.work + i64{set} * plan.work_size),
        results_(Results == in_gradient ? plan.gradients + i64{set} * Parameters
                                        : work_ + Results) {
    memory.watch.signals += set;
    for (int slot = 0; slot < Cleared; ++slot) results_[slot] = 0;
  }

  RCUDAENV_INLINE const double* inputs_from(int first) const {
    return first < Parameters ? parameters_ + first : work_ + (Hoisted + first - Parameters);
  }

  RCUDAENV_INLINE Real input(int position) const {
#ifdef __CUDACC__
    if (position < Parameters) return __ldg(parameters_ + position);  // which no store holds up
#endif
    return *inputs_from(position);
  }

  RCUDAENV_INLINE Real seed(int position) const { return work_[Seeds + position]; }
  RCUDAENV_INLINE void set(int slot, Real value) const { results_[slot] = value; }

  template <class Index>
  RCUDAENV_INLINE void add(Index slot, Real value) const {
    results_[static_cast<int>(slot)] += value;
  }

  struct {
    Watch watch;
  } memory;
  const double* constants;

 private:
  const double* parameters_;
  double* work_;
  double* results_;
};

template <class... Functions>
RCUDAENV_INLINE void run_set(const SetPlan& plan, int set) {
  if (set < plan.sets && plan.wanted[set] == 1) (Functions(plan, set)(Rows{0, 0, 1}), ...);
}

}  // namespace rcudaenv

// Defines a kernel that runs the functions in turn for each set.
#ifdef __CUDACC__
#define RCUDAENV_SET_KERNEL(name, ...)                                          \
  RCUDAENV_KERNEL void __launch_bounds__(SetPlan::gpu_block_threads)            \
      name(const __grid_constant__ SetPlan plan) {                              \
    load_tables();                                                              \
    run_set<__VA_ARGS__>(plan, blockIdx.x * plan.sets_per_block + threadIdx.x); \
  }
#else
#define RCUDAENV_SET_KERNEL(name, ...)                                               \
  RCUDAENV_KERNEL void name(const void* const* arguments, i64 block) {               \
    const auto& plan = *static_cast<const SetPlan*>(arguments[0]);                   \
    for (int i = 0; i < plan.sets_per_block; ++i)                                    \
      run_set<__VA_ARGS__>(plan, static_cast<int>(block) * plan.sets_per_block + i); \
  }
#endif
