// The observations of "TagContinuous". R/env-builtin-tag.R has its phases, and the same
// observations in plain R.
#pragma once

#include <rcudaenv/agents/neighbours.h>

namespace rcudaenv::env {

template <int Agents>
struct TagState {
  Field<float, Agents> x, y, speed, direction, acceleration;
  Field<int, Agents> in_game, was_in_game;
  Common<double, Agents> agent_type;
  Field<double> grid_length, max_speed;

  // Tags show in the observations a step late.
  RCUDAENV_INLINE bool is_seen(const Clock& clock, int env, int i) const {
    return (clock.time[env] == 0 ? in_game : was_in_game).of(env)[i] != 0;
  }
};

// A thread has one slot of one agent, so that neighbouring threads write neighbouring numbers.
// in_slot(env, agent, slot) is an agent, or -1.
template <class B, int Agents, int Features, class InSlot>
RCUDAENV_INLINE void write_features(B& block, Field<float, Agents, Features> obs,
                                    const TagState<Agents>& state, Field<float, 3> scales,
                                    const InSlot& in_slot) {
  constexpr int slots = Features / 7;
  const Clock& clock = block.clock;
  block.template each_selected<1>([&](int env, int /*item*/) RCUDAENV_LAMBDA {
    scales.of(env)[0] = static_cast<float>(0.7071067811865476 / *state.grid_length.of(env));
    scales.of(env)[1] = static_cast<float>(1 / (*state.max_speed.of(env) + 1e-10));
    scales.of(env)[2] = static_cast<float>(1.0 * clock.time[env] / clock.episode_length[env]);
  });
  block.sync();

  block.template each_selected<Agents * slots>([&](int env, unsigned k) RCUDAENV_LAMBDA {
    const int i = static_cast<int>(k / slots);
    const int slot = static_cast<int>(k % slots);
    const int other = in_slot(env, i, slot);
    const bool sees = state.is_seen(clock, env, i);
    const int j = other >= 0 && sees ? other : i;
    const auto gap = [&](Field<float, Agents> field)
                         RCUDAENV_LAMBDA { return field.of(env)[j] - field.of(env)[i]; };
    const float* scale = scales.of(env);
    const float features[7] = {gap(state.x) * scale[0],
                               gap(state.y) * scale[0],
                               gap(state.speed) * scale[1],
                               gap(state.acceleration) * scale[1],
                               gap(state.direction) * 0.15915494309189535F,
                               other >= 0 && state.agent_type.data[other] != 0 ? 1.0F : 0.0F,
                               other >= 0 && state.is_seen(clock, env, other) ? 1.0F : 0.0F};
    float* to = obs.of(env) + i * Features + slot;
    if (slot == slots - 1) to[6 * slots + 1] = sees ? scale[2] : 0;
    RCUDAENV_UNROLL
    for (int feature = 0; feature < 7; ++feature) to[feature * slots] = features[feature];
  });
  block.sync();
}

template <class B, int Agents, int Features, class... State>
RCUDAENV_INLINE void observe_all_others(B& block, Field<float, Agents, Features> obs,
                                        Field<float, 3> scales, State... state) {
  write_features(block, obs, TagState<Agents>{state...}, scales,
                 [](int /*env*/, int i, int slot) RCUDAENV_LAMBDA { return slot + (slot >= i); });
}

template <class B, int Agents, int Features, int Starts, int Slots, class... State>
RCUDAENV_INLINE void observe_nearest(B& block, Field<float, Agents, Features> obs,
                                     Field<float, 3> scales, Field<int, Starts> starts,
                                     Field<int, Agents> places, Field<float, Agents, 4> points,
                                     Field<int, Slots, Agents> found, State... fields) {
  const TagState<Agents> state{fields...};
  const Neighbours<Agents, Starts - 1, Slots> neighbours{starts, places, points, found};
  neighbours.find(block, state.x, state.y, state.grid_length, [&](int env, int i) RCUDAENV_LAMBDA {
    return state.is_seen(block.clock, env, i);
  });
  write_features(block, obs, state, scales, [&](int env, int i, int slot) RCUDAENV_LAMBDA {
    return slot < Slots ? neighbours.of(env, i, slot) : -1;
  });
}

}  // namespace rcudaenv::env
