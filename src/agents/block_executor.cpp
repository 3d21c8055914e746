#include "agents/block_executor.h"

#include <algorithm>
#include <array>

#include "agents/emit_block.h"

namespace rcudaenv::agents {
namespace {

// Blocks are left part empty if that spreads them over the device. Results don't depend on it.
int envs_per_block(const Device& device, const BlockPlan& plan, int n_envs) {
  const int blocks_wanted = device.is_gpu() ? device.info().multiprocessors : 64;
  return static_cast<int>(std::min<i64>(plan.envs, divide_up(n_envs, blocks_wanted)));
}

}  // namespace

BlockExecutor::BlockExecutor(Device& device, const Model& model, int n_envs)
    : device_(&device),
      plan_(model),
      n_envs_(n_envs),
      envs_per_block_(envs_per_block(device, plan_, n_envs)) {
  scratch_ = transformed(plan_.fields, [&](const PlacedField& field) {
    const bool is_needed = field.kind == Field::Kind::scratch && field.is_used && !field.is_shared;
    return is_needed ? device.allocate(bytes_of(field.type, field.size() * n_envs)) : Buffer();
  });
  const BlockSource source = emit_block(model, plan_);
  first_site_ = register_sites(source.sites);
  module_ = device.load(source.code);
  kernel_ = module_->kernel("env_kernel");
}

void BlockExecutor::launch(env::Launch launch, const std::vector<Array*>& arrays) const {
  launch.box = device_->mailbox();
  launch.first_site = first_site_;
  launch.n_envs = n_envs_;
  launch.envs_per_block = envs_per_block_;

  std::vector<void*> addresses(plan_.fields.size());
  for (std::size_t i = 0; i < plan_.fields.size(); ++i) {
    if (!plan_.fields[i].is_used) continue;
    if (scratch_[i]) addresses[i] = scratch_[i].get();
    if (plan_.fields[i].kind != Field::Kind::scratch) addresses[i] = arrays[i]->write();
  }
  const std::array<const void*, 2> values = {&launch, addresses.data()};
  const std::array sizes = {sizeof launch, addresses.size() * sizeof(void*)};
  const LaunchShape shape{divide_up(n_envs_, envs_per_block_), plan_.threads};
  device_->expect_mail();
  device_->launch(kernel_, shape.grid(), {values.data(), sizes.data(), sizes.size()});
  device_->deliver_early_mail();
}

}  // namespace rcudaenv::agents
