// The map skeleton on a CPU. Include it through map.h.
//
// It works on runs of rows that stay in the L1 cache, so that the loop over the row function
// sees only whole vectors of doubles, whatever the operands' types and lengths.
#pragma once

namespace rcudaenv {

constexpr int map_run = 256;

// Returns the rows as doubles: in place, or else copied to `spare` and padded to a whole vector.
RCUDAENV_OUTLINE const double* read_run(const Operand& from, i64 first, int count, double* spare) {
  const Column column = from.column;
  const bool is_plain = column.data != nullptr && first + count <= from.length;
  if (is_plain && column.type == ElementType::float64 && count % lanes == 0) {
    return static_cast<const double*>(column.data) + first;
  }
  if (is_plain && column.type == ElementType::float32) {
    RCUDAENV_EACH_LANE
    for (int i = 0; i < count; ++i) spare[i] = static_cast<const float*>(column.data)[first + i];
  } else if (from.length == 1) {
    const double value = from[0];
    RCUDAENV_EACH_LANE
    for (int i = 0; i < count; ++i) spare[i] = value;
  } else {
    i64 at = first % from.length;
    for (int i = 0; i < count; ++i, at = at + 1 == from.length ? 0 : at + 1) spare[i] = column[at];
  }
  for (int i = count; i % lanes != 0; ++i) spare[i] = spare[count - 1];
  return spare;
}

// Returns whether an integer overflowed.
RCUDAENV_OUTLINE bool write_run(Destination to, i64 first, int count, const double* values) {
  bool overflowed = false;
  if (to.type == ElementType::float64) {
    __builtin_memcpy(static_cast<double*>(to.data) + first, values, sizeof(double) * count);
  } else {
    for (int i = 0; i < count; ++i) overflowed |= to.put(first + i, values[i]);
  }
  return overflowed;
}

template <class Row>
RCUDAENV_INLINE void map_rows(const MapPlan& plan, const Operand* operands,
                              const Destination* destinations, i64 block) {
  const i64 start = plan.first_row + block * plan.rows_per_block;
  const i64 end = lesser(start + plan.rows_per_block, plan.end_row);
  const double* invariants = plan.invariants != nullptr ? plan.invariants : plan.inline_invariants;
  Row row;
  row.memory.watch = plan.watch;

  double spare[Row::columns][map_run];
  double results[Row::outputs][map_run];
  for (i64 first = start; first < end; first += map_run) {
    const auto count = static_cast<int>(lesser<i64>(map_run, end - first));
    const double* in[Row::columns];
    for (int c = 0; c < Row::columns; ++c) in[c] = read_run(operands[c], first, count, spare[c]);

    for (int i = 0; i < count; i += lanes) {
      RCUDAENV_UNROLL
      for (int c = 0; c < Row::columns; ++c) {
        __builtin_memcpy(&row.values[c], in[c] + i, sizeof(Real));
      }
      double out[Row::outputs][lanes];
      row(invariants, Rows{first + i, end - 1, 1}, out);
      RCUDAENV_UNROLL
      for (int r = 0; r < Row::outputs; ++r) __builtin_memcpy(results[r] + i, out[r], sizeof(Real));
    }

    for (int r = 0; r < Row::results; ++r) {
      if (write_run(destinations[r], first, count, results[r]))
        raise_to(&plan.faults->overflowed, 1);
    }
    if constexpr (Row::outputs > Row::results) {
      for (int i = 0; i < count; ++i) {
        report_failure(plan, first + i, results[Row::results][i], results[Row::results + 1][i]);
      }
    }
  }
}

}  // namespace rcudaenv

#define RCUDAENV_MAP_KERNEL(name, Row)                                   \
  RCUDAENV_KERNEL void name(const void* const* arguments, i64 block) {   \
    map_rows<Row>(*static_cast<const MapPlan*>(arguments[0]),            \
                  static_cast<const Operand*>(arguments[1]),             \
                  static_cast<const Destination*>(arguments[2]), block); \
  }
