// Moves numbers between the arrays of tasks that stay on the device.
#pragma once

#include <rcudaenv/core/block.h>

namespace rcudaenv {

// One number of each task.
struct Strided {
  double* first;
  i64 stride;

  RCUDAENV_INLINE double& operator[](int task) const { return first[task * stride]; }
};

// Sets each target to the sum of its addends, for each task that is wanted. A block takes a span of
// the targets, for some tasks.
struct Combine : BlockDefaults {
  static constexpr int blocks_per_multiprocessor = 4;

  const Strided* targets;
  int target_count;
  const int* starts;  // [target], and then the end of the last
  const Strided* addends;

  const int* wanted;  // as in a ReducePlan, or null
  int tasks;
  int span;  // on a GPU it divides a block's threads
  int tasks_per_block;

  RCUDAENV_INLINE void operator()(ThreadBlock block) const {
    const auto spans = static_cast<int>(divide_up(target_count, span));
    const int first_task = static_cast<int>(block.index / spans) * tasks_per_block;
    const int first_target = static_cast<int>(block.index % spans) * span;
    const int end = lesser(first_target + span, target_count);
#ifdef __CUDACC__
    const int task = first_task + static_cast<int>(threadIdx.x) / span;
    const int target = first_target + static_cast<int>(threadIdx.x) % span;
    if (is_wanted(task) && target < end) combine(task, target);
#else
    for (int task = first_task; task < first_task + tasks_per_block; ++task) {
      if (!is_wanted(task)) continue;
      for (int target = first_target; target < end; ++target) combine(task, target);
    }
#endif
  }

 private:
  RCUDAENV_INLINE bool is_wanted(int task) const {
    return task < tasks && (wanted == nullptr || wanted[task] == 1);
  }

  RCUDAENV_INLINE void combine(int task, int target) const {
    double sum = -0.0;  // which keeps the sign of a zero
    for (int i = starts[target]; i < starts[target + 1]; ++i) sum += addends[i][task];
    targets[target][task] = sum;
  }
};

}  // namespace rcudaenv
