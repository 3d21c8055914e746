// The map skeleton: a generated row function, applied to each element of its operands.
//
// The kernel takes a MapPlan, an Operand for each column and a Destination for each result. A row
// function that can fail has two more outputs: the site of its failure, or 0, and the detail.
#pragma once

#include <rcudaenv/map/plan.h>
#include <rcudaenv/math/row.h>

namespace rcudaenv {

// `Floats` has a bit for each column of floats, which a GPU then needn't convert at all.
template <int Columns, u64 Floats, int Results, int RowsPerThread>
struct MappedRow {
  static constexpr int columns = Columns;
  static constexpr u64 floats = Floats;
  static constexpr int results = Results;
  static constexpr int rows_per_thread = RowsPerThread;

  struct {
    Watch watch;
  } memory;
  Real values[Columns];

  template <class T, class Index>
  RCUDAENV_INLINE Real load(int column, Index /*at*/, const Rows& /*rows*/) const {
    return values[column];
  }
};

template <class T, int Count>
struct Several {
  T at[Count];
};

RCUDAENV_INLINE void raise_to(u64* word, u64 x) {
#ifdef __CUDACC__
  if (*static_cast<volatile u64*>(word) < x) atomicMax(word, x);
#else
  u64 seen = __atomic_load_n(word, __ATOMIC_RELAXED);
  while (seen < x &&
         !__atomic_compare_exchange_n(word, &seen, x, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
#endif
}

RCUDAENV_INLINE void report_failure(const MapPlan& plan, i64 row, double site, double detail) {
  if (site == 0) return;
  const u64 rank = ~static_cast<u64>(row - plan.first_row) << 32;
  raise_to(&plan.faults->failure[0], rank | static_cast<u64>(site));
  raise_to(&plan.faults->failure[1], rank | to_bits(detail) >> 32);
  raise_to(&plan.faults->failure[2], rank | (to_bits(detail) & 0xffffffffULL));
}

}  // namespace rcudaenv

#ifdef __CUDACC__
#include <rcudaenv/map/gpu.h>
#else
#include <rcudaenv/map/cpu.h>
#endif
