#include "arrays/map.h"

#include <algorithm>
#include <deque>

#include "arrays/map_faults.h"
#include "runtime/device/built_in.h"
#include "runtime/device/watch.h"
#include "runtime/memory/array.h"
#include "runtime/platform/parallel.h"

namespace rcudaenv {

namespace {

// A function that is written inside a call is compiled again at each call. Keeping recent modules
// loaded saves reading them from the disk cache.
void keep_loaded(std::shared_ptr<const Module> module) {
  constexpr std::size_t most = 32;
  static auto& recent = *new std::deque<std::shared_ptr<const Module>>;
  if (std::find(recent.begin(), recent.end(), module) != recent.end()) return;
  recent.push_back(std::move(module));
  if (recent.size() > most) recent.pop_front();
}

void read_faults(Device& device, const MapPlan& plan, MapOutcome& outcome) {
  MapFaults faults{};
  device.wait();
  device.download(&faults, plan.faults, sizeof faults);
  outcome.overflowed = faults.overflowed != 0;
  if (faults.has_failure()) outcome.failure = faults.first_failure(plan.first_row);
}

}  // namespace

Map::Map(Device& device, std::unique_ptr<compiler::CompiledMap> program)
    : program_(std::move(program)),
      device_(&device),
      module_(device.load(program_->source.code)),
      kernel_(module_->kernel("map")) {
  keep_loaded(module_);
}

MapOutcome Map::run(const double* parameters, const std::vector<Operand>& columns,
                    const std::vector<Destination>& results, i64 length) {
  MapOutcome outcome;
  if (length == 0) return outcome;
  const compiler::RowFunction& row = program_->row;
  const bool is_inline = row.parameters <= MapPlan::max_inline_invariants;
  const auto is_integer = [](Destination x) { return x.type == ElementType::int32; };
  const bool has_faults = can_fail() || std::any_of(results.begin(), results.end(), is_integer);
  const Buffer faults = device_->allocate_zeros(has_faults ? sizeof(MapFaults) : 0);

  MapPlan plan{};
  plan.watch = make_watch(*device_);
  const bool has_own_signals = row.has_watched_loops && device_->capture() != nullptr;
  const Buffer signals = device_->allocate_zeros(has_own_signals ? sizeof(Signals) : 0);
  if (signals) plan.watch = {signals.as<Signals>(), device_->mailbox().cancellation, 0, false};
  plan.faults = faults.as<MapFaults>();
  try {
    std::vector<double> invariants(static_cast<std::size_t>(is_inline ? 0 : row.parameters));
    program_->invariants->pack(parameters, is_inline ? plan.inline_invariants : invariants.data());
    const Buffer tables = device_->allocate_copy(invariants);
    plan.invariants = tables.as<const double>();

    const void* const arguments[] = {&plan, columns.data(), results.data()};
    const std::size_t sizes[] = {sizeof plan, sizeof(Operand) * columns.size(),
                                 sizeof(Destination) * results.size()};
    run_slices(plan, {arguments, sizes, 3}, length, outcome);
  } catch (const EndlessRow& endless) {
    outcome.failure = {endless.row, count_of(lowered().sites), 0};
  } catch (const compiler::EndlessLoop&) {
    outcome.failure = {-1, count_of(lowered().sites), 0};
  }
  return outcome;
}

void Map::record_slice(const MapPlan& plan, LaunchShape shape, KernelArguments arguments) {
  device_->launch(kernel_, shape.grid(), arguments);
  const Signals* signals = program_->row.has_watched_loops ? plan.watch.signals : nullptr;
  if (plan.faults == nullptr && signals == nullptr) return;
  for_each_index(*device_, 1,
                 ForwardFaults{plan.faults, signals, plan.first_row, first_site,
                               count_of(lowered().sites), device_->mailbox()});
}

void Map::run_slices(MapPlan& plan, KernelArguments arguments, i64 length, MapOutcome& outcome) {
  // On a CPU, a block takes longer than waking a thread does, and is a multiple of any SIMD width.
  Device& device = *device_;
  const bool is_gpu = device.is_gpu();
  plan.rows_per_block = is_gpu ? map_block_threads * program_->source.gpu_rows_per_thread
                               : 8 * (1 + static_cast<int>(1e5 / program_->row.cost));
  const double blocks = device.per_slice(program_->row.cost * plan.rows_per_block);
  const i64 fewest = is_gpu ? device.info().multiprocessors : thread_count();
  const i64 step =
      std::min(std::max(static_cast<i64>(blocks), fewest) * plan.rows_per_block, i64{1} << 31);

  for (plan.first_row = 0; plan.first_row < length && !outcome.failure; plan.first_row += step) {
    plan.end_row = std::min(plan.first_row + step, length);
    const LaunchShape shape{divide_up(plan.end_row - plan.first_row, plan.rows_per_block),
                            map_block_threads};
    if (device.capture() != nullptr) {
      record_slice(plan, shape, arguments);
      continue;
    }
    if (plan.first_row > 0) {
      device.wait();
      host::check_interrupt();
    }
    program_->row.has_watched_loops ? run_watched(device, kernel_, shape.grid(), arguments.values)
                                    : device.launch(kernel_, shape.grid(), arguments);
    if (plan.faults != nullptr) read_faults(device, plan, outcome);
  }
}

}  // namespace rcudaenv
