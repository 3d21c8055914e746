#include "agents/program.h"

#include <algorithm>
#include <array>

namespace rcudaenv::agents {
namespace {

// Blocks are left part empty if that spreads them over the device. Results don't depend on it.
int envs_per_block(const Device& device, const Plan& plan, int n_envs) {
  const int blocks_wanted = device.is_gpu() ? device.info().multiprocessors : 64;
  return static_cast<int>(std::min<i64>(plan.envs, divide_up(n_envs, blocks_wanted)));
}

}  // namespace

Program::Program(Device& device, const Plan& plan, int n_envs)
    : device_(&device),
      fields_(plan.fields),
      n_envs_(n_envs),
      envs_per_block_(envs_per_block(device, plan, n_envs)),
      threads_(plan.threads) {
  scratch_.reserve(fields_.size());
  for (const Field& field : fields_) {
    const bool is_needed =
        field.storage == Field::Storage::scratch && field.is_used && !field.is_shared;
    scratch_.push_back(is_needed ? device.allocate(bytes_of(field.type, field.size() * n_envs))
                                 : Buffer());
  }
  const PlanSource source = emit_plan(plan);
  first_site_ = register_sites(source.sites);
  module_ = device.load(source.code);
  kernel_ = module_->kernel("env_kernel");
}

void Program::launch(env::Launch launch, const std::vector<Array*>& arrays) const {
  launch.box = device_->mailbox();
  launch.first_site = first_site_;
  launch.n_envs = n_envs_;
  launch.envs_per_block = envs_per_block_;

  std::vector<void*> addresses(fields_.size());
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    if (!fields_[i].is_used) continue;
    if (scratch_[i]) addresses[i] = scratch_[i].get();
    if (fields_[i].storage != Field::Storage::scratch) addresses[i] = arrays[i]->destination().data;
  }
  const std::array<const void*, 2> values = {&launch, addresses.data()};
  const std::array sizes = {sizeof launch, addresses.size() * sizeof(void*)};
  const LaunchShape shape{divide_up(n_envs_, envs_per_block_), threads_};
  device_->expect_mail();
  device_->launch(kernel_, shape.grid(), {values.data(), sizes.data(), sizes.size()});
  device_->deliver_early_mail();
}

}  // namespace rcudaenv::agents
