// The reduction skeleton on a GPU. Sums stay in registers until a team's rows are done, so all that
// is written to memory is one Sum for each block and output, however many rows there are.
#pragma once

#include <rcudaenv/core/column.h>
#include <rcudaenv/math/elementary.h>
#include <rcudaenv/reduce/plan.h>

namespace rcudaenv {

constexpr unsigned whole_warp = 0xffffffffU;

namespace detail {

// Leaves the sums over each run of `width` lanes in all of them.
template <int Outputs>
RCUDAENV_INLINE void sum_lanes(Sum (&sums)[Outputs], int width) {
  RCUDAENV_NO_UNROLL
  for (int distance = width / 2; distance > 0; distance /= 2) {
    sums[0].add(Sum{__shfl_xor_sync(whole_warp, sums[0].high, distance),
                    __shfl_xor_sync(whole_warp, sums[0].low, distance)});
    RCUDAENV_UNROLL
    for (int output = 1; output < Outputs; ++output) {
      sums[output].high += __shfl_xor_sync(whole_warp, sums[output].high, distance);
    }
  }
}

// One thread's rows of a task. Neighbouring threads take neighbouring rows, so loads coalesce.
// If the row function cooperates, all of a team take the same number of strips.
template <class Row, int Width>
RCUDAENV_INLINE void sum_thread_rows(const ReducePlan& plan, Row row, int task, int part,
                                     Sum (&sums)[Row::outputs]) {
  const int tile = plan.team_size * Width;
  const int member = threadIdx.x % plan.team_size;
  const double* parameters =
      Row::inline_parameters ? plan.inline_parameters : plan.parameters_of(task);
  row.start(task, (part * plan.team_size + member) / warp_threads);
  const RowRange rows = plan.assign(task, row);

  RCUDAENV_NO_UNROLL
  for (i64 first = rows.first + part * tile; first < rows.end; first += plan.parts * tile) {
    const Strip<Width> strip{first + member, rows.end - 1, plan.team_size};
    if (!Row::cooperates && !strip.is_real(0)) break;  // which spares the row its own tests
    double values[Row::outputs][Width];
    row(parameters, strip, values);

    RCUDAENV_EACH_LANE
    for (int lane = 0; lane < Width; ++lane) {
      if (!strip.is_real(lane)) continue;
      sums[0].add(values[0][lane]);
      RCUDAENV_UNROLL
      for (int output = 1; output < Row::outputs; ++output) {
        sums[output].high += values[output][lane];
      }
    }
  }
}

// Adds up the warps of each team, into the totals or, if there are several parts, the partials.
template <int Outputs>
RCUDAENV_INLINE void sum_warps(const ReducePlan& plan, int task, int part,
                               const Sum (&sums)[Outputs]) {
  __shared__ Sum warp_sums[gpu_block_threads / warp_threads][Outputs];
  if (threadIdx.x % warp_threads == 0) {
    RCUDAENV_UNROLL
    for (int output = 0; output < Outputs; ++output) {
      warp_sums[threadIdx.x / warp_threads][output] = sums[output];
    }
  }
  __syncthreads();
  if (task >= plan.tasks) return;

  const int warps = plan.team_size / warp_threads;
  const int first_warp = threadIdx.x / plan.team_size * warps;
  for (int output = threadIdx.x % plan.team_size; output < Outputs; output += plan.team_size) {
    Sum sum = warp_sums[first_warp][output];
    for (int warp = 1; warp < warps; ++warp) sum.add(warp_sums[first_warp + warp][output]);
    if (plan.parts > 1) {
      plan.partials[(task * Outputs + output) * plan.parts + part] = sum;
    } else {
      plan.finish(task * Outputs + output, sum);
    }
  }
}

// Whether this block is the last of its task to have written its partials.
RCUDAENV_INLINE bool finishes_last(const ReducePlan& plan, int task) {
  __threadfence();
  __syncthreads();
  bool is_last = false;
  if (threadIdx.x == 0) {
    const unsigned last_ticket = plan.parts - 1;
    is_last = atomicInc(&plan.tickets[task], last_ticket) == last_ticket;  // and wraps to zero
    __threadfence();
  }
  return __syncthreads_or(is_last);
}

template <int Outputs>
RCUDAENV_INLINE void sum_parts(const ReducePlan& plan, int task) {
  constexpr int width = Outputs <= 4 ? 32 : (Outputs <= 16 ? 8 : 4);  // threads for an output
  for (int first = 0; first < Outputs; first += gpu_block_threads / width) {
    const int output = first + threadIdx.x / width;
    const int parts = output < Outputs ? plan.parts : 0;
    const Sum* partials = plan.partials + (task * Outputs + output) * plan.parts;
    Sum sum[1] = {};
    RCUDAENV_UNROLL_BY_8
    for (int part = threadIdx.x % width; part < parts; part += width) {
      // From the L2 cache: this multiprocessor's L1 does not see the others' stores.
      sum[0].add(bit_cast<Sum>(__ldcg(reinterpret_cast<const double2*>(partials + part))));
    }
    sum_lanes(sum, width);
    if (parts > 0 && threadIdx.x % width == 0) plan.finish(task * Outputs + output, sum[0]);
  }
}

template <class Row, int Width>
RCUDAENV_INLINE void reduce_block(const ReducePlan& plan, const Row& row) {
  const int teams = gpu_block_threads / plan.team_size;
  const int task = blockIdx.x / plan.parts * teams + threadIdx.x / plan.team_size;
  const int part = blockIdx.x % plan.parts;

  load_tables();
  Sum sums[Row::outputs] = {};
  if (task < plan.tasks) sum_thread_rows<Row, Width>(plan, row, task, part, sums);
  sum_lanes(sums, lesser(plan.team_size, warp_threads));

  if (plan.team_size > warp_threads) {
    sum_warps(plan, task, part, sums);
    if (plan.parts > 1 && finishes_last(plan, task)) sum_parts<Row::outputs>(plan, task);
  } else if (task < plan.tasks && threadIdx.x % plan.team_size == 0) {
    RCUDAENV_UNROLL
    for (int output = 0; output < Row::outputs; ++output) {
      plan.finish(task * Row::outputs + output, sums[output]);
    }
  }
}

}  // namespace detail

template <class Row, int Width>
__global__ void __launch_bounds__(gpu_block_threads, Row::blocks_per_multiprocessor)
    reduce_rows(const __grid_constant__ ReducePlan plan, const __grid_constant__ Row row) {
  detail::reduce_block<Row, Width>(plan, row);
}

}  // namespace rcudaenv

// Defines the kernel of a generated row function, under a name that a module can look up.
#define RCUDAENV_REDUCE_KERNEL(name, Row)                                                   \
  RCUDAENV_KERNEL void __launch_bounds__(gpu_block_threads, Row::blocks_per_multiprocessor) \
      name(const __grid_constant__ ReducePlan plan, const __grid_constant__ Row row) {      \
    detail::reduce_block<Row, lanes>(plan, row);                                            \
  }
