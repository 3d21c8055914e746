// The base of the reduction's generated row functions: how they read columns and where their
// results go.
#pragma once

#include <rcudaenv/math/row.h>
#include <rcudaenv/reduce/accumulator.h>
#include <rcudaenv/reduce/row_memory.h>

namespace rcudaenv {

RCUDAENV_INLINE int lane_index(int index, int /*lane*/) { return index; }
RCUDAENV_INLINE int lane_index(Real index, int lane) {
  return static_cast<int>(lane_of(index, lane));
}

// The rows of the data that a strip's lanes read, where they aren't neighbours.
#ifdef __CUDACC__
using Places = i64;
#else
using Places = i64 __attribute__((vector_size(8 * lanes)));
#endif

template <int Columns, bool HasSeparateTasks = false>
struct GeneratedRow : RowDefaults {
  static constexpr bool has_separate_tasks = HasSeparateTasks;

  RowMemory memory;
  const void* columns[Columns];

  RCUDAENV_INLINE void start(int task, int worker) {
    memory.accumulators += (i64{task} * memory.copies + worker) * memory.accumulator_slots;
    memory.scattered += i64{task} * memory.scatter_slots;
    if (memory.has_signals_by_task) memory.watch.signals += task;
    // It moves to where row 0 would be, as the columns are.
    const i64 shift = i64{task} * memory.tile_slots * memory.tile_stride - memory.tile_start;
    memory.tile = bit_cast<double*>(bit_cast<i64>(memory.tile) + shift * i64{sizeof(double)});
  }

  RCUDAENV_INLINE void choose_resample(i64 resample) {
    if (memory.draws != nullptr) memory.draws += resample * memory.unit_count;
  }

  // Element `at` of each row of a column, which is stored as R stores a matrix of T.
  template <class T, class Index>
  RCUDAENV_INLINE Real load(int column, Index at, const Rows& rows) const {
    return read(static_cast<const T*>(columns[column]), at, memory.rows, rows);
  }

  template <class T, class Index>
  RCUDAENV_INLINE Real load(int column, Index at, Places rows) const {
    const T* data = static_cast<const T*>(columns[column]);
#ifdef __CUDACC__
    return to_double(__ldg(data + lane_index(at, 0) * memory.rows + rows));
#else
    return from_lanes([&](int lane) RCUDAENV_LAMBDA {
      return to_double((data + lane_index(at, lane) * memory.rows)[rows[lane]]);
    });
#endif
  }

  // A product with a row of the data, which an earlier kernel has left in the tile.
  template <class Index>
  RCUDAENV_INLINE Real predictor(Index slot, const Rows& rows) const {
    return read<double>(memory.tile, slot, memory.tile_stride, rows);
  }

  RCUDAENV_INLINE Real pair_weight(int i, int j) const { return real(memory.pairs.at(i, j)); }

  template <class First, class Second>
  RCUDAENV_INLINE Real pair_weight(First i, Second j) const {
    return from_lanes([&](int lane) RCUDAENV_LAMBDA {
      return memory.pairs.at(lane_index(i, lane), lane_index(j, lane));
    });
  }

  // Each row's weight, times its count in a resample. It is 0 in the lanes past the last row.
  RCUDAENV_INLINE Real weight(const Rows& rows) const {
    Real given = memory.weights != nullptr ? read(memory.weights, 0, 0, rows) : real(1);
    if (has_separate_tasks && memory.draws != nullptr) {
      given *= from_lanes([&](int lane) RCUDAENV_LAMBDA { return times_drawn(rows.row(lane)); });
    }
    if (rows.is_real(lanes - 1)) return given;
    return from_lanes(
        [&](int lane) RCUDAENV_LAMBDA { return rows.is_real(lane) ? lane_of(given, lane) : 0.0; });
  }

  RCUDAENV_INLINE Real group_weight(const Rows& places) const {
    return from_lanes([&](int lane) RCUDAENV_LAMBDA {
      const int group = memory.order[places.row(lane)];
      double given = memory.weights != nullptr ? memory.weights[group] : 1;
      if (has_separate_tasks && memory.draws != nullptr) given *= times_drawn(group);
      return places.is_real(lane) ? given : 0.0;
    });
  }

  // Adds to a slot that may differ from lane to lane.
  template <class Index>
  RCUDAENV_INLINE void scatter(Index slot, Real value, const Rows& rows) const {
    for (int lane = 0; lane < lanes && rows.is_real(lane); ++lane) {
      memory.scattered[lane_index(slot, lane)].add(lane_of(value, lane));
    }
  }

  // Adds to each row's own result.
  template <class Index>
  RCUDAENV_INLINE void store(Index slot, Real value, const Rows& rows) const {
    for (int lane = 0; lane < lanes && rows.is_real(lane); ++lane) {
      *place_in_tile(lane_index(slot, lane), rows.row(lane)) += lane_of(value, lane);
    }
  }

  // Sets each row's own result. The tile has room for a strip's lanes past the last row.
  RCUDAENV_INLINE void stage(int slot, Real value, const Rows& rows) const {
#ifdef __CUDACC__
    if (rows.is_real(0)) *place_in_tile(slot, rows.first) = value;
#else
    using Unaligned __attribute__((aligned(8))) = Real;
    *reinterpret_cast<Unaligned*>(place_in_tile(slot, rows.first)) = value;
#endif
  }

 private:
  RCUDAENV_INLINE double* place_in_tile(int slot, i64 row) const {
    return memory.tile + (slot * memory.tile_stride + row);
  }

  RCUDAENV_INLINE double times_drawn(i64 row) const {
    return memory.draws[memory.units != nullptr ? memory.units[row] : row];
  }

  template <class T, class Index>
  RCUDAENV_INLINE Real read(const T* data, Index at, i64 stride, const Rows& rows) const {
#ifdef __CUDACC__
    return to_double(__ldg(data + lane_index(at, 0) * stride + rows.row(0)));
#else
    if constexpr (sizeof at == sizeof(int) && sizeof(T) == sizeof(double)) {
      data += at * stride;
      __builtin_prefetch(data + rows.first + 32);  // the hardware tracks only a few columns
      if (__builtin_expect(!rows.is_real(lanes - 1), 0)) return gather(data, 0, 0, rows);
      Real value;
      __builtin_memcpy(&value, data + rows.first, sizeof value);
      return value;
    } else {
      return gather(data, at, stride, rows);
    }
#endif
  }

#ifndef __CUDACC__
  template <class T, class Index>
  __attribute__((noinline, pure)) static Real gather(const T* data, Index at, i64 stride,
                                                     Rows rows) {
    return from_lanes([&](int lane) RCUDAENV_LAMBDA {
      return to_double(data[lane_index(at, lane) * stride + rows.row(lane)]);
    });
  }
#endif
};

}  // namespace rcudaenv
