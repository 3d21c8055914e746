// Packs the episodes that environments have finished, in R's layout.
#pragma once

#include <rcudaenv/agents/launch.h>

namespace rcudaenv::agents {

// Runs once for each environment and agent.
struct PackEpisodes {
  env::Episodes kept;
  const int* starts;  // of each environment's episodes once packed, and then their total
  int n_envs;
  int agents;  // or 0 if there are no returns
  int* lengths;
  double* returns;  // [episode, agent]

  RCUDAENV_INLINE void operator()(i64 k) const {
    const i64 env = k % n_envs;
    const i64 agent = k / n_envs;
    for (int to = starts[env]; to < starts[env + 1]; ++to) {
      const i64 from = env * kept.slots + (to - starts[env]);
      if (agent == 0) lengths[to] = kept.lengths[from];
      if (agent < agents)
        returns[agent * starts[n_envs] + to] = kept.returns[from * agents + agent];
    }
  }
};

}  // namespace rcudaenv::agents
