// A plan, compiled for one device and number of environments.
#pragma once

#include <rcudaenv/agents/launch.h>

#include "agents/emit_plan.h"
#include "runtime/memory/array.h"

namespace rcudaenv::agents {

class Program {
 public:
  Program(Device& device, const Plan& plan, int n_envs);

  Device& device() const { return *device_; }

  // `arrays` are those of the first fields, and null for scratch. It fills in the rest of `launch`.
  void launch(env::Launch launch, const std::vector<Array*>& arrays) const;

 private:
  Device* device_;
  std::vector<Field> fields_;
  int n_envs_;
  int envs_per_block_;
  int threads_;
  int first_site_;
  std::shared_ptr<const Module> module_;
  Kernel kernel_{};
  std::vector<Buffer> scratch_;  // by field
};

}  // namespace rcudaenv::agents
