// Accumulators hold the sums over rows that are too many for registers, or whose slot depends on a
// loop's counter. Each warp, or each block on a CPU, adds to its own copy of them. Every lane must
// make the same calls with the same slots, and lanes past the last row must add zeros.
#pragma once

#include <rcudaenv/core/column.h>
#include <rcudaenv/math/operations.h>
#include <rcudaenv/reduce/reduce.h>
#include <rcudaenv/reduce/row_memory.h>

namespace rcudaenv {

#ifdef __CUDACC__

// Lanes write up to 32 values each to a tile in shared memory, and then each reads one slot's
// values across it. That costs a fifth of shuffling for every slot.
class Accumulator {
 public:
  RCUDAENV_INLINE explicit Accumulator(double* copy) : copy_(copy) {}
  RCUDAENV_INLINE ~Accumulator() { flush(); }

  RCUDAENV_INLINE void add(int slot, Real value) {
    hold(slot, value);
    if (filled_ == warp_threads) flush();
  }

  // For up to 32 calls between flushes. With no branch in it, a loop's loads can overlap.
  RCUDAENV_INLINE void hold(int slot, Real value) {
    line(filled_)[lane()] = value;
    slot_ = lane() == filled_++ ? slot : slot_;
  }

  // Adds to consecutive slots, of which there are at most 32.
  template <int Count>
  RCUDAENV_INLINE void add_run(int first_slot, const Real (&values)[Count]) {
    flush();
    fill<Count>(values);
    if (lane() < Count) add_to_copy(first_slot + lane(), sum_of(lane()));
    __syncwarp();
  }

  // Adds down[i] * across[j] to the slot first_slot + 32 i + j. Lane j takes across[j] of every
  // row, and then each line of `down` is read by all lanes at once.
  template <int Across, int Down>
  RCUDAENV_INLINE void add_outer(int first_slot, const Real* across, const Real* down) {
    static_assert(Across == warp_threads && Down == warp_threads);
    flush();
    double2 mine[warp_threads / 2];
    fill<Across>(across);
    RCUDAENV_UNROLL
    for (int k = 0; k < warp_threads / 2; ++k) mine[k] = pairs(lane())[k];
    __syncwarp();
    fill<Down>(down);
#pragma unroll 4
    for (int i = 0; i < warp_threads; ++i) {
      double2 sum{0, 0};
      RCUDAENV_UNROLL
      for (int k = 0; k < warp_threads / 2; ++k) {
        const double2 theirs = pairs(i)[k];
        sum = {fma(theirs.x, mine[k].x, sum.x), fma(theirs.y, mine[k].y, sum.y)};
      }
      add_to_copy(first_slot + i * warp_threads + lane(), sum.x + sum.y);
    }
    __syncwarp();
  }

  RCUDAENV_INLINE void flush() {
    if (filled_ == 0) return;
    __syncwarp();
    // Of the lanes with one slot, the first adds up all their lines, so that the order is fixed.
    unsigned peers = __match_any_sync(whole_warp, lane() < filled_ ? slot_ : -1);
    if (lane() < filled_ && lane() == __ffs(peers) - 1) {
      double sum = 0;
      RCUDAENV_NO_UNROLL
      for (; peers != 0; peers &= peers - 1) sum += sum_of(__ffs(peers) - 1);
      add_to_copy(slot_, sum);
    }
    __syncwarp();
    filled_ = 0;
  }

 private:
  static RCUDAENV_INLINE int lane() { return threadIdx.x % warp_threads; }

  // No other warp writes to this copy. The atomic instruction only saves waiting for a load.
  RCUDAENV_INLINE void add_to_copy(int slot, double x) {
    asm volatile("red.global.add.f64 [%0], %1;" ::"l"(__cvta_generic_to_global(copy_ + slot)),
                 "d"(x)
                 : "memory");
  }

  // The extra pair puts the lines in different banks.
  static RCUDAENV_INLINE double2* pairs(int index) {
    __shared__ double2 tile[gpu_block_threads][warp_threads / 2 + 1];
    return tile[threadIdx.x - lane() + index];
  }

  static RCUDAENV_INLINE double* line(int index) { return &pairs(index)->x; }

  template <int Count>
  static RCUDAENV_INLINE void fill(const Real* values) {
    RCUDAENV_UNROLL
    for (int i = 0; i < Count; ++i) line(i)[lane()] = values[i];
    __syncwarp();
  }

  static RCUDAENV_INLINE double sum_of(int index) {
    double2 sum{0, 0};
    RCUDAENV_UNROLL_BY_8
    for (int k = 0; k < warp_threads / 2; ++k)
      sum = {sum.x + pairs(index)[k].x, sum.y + pairs(index)[k].y};
    return sum.x + sum.y;
  }

  double* copy_;
  int filled_ = 0;
  int slot_ = 0;
};

#else

class Accumulator {
 public:
  RCUDAENV_INLINE explicit Accumulator(double* copy) : copy_(copy) {}

  RCUDAENV_INLINE void add(int slot, Real value) {
    double sum = value[0] + value[lanes / 2];
    RCUDAENV_UNROLL
    for (int lane = 1; lane < lanes / 2; ++lane) sum += value[lane] + value[lane + lanes / 2];
    copy_[slot] += sum;
  }

  RCUDAENV_INLINE void hold(int slot, Real value) { add(slot, value); }
  RCUDAENV_INLINE void flush() {}

  template <int Count>
  RCUDAENV_INLINE void add_run(int first_slot, const Real (&values)[Count]) {
    for (int i = 0; i < Count; ++i) add(first_slot + i, values[i]);
  }

  // Adds each down[i] * across[j], a panel at a time. The panel's part of `across` is transposed
  // into registers, so that lanes become columns and nothing is summed across a vector.
  template <int Across, int Down>
  __attribute__((noinline)) void add_outer(int first_slot, const Real* across, const Real* down) {
    constexpr int vectors = cpu_panel_width / lanes;
    double* sums = copy_ + first_slot;
    for (int first = 0; first < Across; first += cpu_panel_width) {
      Real panel[vectors][lanes];
      RCUDAENV_UNROLL
      for (int k = 0; k < cpu_panel_width; ++k) {
        panel[k / lanes][k % lanes] = from_lanes([&](int column) RCUDAENV_LAMBDA {
          const int j = first + k / lanes * lanes + column;
          return Across % cpu_panel_width == 0 || j < Across ? across[j][k % lanes] : 0.0;
        });
      }
      for (int i = 0; i < Down; ++i) {
        RCUDAENV_UNROLL
        for (int v = 0; v < vectors; ++v, sums += lanes) {
          Real sum;
          __builtin_memcpy(&sum, sums, sizeof sum);
          RCUDAENV_UNROLL
          for (int row = 0; row < lanes; ++row)
            sum = multiply_add(down[i][row], panel[v][row], sum);
          __builtin_memcpy(sums, &sum, sizeof sum);
        }
      }
    }
  }

 private:
  double* copy_;
};

#endif

}  // namespace rcudaenv
