// Runs the reduction skeleton: chooses its shape for the device, and cuts long work into slices.
#pragma once

#include <rcudaenv/math/sum.h>

#include <vector>

#include "likelihood/row_kernels.h"
#include "runtime/device/watch.h"

namespace rcudaenv {

// A row function with its data.
struct Reduction {
  RowKernels kernels;
  const void* row_function;
  i64 first_row;
  i64 end_row;
  double multiply_adds_per_row;  // a rough estimate, to size the slices

  int accumulator_blocks = 0;  // if it has accumulators, the blocks that there is room for
  bool is_watched = false;     // it has loops that consult a Watch
  int team_blocks = 1;         // neighbouring blocks that must take neighbouring rows together
};

// Parameter sets of one size, in host memory.
struct Tasks {
  const double* parameters;  // [task][parameter]
  int parameters_per_task;
  int count;  // from 1 to max_tasks()

  // Each task's own rows, for a row function that `has_separate_tasks`. The Reduction's rows then
  // run from 0 to the length of the longest.
  const TaskRows* rows = nullptr;

  const double* on_device = nullptr;  // a copy of the parameters, if there is one already
};

// How many tasks one call of reduce() takes.
int max_tasks(Device& device, const RowKernels& kernels, int parameters_per_task);

// How many `team_blocks` there is room for. They wait for each other, so all of the launch's blocks
// must fit on the GPU at once.
int max_team_blocks(const Device& device, const RowKernels& kernels, int tasks);

// Adds the sums over all rows to `sums`, which is [task][output] or else empty.
void reduce(Device& device, const Reduction& reduction, const Tasks& tasks, std::vector<Sum>& sums);

// Tasks whose parameters and sums stay on the device.
struct ResidentTasks {
  ResidentTasks(Device& device, int tasks, int outputs);

  int count;
  const double* parameters = nullptr;  // [task][parameter]
  const int* wanted = nullptr;         // as in a ReducePlan
  Sum* totals = nullptr;               // [task][output]
  bool has_totals = false;             // of earlier rows

  Buffer partials;
  Buffer tickets;
};

// The same as reduce(), but it waits for nothing, so it can be captured. The row function has so
// many `bytes`.
void queue_reduction(Device& device, const Reduction& reduction, std::size_t bytes,
                     int parameters_per_task, ResidentTasks& tasks);

}  // namespace rcudaenv
