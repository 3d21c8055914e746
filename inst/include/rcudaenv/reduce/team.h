// The threads that work on one group. All compute the same numbers, except in a loop whose steps
// are independent: there each takes some steps, and then all get the same totals. A CPU's team is
// one thread.
#pragma once

#include <rcudaenv/math/row.h>
#include <rcudaenv/reduce/reduce.h>
#include <rcudaenv/reduce/row_memory.h>

namespace rcudaenv {

#ifdef __CUDACC__

// Returns the `x` of each of a team's neighbouring `blocks`, valid until the next call. The blocks
// wait for each other, so the launch must be cooperative.
static __device__ __noinline__ const double* all_gather(ExchangeSlot* slots, unsigned blocks,
                                                        double x) {
  __shared__ double offers[most_team_blocks];
  __shared__ unsigned turn;
  ExchangeSlot* first = slots + (blockIdx.x & ~(blocks - 1));
  __syncthreads();
  if (threadIdx.x == 0) {
    volatile unsigned& round = first->round;
    const unsigned now = round;
    turn = now % 2;
    slots[blockIdx.x].offers[now % 2] = x;
    __threadfence();
    if (atomicInc(&first->arrivals, blocks - 1) == blocks - 1) {  // and wraps to zero
      __threadfence();
      round = now + 1;
    }
    while (round == now) continue;
    __threadfence();
  }
  __syncthreads();
  if (threadIdx.x < blocks) offers[threadIdx.x] = __ldcg(&first[threadIdx.x].offers[turn]);
  __syncthreads();
  return offers;
}

// `size` threads, `stride` apart. If they reach beyond a warp, whole blocks call together.
struct Partners {
  int size;
  int stride;
  ExchangeSlot* slots;

  RCUDAENV_INLINE int member() const {
    return ((blockIdx.x * gpu_block_threads + threadIdx.x) >> (__ffs(stride) - 1)) & (size - 1);
  }

  // Sums over the partners by a butterfly reduction, so that all get the same bits.
  template <class... Totals>
  RCUDAENV_INLINE void add_up(Totals&... totals) const {
    if (size == 1) return;
    const unsigned members = within_warp();
    RCUDAENV_NO_UNROLL
    for (int distance = stride; distance < lesser(size * stride, warp_threads); distance *= 2) {
      ((totals += __shfl_xor_sync(members, totals, distance)), ...);
    }
    if (spans_warps()) ((totals = sum_over_warps(totals, slots, blocks())), ...);
  }

  // The largest if `Sign` is 1, or else the smallest. NA wins over NaN, NaN over numbers, and the
  // first of equals.
  template <int Sign>
  RCUDAENV_INLINE void keep_extreme(double& best, double& position) const {
    const auto rank = [](double x) { return int{is_nan(x)} + int{is_na(x)}; };
    const unsigned members = within_warp();
    RCUDAENV_NO_UNROLL
    for (int distance = stride; distance < size * stride; distance *= 2) {
      const double other = exchange(members, best, distance, slots, blocks());
      const double place = exchange(members, position, distance, slots, blocks());
      const bool is_level = other == best || (is_nan(best) && rank(other) == rank(best));
      if (is_level ? place < position : rank(other) > rank(best) || Sign * other > Sign * best) {
        best = other;
        position = place;
      }
    }
  }

  template <int Sign>
  RCUDAENV_INLINE void keep_extreme(double& best) const {
    double position = member();
    keep_extreme<Sign>(best, position);
  }

  // Whether all partners go on. Ctrl-C must stop them at one step, or some would wait for ever.
  RCUDAENV_INLINE bool agree(bool goes_on, Watch& watch) const {
    if (size == 1) return goes_on;
    goes_on = spans_warps() ? __syncthreads_and(goes_on) : __all_sync(within_warp(), goes_on);
    if (blocks() > 1) goes_on = sum_over_warps(goes_on ? 0 : 1, slots, blocks()) == 0;
    watch.stopped = !goes_on;
    return goes_on;
  }

 private:
  RCUDAENV_INLINE bool spans_warps() const { return size * stride > warp_threads; }
  RCUDAENV_INLINE int blocks() const { return size / gpu_block_threads; }

  RCUDAENV_INLINE unsigned within_warp() const {
    const int span = lesser(size * stride, warp_threads);
    unsigned members = 1;
    for (int distance = stride; distance < span; distance *= 2) members |= members << distance;
    return members << (threadIdx.x % warp_threads & ~(span - stride));
  }

  static __device__ __noinline__ double exchange(unsigned members, double x, int distance,
                                                 ExchangeSlot* slots, int blocks) {
    if (distance < warp_threads) return __shfl_xor_sync(members, x, distance);
    if (distance >= gpu_block_threads) {
      return all_gather(slots, blocks,
                        x)[(blockIdx.x ^ distance / gpu_block_threads) & (blocks - 1)];
    }
    __shared__ double offers[gpu_block_threads];
    offers[threadIdx.x] = x;
    __syncthreads();
    x = offers[threadIdx.x ^ distance];
    __syncthreads();
    return x;
  }

  static __device__ __noinline__ double sum_over_warps(double x, ExchangeSlot* slots, int blocks) {
    __shared__ double partial_sums[gpu_block_threads];
    partial_sums[threadIdx.x] = x;
    __syncthreads();
    double sum = partial_sums[threadIdx.x % warp_threads];
    for (int at = warp_threads; at < gpu_block_threads; at += warp_threads) {
      sum += partial_sums[at + threadIdx.x % warp_threads];
    }
    __syncthreads();
    if (blocks <= 1) return sum;

    const double* offers = all_gather(slots, blocks, sum);
    sum = offers[0];
    for (int block = 1; block < blocks; ++block) sum += offers[block];
    return sum;
  }
};

struct Team {
  Partners rows;
  Partners draws;
  Partners whole;

  RCUDAENV_INLINE Team(TeamShape shape, ExchangeSlot* slots)
      : rows{shape.rows, 1, slots},
        draws{shape.draws, shape.rows, slots},
        whole{shape.rows * shape.draws, 1, slots} {}

  // The skeleton counts a row for each member.
  RCUDAENV_INLINE Rows groups_of(const Rows& strip) const {
    const int shift = __ffs(whole.size) - 1;
    return {strip.first >> shift, strip.last >> shift, 1};
  }
};

#else

struct Partners {
  static constexpr int size = 1;

  static RCUDAENV_INLINE int member() { return 0; }
  template <class... Totals>
  static RCUDAENV_INLINE void add_up(Totals&... /*totals*/) {}
  template <int Sign, class... Found>
  static RCUDAENV_INLINE void keep_extreme(Found&... /*found*/) {}
  static RCUDAENV_INLINE bool agree(bool goes_on, Watch& /*watch*/) { return goes_on; }
};

struct Team {
  Partners rows;
  Partners draws;
  Partners whole;

  RCUDAENV_INLINE Team(TeamShape /*shape*/, ExchangeSlot* /*slots*/) {}
  static RCUDAENV_INLINE Rows groups_of(const Rows& strip) { return strip; }
};

#endif

}  // namespace rcudaenv
