// How a block runs the stages of src/agents/model.h, which says what each one does. All of the
// block's threads call each of these functions, and each ends with a barrier.
#pragma once

#include <rcudaenv/agents/block.h>

namespace rcudaenv::env {

template <class T>
RCUDAENV_INLINE void raise_to(T* at, T x) {
  update_atomically(at, [=](T old) { return old < x ? x : old; });
}

template <bool Resets, class B>
RCUDAENV_INLINE void select_running(B& block) {
  const Clock& clock = block.clock;
  block.template each<1>([&](int env, int /*item*/) RCUDAENV_LAMBDA {
    clock.selected[env] = Resets || (clock.terminated[env] == 0 && clock.truncated[env] == 0);
    clock.ticks[env] += 1;
    clock.progress[env] = static_cast<int>(static_cast<unsigned>(clock.progress[env]) + 1);
  });
  block.sync();
}

template <class B, class Rewards>
RCUDAENV_INLINE void begin_step(B& block, Rewards rewards) {
  const Clock& clock = block.clock;
  block.template each_selected<1>([&](int env, int /*item*/) RCUDAENV_LAMBDA {
    ++clock.time[env];
    clock.terminated[env] = 0;
    clock.truncated[env] = clock.time[env] >= clock.episode_length[env];
  });
  block.template each<Rewards::size>([&](int env, int i)
                                         RCUDAENV_LAMBDA { rewards.of(env)[i] = 0; });
  block.sync();
}

template <class B, class Rewards, class Returns>
RCUDAENV_INLINE void add_rewards(B& block, Rewards rewards, Returns returns) {
  block.template each_selected<Rewards::size>(
      [&](int env, int i) RCUDAENV_LAMBDA { returns.of(env)[i] += rewards.of(env)[i]; });
  block.sync();
}

// If no episode has ended, the block skips the rest of the step.
template <class B>
RCUDAENV_INLINE void select_finished(B& block) {
  const Clock& clock = block.clock;
  const Episodes& kept = block.launch.episodes;
  bool has_any = false;
  block.template each<1>([&](int env, int /*item*/) RCUDAENV_LAMBDA {
    // Otherwise idle threads may read it too, which compute-sanitizer takes for a race.
    if (static_cast<volatile int*>(clock.selected)[env] == 0) return;
    const bool is_over = clock.terminated[env] != 0 || clock.truncated[env] != 0;
    clock.selected[env] = is_over;
    has_any = has_any || is_over;
    if (!is_over || kept.lengths == nullptr) return;
    const int slot = clock.episodes[env]++;
    kept.lengths[i64{block.first_env + env} * kept.slots + slot] =
        clock.terminated[env] != 0 ? clock.time[env] : -clock.time[env];
    raise_to(&block.launch.status->most_episodes, slot + 1);
  });
  if (!block.any(has_any)) block.skip_to_next_step();
}

template <class B, class Returns>
RCUDAENV_INLINE void keep_returns(B& block, Returns returns) {
  const Episodes& kept = block.launch.episodes;
  if (kept.lengths == nullptr) return;
  block.template each_selected<Returns::size>([&](int env, int i) RCUDAENV_LAMBDA {
    const i64 episode = i64{block.first_env + env} * kept.slots + block.clock.episodes[env] - 1;
    kept.returns[episode * Returns::size + i] = returns.of(env)[i];
  });
  block.sync();
}

template <class B, class Returns>
RCUDAENV_INLINE void begin_episode(B& block, Returns returns) {
  block.template each_selected<1>([&](int env, int /*item*/) RCUDAENV_LAMBDA {
    block.clock.time[env] = 0;
    block.clock.ticks[env] += 1;
  });
  block.template each_selected<Returns::size>([&](int env, int i)
                                                  RCUDAENV_LAMBDA { returns.of(env)[i] = 0; });
  block.sync();
}

template <int Value, class B, class To>
RCUDAENV_INLINE void fill(B& block, To to) {
  block.template each_selected<To::size>([&](int env, int k)
                                             RCUDAENV_LAMBDA { to.of(env)[k] = Value; });
  block.sync();
}

template <class B, class From, class To>
RCUDAENV_INLINE void copy(B& block, From from, To to) {
  block.template each_selected<To::size>([&](int env, int k)
                                             RCUDAENV_LAMBDA { to.of(env)[k] = from.of(env)[k]; });
  block.sync();
}

template <class B, class F>
RCUDAENV_INLINE void copy_unselected(B& block, F from, F to) {
  block.template each<F::size>([&](int env, int k) RCUDAENV_LAMBDA {
    if (block.clock.selected[env] == 0) to.of(env)[k] = from.of(env)[k];
  });
  block.sync();
}

template <class T, class Amount>
RCUDAENV_INLINE void add_as_in_r(T& to, Amount amount) {
  const double sum = to_double(to) + to_double(amount);
  to = T(0.5) == 0 ? to_integer(sum) : static_cast<T>(sum);
}

// Adds each item's amount at its position in `to`, unless that is negative. They are added in the
// order of the items, so that every run rounds alike.
template <class B, class Positions, class Amounts, class To>
RCUDAENV_INLINE void add_in_order(B& block, Positions positions, Amounts amounts, To to) {
#ifdef __CUDACC__
  // Each warp takes whole environments. Lanes that add to the same element take turns.
  constexpr unsigned all = ~0U;
  constexpr int count = Positions::size;
  constexpr int per_warp = count < 32 ? 32 / count : 1;
  const int lane = threadIdx.x % 32;
  for (int first = threadIdx.x / 32 * per_warp; first < block.envs;
       first += B::threads / 32 * per_warp) {
    const int end = lesser(first + per_warp, block.envs) * count;
    for (int k = first * count + lane; k - lane < end; k += 32) {
      const int env = k / count;
      const bool adds = k < end && block.clock.selected[env] != 0 && positions.data[k] >= 0;
      if (!__any_sync(all, adds)) continue;
      const unsigned rivals = __match_any_sync(all, adds ? env * To::size + positions.data[k] : -1);
      const int turn = adds ? __popc(rivals & ((1U << lane) - 1)) : -1;
      for (int now = 0; __any_sync(all, turn >= now); ++now) {
        if (turn == now) add_as_in_r(to.view(env)[positions.data[k]], amounts.data[k]);
        __syncwarp();
      }
    }
  }
#else
  block.template each_selected<Positions::size>([&](int env, int k) RCUDAENV_LAMBDA {
    const int position = positions.of(env)[k];
    if (position >= 0) add_as_in_r(to.view(env)[position], amounts.of(env)[k]);
  });
#endif
  block.sync();
}

#ifdef __CUDACC__
// Every stage that calls this gets the same memory.
template <class T, int Length>
RCUDAENV_INLINE T* shared_tile() {
  __shared__ T tile[Length];
  return tile;
}
#endif

// Calls observe(env, agent, row) for each agent. If a GPU's threads each wrote their own row, that
// would take eight times the memory transactions. So where `Tile` isn't 0, a warp collects its rows
// in shared memory, padded to an odd length against bank conflicts, and writes them out coalesced.
template <int Tile, class B, class T, int Agents, int Features, class Observe>
RCUDAENV_INLINE void write_rows(B& block, Field<T, Agents, Features> obs, const Observe& observe) {
#ifdef __CUDACC__
  if constexpr (Tile > 0) {
    constexpr int stride = Features | 1;
    const unsigned lane = threadIdx.x % 32;
    const unsigned end = block.envs * Agents;
    T* const tile = shared_tile<T, Tile>() + (threadIdx.x - lane) * stride;
    for (unsigned first = threadIdx.x - lane; first < end; first += B::threads) {
      const unsigned k = first + lane;
      const bool is_wanted = k < end && block.clock.selected[k / Agents] != 0;
      if (is_wanted) observe(k / Agents, k % Agents, tile + lane * stride);
      __syncwarp();
      const unsigned wanted = __ballot_sync(~0U, is_wanted);
      T* const to = obs.data + first * Features + lane;
      const auto write = [&](int turn) {
        const unsigned at = turn * 32 + lane;
        to[turn * 32] = tile[stride == Features ? at : at + at / Features];
      };
      if ((wanted & (wanted + 1)) == 0) {  // the wanted rows are the first ones
        const int left = __popc(wanted) * Features - static_cast<int>(lane);
        RCUDAENV_UNROLL
        for (int turn = 0; turn < Features; ++turn) {
          if (turn * 32 < left) write(turn);
        }
      } else {
        RCUDAENV_NO_UNROLL
        for (int turn = 0; turn < Features; ++turn) {
          if ((wanted >> (turn * 32 + lane) / Features & 1) != 0) write(turn);
        }
      }
      __syncwarp();
    }
    return block.sync();
  }
#endif
  block.template each_selected<Agents>(
      [&](int env, int i) RCUDAENV_LAMBDA { observe(env, i, obs.of(env) + i * Features); });
  block.sync();
}

// Calls summarise(env, 0, row) for every environment. The time goes before the row.
template <int Width, class B, class Summarise>
RCUDAENV_INLINE void write_record(B& block, const Summarise& summarise) {
  block.template each<1>([&](int env, int /*item*/) RCUDAENV_LAMBDA {
    const i64 step = block.clock.progress[env] - 1;
    double* row =
        block.launch.record + (step * block.launch.n_envs + block.first_env + env) * (Width + 1);
    row[0] = block.clock.time[env];
    summarise(env, 0, row + 1);
  });
  block.sync();
}

template <class B, class Slots, class F>
RCUDAENV_INLINE void log_field(B& block, Slots slots, F field, int lag, i64 width, i64 start) {
  block.template each_selected<F::size>([&](int env, int k) RCUDAENV_LAMBDA {
    const int slot = *slots.of(env) - 1;
    const i64 frame = 2 * i64{block.clock.progress[env]} - lag;
    if (slot < 0) return;
    block.launch.log[(frame * block.launch.n_logged + slot) * width + start + k] =
        to_double(field.of(env)[k]);
  });
}

// Step s writes frame 2 s - 1, and a reset after it writes frame 2 s. `slots` has each
// environment's position among the logged ones, from 1, or 0 if it isn't logged.
template <bool IsStep, class B, class Slots, class... Fields>
RCUDAENV_INLINE void write_log(B& block, Slots slots, Fields... fields) {
  constexpr i64 width = (i64{0} + ... + Fields::size);
  i64 start = 0;
  ((log_field(block, slots, fields, IsStep ? 1 : 0, width, start), start += Fields::size), ...);
  block.sync();
}

}  // namespace rcudaenv::env
