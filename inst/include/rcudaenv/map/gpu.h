// The map skeleton on a GPU. Include it through map.h.
//
// A cheap function is limited by memory bandwidth, and reaching that takes many loads in flight. So
// a thread reads several rows of every column before it computes any.
#pragma once

namespace rcudaenv {

template <class T, int Width>
RCUDAENV_INLINE void read_as(const Operand& from, const Strip<Width>& strip, double (&out)[Width]) {
  const T* data = static_cast<const T*>(from.column.data);
  T values[Width];
  if (data == nullptr) {
    RCUDAENV_UNROLL
    for (int k = 0; k < Width; ++k) values[k] = static_cast<T>(from.value);
  } else if (from.length > strip.last) {
    RCUDAENV_UNROLL
    for (int k = 0; k < Width; ++k) values[k] = data[strip.row(k)];
  } else {
    RCUDAENV_UNROLL
    for (int k = 0; k < Width; ++k) values[k] = data[strip.row(k) % from.length];
  }
  RCUDAENV_UNROLL
  for (int k = 0; k < Width; ++k) out[k] = to_double(values[k]);
}

template <class Row>
RCUDAENV_INLINE void map_rows(const MapPlan& plan, const Operand* operands,
                              const Destination* destinations) {
  constexpr int width = Row::rows_per_thread;
  const Strip<width> strip{
      plan.first_row + i64{blockIdx.x} * (map_block_threads * width) + threadIdx.x,
      plan.end_row - 1, map_block_threads};
  if (!strip.is_real(0)) return;

  double in[Row::columns][width];
  RCUDAENV_UNROLL
  for (int c = 0; c < Row::columns; ++c) {
    if ((Row::floats >> c & 1) != 0) {
      read_as<float>(operands[c], strip, in[c]);
    } else if (operands[c].column.type == ElementType::float64) {
      read_as<double>(operands[c], strip, in[c]);
    } else {
      read_as<int>(operands[c], strip, in[c]);
    }
  }

  Row row;
  row.memory.watch = plan.watch;
  RCUDAENV_UNROLL
  for (int k = 0; k < width; ++k) {
    if (!strip.is_real(k)) return;
    RCUDAENV_UNROLL
    for (int c = 0; c < Row::columns; ++c) row.values[c] = in[c][k];
    const i64 i = strip.first + k * map_block_threads;
    double out[Row::outputs][1];
    row(plan.invariants != nullptr ? plan.invariants : plan.inline_invariants, Rows{i, i, 1}, out);

    RCUDAENV_UNROLL
    for (int r = 0; r < Row::results; ++r) {
      if (destinations[r].put(i, out[r][0])) raise_to(&plan.faults->overflowed, 1);
    }
    if constexpr (Row::outputs > Row::results) {
      report_failure(plan, i, out[Row::results][0], out[Row::results + 1][0]);
    }
  }
}

}  // namespace rcudaenv

#define RCUDAENV_MAP_KERNEL(name, Row)                                      \
  RCUDAENV_KERNEL void __launch_bounds__(map_block_threads)                 \
      name(const __grid_constant__ MapPlan plan,                            \
           const __grid_constant__ Several<Operand, Row::columns> operands, \
           const __grid_constant__ Several<Destination, Row::results> to) { \
    map_rows<Row>(plan, operands.at, to.at);                                \
  }
