// What the host tells one launch of the reduction skeleton (reduce.h).
#pragma once

#include <rcudaenv/math/sum.h>

namespace rcudaenv {

// How many rows a thread takes at a time. The narrow kernel is for too few rows to fill wide ones.
struct StripWidths {
  int narrow;
  int wide;
};

constexpr StripWidths cpu_strips = {4, 32};
constexpr StripWidths gpu_strips = {1, 4};

constexpr int gpu_block_threads = 128;
constexpr int warp_threads = 32;

// A row function inherits these members, and may declare its own versions of them.
struct RowDefaults {
  static constexpr int blocks_per_multiprocessor = 6;  // which caps a GPU thread's registers

  // True promises one task with its parameters in the plan, which a GPU reads as constants.
  static constexpr bool inline_parameters = false;

  // Whether a GPU's threads work together, so that those past the last row must run it too.
  static constexpr bool cooperates = true;

  // Whether each task has its own rows, in `task_rows`. That needs a `choose_resample()` too.
  static constexpr bool has_separate_tasks = false;

  // Each thread calls it on its own copy, before its first row. `worker` counts the task's warps,
  // or on a CPU its parts.
  RCUDAENV_INLINE void start(int /*task*/, int /*worker*/) {}
};

struct RowRange {
  i64 first;
  i64 end;
};

// The rows and the resample of a task, where tasks don't all have the same ones.
struct TaskRows {
  RowRange rows;
  i64 resample;
};

// A task is one parameter set, summed over a range of rows. Its rows are divided among `parts`
// teams of `team_size` threads, and the team that finishes last adds up the parts, always in the
// same order.
struct ReducePlan {
  static constexpr int max_inline_parameters = 128;

  i64 first_row;
  i64 end_row;
  int tasks;
  int parts;      // above 1 only where a team is a whole block
  int team_size;  // a power of two; 1 on a CPU

  int parameters_per_task;
  const double* parameters;   // [task][parameter], or null if they are in `inline_parameters`
  const TaskRows* task_rows;  // [task], or null. The rows above then count from each one's first

  Sum* partials;      // [task][output][part]
  unsigned* tickets;  // [task]: the parts finished so far, and zero between launches
  Sum* totals;        // [task][output]

  // For work that the host doesn't wait for.
  const int* wanted;    // [task], or null. A task has no rows unless this is 1
  bool adds_to_totals;  // an earlier launch has taken other rows

  // A few parameters travel with the launch, which saves a copy to the device.
  alignas(16) double inline_parameters[max_inline_parameters];

  RCUDAENV_INLINE const double* parameters_of(int task) const {
    return (parameters != nullptr ? parameters : inline_parameters) +
           i64{task} * parameters_per_task;
  }

  RCUDAENV_INLINE void finish(int total, Sum sum) const {
    if (adds_to_totals) sum.add(totals[total]);
    totals[total] = sum;
  }

  // Tells `row` of the task, and returns the rows that this launch takes of it.
  template <class Row>
  RCUDAENV_INLINE RowRange assign(int task, Row& row) const {
    if (wanted != nullptr && wanted[task] != 1) return {first_row, first_row};
    if constexpr (Row::has_separate_tasks) {
      const TaskRows own = task_rows[task];
      row.choose_resample(own.resample);
      return {lesser(own.rows.first + first_row, own.rows.end),
              lesser(own.rows.first + end_row, own.rows.end)};
    } else {
      return {first_row, end_row};
    }
  }
};

}  // namespace rcudaenv
