// Runs a model in one kernel, where each block takes a few environments through all their steps.
#pragma once

#include <rcudaenv/agents/launch.h>

#include "agents/block_plan.h"
#include "runtime/memory/array.h"

namespace rcudaenv::agents {

class BlockExecutor {
 public:
  BlockExecutor(Device& device, const Model& model, int n_envs);

  // `arrays` are those of the model's fields. This sets the members of `launch` that are about the
  // device and its blocks.
  void launch(env::Launch launch, const std::vector<Array*>& arrays) const;

 private:
  Device* device_;
  BlockPlan plan_;
  int n_envs_;
  int envs_per_block_;
  int first_site_;
  std::shared_ptr<const Module> module_;
  Kernel kernel_{};
  std::vector<Buffer> scratch_;  // by field
};

}  // namespace rcudaenv::agents
