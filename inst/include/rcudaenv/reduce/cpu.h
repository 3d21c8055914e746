// The reduction skeleton on a CPU, where a block is one thread and one part of one task.
#pragma once

#include <rcudaenv/core/column.h>
#include <rcudaenv/reduce/plan.h>

namespace rcudaenv {
namespace detail {

// Each part is a run of whole strips, so a thread reads memory in order.
template <class Row, int Width>
RCUDAENV_INLINE void sum_part(const ReducePlan& plan, Row& row, int task, int part,
                              Sum (&sums)[Row::outputs]) {
  const RowRange rows = plan.assign(task, row);
  const i64 strips = (rows.end - rows.first + Width - 1) / Width;
  const i64 begin = rows.first + strips * part / plan.parts * Width;
  const i64 end = rows.first + strips * (part + 1) / plan.parts * Width;
  const double* parameters = plan.parameters_of(task);

  double high[Row::outputs][Width] = {};
  double low[Width] = {};
  for (i64 first = begin; first < end; first += Width) {
    const Strip<Width> strip{first, rows.end - 1, 1};
    double values[Row::outputs][Width];
    row(parameters, strip, values);

    for (i64 lane = rows.end - first; lane < Width; ++lane) {
      for (auto& output : values) output[lane] = 0;
    }
    RCUDAENV_EACH_LANE
    for (int lane = 0; lane < Width; ++lane) {
      add_compensated(high[0][lane], low[lane], values[0][lane]);
    }
    for (int output = 1; output < Row::outputs; ++output) {
      RCUDAENV_EACH_LANE
      for (int lane = 0; lane < Width; ++lane) high[output][lane] += values[output][lane];
    }
  }

  for (int output = 0; output < Row::outputs; ++output) {
    for (int lane = 0; lane < Width; ++lane) {
      sums[output].add(Sum{high[output][lane], output == 0 ? low[lane] : 0});
    }
  }
}

}  // namespace detail

// Static, because each instruction set has its own copy.
template <class Row, int Width>
static void reduce_rows(const void* const* arguments, i64 block) {
  const auto& plan = *static_cast<const ReducePlan*>(arguments[0]);
  Row row = *static_cast<const Row*>(arguments[1]);
  const auto task = static_cast<int>(block / plan.parts);
  const auto part = static_cast<int>(block % plan.parts);
  row.start(task, part);

  Sum sums[Row::outputs] = {};
  detail::sum_part<Row, Width>(plan, row, task, part, sums);

  Sum* partials = plan.partials + i64{task} * Row::outputs * plan.parts;
  for (int output = 0; output < Row::outputs; ++output) {
    partials[output * plan.parts + part] = sums[output];
  }
  const unsigned finished = __atomic_add_fetch(&plan.tickets[task], 1, __ATOMIC_ACQ_REL);
  if (finished < static_cast<unsigned>(plan.parts)) return;

  plan.tickets[task] = 0;
  for (int output = 0; output < Row::outputs; ++output) {
    Sum total{};
    for (int i = 0; i < plan.parts; ++i) total.add(partials[output * plan.parts + i]);
    plan.finish(task * Row::outputs + output, total);
  }
}

}  // namespace rcudaenv

// Defines the kernel of a generated row function, under a name that a module can look up.
#define RCUDAENV_REDUCE_KERNEL(name, Row)                              \
  RCUDAENV_KERNEL void name(const void* const* arguments, i64 block) { \
    reduce_rows<Row, lanes>(arguments, block);                         \
  }
