#include "arrays/map.h"

#include <algorithm>
#include <deque>

#include "arrays/in_graphs.h"
#include "compiler/passes/unrolling.h"
#include "runtime/device/built_in.h"
#include "runtime/device/watching.h"
#include "runtime/memory/array.h"
#include "runtime/platform/parallel.h"

namespace rcudaenv {

using namespace compiler;

namespace {

// A function that is written in a call is compiled anew at each. This spares it the disk cache.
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

std::unique_ptr<Map> Map::build(Device& device, const Signature& signature, bool is_float32,
                                Precision precision) {
  auto map = best_unrolled(
      [&](int short_vector) {
        return std::make_unique<Map>(signature,
                                     LowerOptions{precision, short_vector, true, is_float32});
      },
      [](const Map& x) { return x.row_.steps; });
  map->device_ = &device;
  map->module_ = device.load(map->source_.code);
  map->kernel_ = map->module_->kernel("map");
  keep_loaded(map->module_);
  return map;
}

Map::Map(const Signature& signature, LowerOptions options) {
  ir_.poll = host::check_interrupt;
  lowered_ = lower(ir_, *signature.function, signature.arguments, options);
  lowered_.sites.push_back({nullptr, EndlessLoop::message, false});
  const int results = count_of(lowered_.results);
  if (results < 1 || results > max_map_arrays)
    throw CompileError("The result must have from 1 to 64 elements.");

  std::vector<Effect> effects;
  const auto output = [&](Term x) {
    effects.push_back({Sink::output, {}, ir_.index(count_of(effects)), x});
  };
  for (const Result& result : lowered_.results) output(result.value);
  if (can_fail()) {
    output(lowered_.failure.site);
    output(lowered_.failure.detail);
  }
  const auto name = [&](int input) { return signature.input_name(input); };
  row_ = emit_row(ir_, effects, {signature.columns, name});
  source_ = map_source(row_, signature.columns, results);
  given_.emplace(ir_, row_);
}

MapOutcome Map::run(const double* parameters, const std::vector<Operand>& columns,
                    const std::vector<Destination>& results, i64 length) {
  MapOutcome outcome;
  if (length == 0) return outcome;
  const bool is_inline = row_.parameters <= MapPlan::max_inline_given;
  const auto is_integer = [](Destination x) { return x.type == ElementType::int32; };
  const bool has_faults = can_fail() || std::any_of(results.begin(), results.end(), is_integer);
  const Buffer faults = device_->allocate_zeros(has_faults ? sizeof(MapFaults) : 0);

  MapPlan plan{};
  plan.watch = make_watch(*device_);
  const bool has_own_signals = row_.has_watched_loops && device_->capture() != nullptr;
  const Buffer signals = device_->allocate_zeros(has_own_signals ? sizeof(Signals) : 0);
  if (signals)
    plan.watch = {reinterpret_cast<Signals*>(signals.get()), device_->mailbox().cancellation, 0,
                  false};
  plan.faults = reinterpret_cast<MapFaults*>(faults.get());
  try {
    std::vector<double> given(static_cast<std::size_t>(is_inline ? 0 : row_.parameters));
    given_->pack(parameters, is_inline ? plan.inline_given : given.data());
    const Buffer tables = device_->allocate_copy(given.data(), sizeof(double) * given.size());
    plan.given = reinterpret_cast<const double*>(tables.get(Access::read));

    const void* const arguments[] = {&plan, columns.data(), results.data()};
    const std::size_t sizes[] = {sizeof plan, sizeof(Operand) * columns.size(),
                                 sizeof(Destination) * results.size()};
    run_slices(plan, {arguments, sizes, 3}, length, outcome);
  } catch (const EndlessRow& endless) {
    outcome.failure = {endless.row, count_of(lowered_.sites), 0};
  } catch (const EndlessLoop&) {
    outcome.failure = {-1, count_of(lowered_.sites), 0};
  }
  return outcome;
}

void Map::record_slice(const MapPlan& plan, LaunchShape shape, KernelArguments arguments) {
  device_->launch(kernel_, shape.grid(), arguments);
  const Signals* signals = row_.has_watched_loops ? plan.watch.signals : nullptr;
  if (plan.faults == nullptr && signals == nullptr) return;
  for_each_index(*device_, 1,
                 ForwardFaults{plan.faults, signals, plan.first_row, first_site,
                               count_of(lowered_.sites), device_->mailbox()});
}

void Map::run_slices(MapPlan& plan, KernelArguments arguments, i64 length, MapOutcome& outcome) {
  // On a CPU, a block outlasts waking a thread, and is whole vectors of any width.
  Device& device = *device_;
  const bool is_gpu = device.is_gpu();
  plan.rows_per_block = is_gpu ? map_block_threads * source_.gpu_rows_per_thread
                               : 8 * (1 + static_cast<int>(1e5 / row_.cost));
  const double blocks = device.per_slice(row_.cost * plan.rows_per_block);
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
    row_.has_watched_loops ? run_watched(device, kernel_, shape.grid(), arguments.values)
                           : device.launch(kernel_, shape.grid(), arguments);
    if (plan.faults != nullptr) read_faults(device, plan, outcome);
  }
}

}  // namespace rcudaenv
