// The kernel that runs between an environment's steps. Its first `blocks` blocks choose actions. If
// a batch is kept, as many more record the last step's rewards and the critic's values.
#pragma once

#include <rcudaenv/learn/policy.h>

namespace rcudaenv::learn {

// The stream of random numbers for actions. R/env-compile.R leaves this one free.
constexpr int network_stream = 3;

// The position of a row's agent among all agents of all environments.
RCUDAENV_INLINE i64 place_of(const Job& job, int row) {
  return i64{row / job.members} * job.world.n_agents + job.agents[row % job.members] - 1;
}

RCUDAENV_INLINE bool holds(const int* flags, i64 place) {
  return flags == nullptr || flags[place] != 0;
}

template <class P>
RCUDAENV_INLINE void choose_actions(const Job& job, int first, const i64* places, float* tile) {
  using Head = typename P::Head;
  const World& world = job.world;
  const Batch& batch = job.batch;
  const auto* obs = static_cast<const typename P::Obs*>(world.obs);
  const i64 start = i64{job.step} * job.rows + first;
  const int count = lesser(tile_rows, job.rows - first);
  P::load(job, obs, places, tile);
  P::Actor::template forward<Layers::all, P::acting_span>(job.weights, tile);

  each_task(count, [&](int r) RCUDAENV_LAMBDA {
    const i64 place = places[r];
    const int env = (first + r) / job.members;
    const Outputs row{tile + P::Actor::first_output * tile_stride + r, job.weights + P::Actor::size,
                      world.mask != nullptr ? world.mask + place * Head::outputs : nullptr};
    const env::Draws draws{world.key, env, world.ticks[env], network_stream,
                           static_cast<int>(place % world.n_agents)};
    float taken[Head::components];
    Head::choose(row, draws, job.settings.is_greedy, taken);
    Head::deliver(taken, job.bounds,
                  static_cast<typename Head::Action*>(world.actions) + place * Head::components);
    if (batch.obs == nullptr) return;
    batch.log_densities[start + r] = Head::assess(row, taken).log_density;
    for (int k = 0; k < Head::components; ++k)
      batch.actions[(start + r) * Head::components + k] = taken[k];
  });

  const auto keep = [&](const auto* from, auto* to, int width) RCUDAENV_LAMBDA {
    each_task(to != nullptr ? count * width : 0, [&](int k) RCUDAENV_LAMBDA {
      to[start * width + k] = from[places[k / width] * width + k % width];
    });
  };
  keep(obs, batch.obs, P::features);
  keep(world.mask, batch.masks, Head::outputs);
}

// Stores the critic's value of `obs` in `to`, or 0 where the place is -1.
template <class P>
RCUDAENV_INLINE void store_values(const Job& job, const void* obs, const i64* places, int count,
                                  float* tile, float* to) {
  P::load(job, static_cast<const typename P::Obs*>(obs), places, tile);
  P::Critic::template forward<Layers::all, P::acting_span>(job.weights + P::critic_start, tile);
  each_task(count, [&](int r) RCUDAENV_LAMBDA {
    const double output = tile[P::Critic::first_output * tile_stride + r];
    const double value = job.scales->value_mean + value_sd(*job.scales) * output;
    to[r] = places[r] >= 0 ? static_cast<float>(value) : 0;
  });
  sync_block();
}

// Records the last step's rewards and flags. An agent's future is worth nothing once it has left or
// the episode has terminated, but at a time limit it is worth the value of the last observation.
// Sets `places` to -1 for rows that aren't at a time limit, and returns whether any row is at one.
RCUDAENV_INLINE bool note_outcomes(const Job& job, int first, int count, i64* places) {
  const World& world = job.world;
  const Batch& batch = job.batch;
  bool has_limit = false;
  each_task(count, [&](int r) RCUDAENV_LAMBDA {
    const i64 at = i64{job.step - 1} * job.rows + first + r;
    const i64 place = places[r];
    const int env = (first + r) / job.members;
    const bool is_over = world.terminated[env] != 0 || world.truncated[env] != 0;
    const bool stays = holds(is_over ? world.final_active : world.active, place);
    batch.rewards[at] = static_cast<float>(world.rewards[place]);
    batch.flags[at] |= (is_over || !stays ? ends_for_agent : 0) | (is_over ? ends_episode : 0);
    const bool is_at_limit = is_over && stays && world.terminated[env] == 0;
    has_limit = has_limit || is_at_limit;
    if (!is_at_limit) places[r] = -1;
    if (batch.obs != nullptr) batch.final_values[at] = 0;
  });
  return ThreadBlock{}.any(has_limit);
}

template <class P>
RCUDAENV_INLINE void record_step(const Job& job, int first, i64* places, float* tile) {
  const Batch& batch = job.batch;
  const i64 start = i64{job.step} * job.rows + first;
  const int count = lesser(tile_rows, job.rows - first);
  const bool learns = batch.obs != nullptr;
  each_task(job.step < job.settings.steps ? count : 0, [&](int r) RCUDAENV_LAMBDA {
    batch.flags[start + r] = holds(job.world.active, places[r]) ? is_active : 0;
  });
  RCUDAENV_NO_UNROLL
  for (int looks_back = 0; looks_back < 2; ++looks_back) {
    if (looks_back != 0 && (job.step == 0 || !note_outcomes(job, first, count, places))) break;
    if (!learns) continue;
    store_values<P>(job, looks_back != 0 ? job.world.final_obs : job.world.obs, places, count, tile,
                    looks_back != 0 ? batch.final_values + start - job.rows : batch.values + start);
  }
}

template <class P>
RCUDAENV_INLINE void act(const Job& job, int block) {
  const bool is_actor = block < job.blocks;
  if (is_actor && job.step == job.settings.steps) return;
  RCUDAENV_SHARED i64 places[tile_rows];
  float* tile = P::tile_of(job, block);
  P::fetch_weights(job, is_actor);
  for (i64 first = block % job.blocks * tile_rows; first < job.rows && !is_cancelled(job);
       first += job.blocks * tile_rows) {
    const auto row = static_cast<int>(first);
    each_task(tile_rows, [&](int r) RCUDAENV_LAMBDA {
      places[r] = r < job.rows - row ? place_of(job, row + r) : -1;
    });
    sync_block();
    is_actor ? choose_actions<P>(job, row, places, tile) : record_step<P>(job, row, places, tile);
    sync_block();
  }
}

}  // namespace rcudaenv::learn
