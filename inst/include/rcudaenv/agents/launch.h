// What the host tells an environment's kernel, and how both find its random numbers.
#pragma once

#include <rcudaenv/core/place.h>
#include <rcudaenv/math/random.h>

namespace rcudaenv::env {

// What a launch tells the host. It starts as zeros.
struct Status {
  int is_broken;      // some environment was left in the middle of a step
  int was_stopped;    // by Ctrl-C
  int most_episodes;  // the most that any environment has in `Episodes`
};

// Room for `slots` finished episodes of each environment. `lengths` is null if none are kept.
struct Episodes {
  int* lengths;     // [env, slot], negative where the time ran out
  double* returns;  // [env, slot, agent]
  int slots;
};

// Run the stages from `first_stage` up to `end_stage`, without `skipped_stage`, `steps` times.
struct Launch {
  Mailbox box;
  int first_site;
  int n_envs;
  int envs_per_block;
  int first_stage, end_stage, skipped_stage;
  int steps;
  bool is_whole_step;  // if so, Ctrl-C can stop it between repetitions and do no harm
  u64 key;
  Status* status;
  Episodes episodes;
  double* record;  // [step, env, number]
  double* log;     // [frame, logged environment, number]
  int n_logged;
};

// The random numbers of one call of a phase, from a counter-based generator. The variates of a call
// are numbered, and each is a pure function of its index. So it doesn't matter when or how often it
// is computed, or how many attempts a rejection sampler takes for it.
struct Draws {
  u64 key;
  int env;
  double tick;  // counts the environment's steps and resets
  int stream;   // the phase, below 2^8
  int item;     // the agent or cell, below 2^24
  double reserved = 0;

  // Reserves the next `count` indices, and returns the first.
  RCUDAENV_INLINE double reserve(double count) { return (reserved += count) - count; }

  RCUDAENV_INLINE double uniform(double index, double attempt) const {
    const auto ticks = static_cast<u64>(tick);
    const Words counter{{static_cast<unsigned>(static_cast<i64>(index)),
                         static_cast<unsigned>(item) << 8 | static_cast<unsigned>(stream),
                         static_cast<unsigned>(env), static_cast<unsigned>(ticks)}};
    const Words bits = philox(counter, key + (ticks >> 32 << 32) + static_cast<u64>(attempt));
    return uniform_from(bits.at[0], bits.at[1]);
  }
};

}  // namespace rcudaenv::env
