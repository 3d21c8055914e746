// Writes a plan as the source of a module, which has the kernel `env_kernel`.
#pragma once

#include "agents/plan.h"

namespace rcudaenv::agents {

// The kernel takes an env::Launch, and the address of each of the plan's fields.
struct PlanSource {
  std::string code;
  std::vector<FaultSite> sites;
};

PlanSource emit_plan(const Plan& plan);

}  // namespace rcudaenv::agents
