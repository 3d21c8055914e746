// Writes the C++ of the kernel `env_kernel`, in which a block runs all of a model's stages.
#pragma once

#include "agents/block_plan.h"

namespace rcudaenv::agents {

// The kernel takes an env::Launch, and the address of each of the plan's fields.
struct BlockSource {
  std::string code;
  std::vector<FaultSite> sites;
};

BlockSource emit_block(const Model& model, const BlockPlan& plan);

}  // namespace rcudaenv::agents
