#include "likelihood/loaded_program.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "likelihood/collect.h"
#include "runtime/device/built_in.h"
#include "runtime/platform/parallel.h"

namespace rcudaenv {
namespace {

using compiler::HostWork;

// Of the accumulators, that each block has.
int copies_in_block(const Device& device) {
  return device.is_gpu() ? gpu_block_threads / warp_threads : 1;
}

void download(Device& device, const Buffer& from, std::vector<double>& to) {
  to.resize(from.bytes() / sizeof(double));
  if (from) device.download(to.data(), from.get(), from.bytes());
}

}  // namespace

LoadedProgram::LoadedProgram(std::unique_ptr<compiler::CompiledLikelihood> program,
                             const Data& data, bool is_frugal)
    : program_(std::move(program)),
      data_(&data),
      stages_(program_->unit.stages.exist()
                  ? std::make_unique<StageRunner>(*program_, data, is_frugal)
                  : nullptr),
      hessian_(program_->unit, stages_ ? std::exchange(stages_->layout().hessian, {})
                                       : compiler::HessianEntries()) {
  if (!program_->interpreter) row_ = std::make_unique<LoadedRow>(*program_, data);
}

bool LoadedProgram::are_finite(TaskSums sums) {
  const auto all_finite = [](const double* x, i64 count) {
    double zero = 0;  // or NaN
#pragma omp simd reduction(+ : zero)
    for (i64 i = 0; i < count; ++i) zero += x[i] * 0;
    return zero == 0;
  };
  return all_finite(sums.slots, program_->unit.slots) && all_finite(sums.staged, staged_count());
}

std::size_t LoadedProgram::accumulator_budget() const {
  const Device& device = *data_->device;
  return std::min(data_->working_bytes,
                  device.is_gpu() ? device.info().total_memory / 32 : std::size_t{128} << 20);
}

// For each task: enough to occupy the device, unless they would take too much of its memory.
int LoadedProgram::most_accumulator_blocks(int tasks) const {
  const Device& device = *data_->device;
  const i64 in_blocks = i64{layout().accumulator_slots} * copies_in_block(device) * tasks;
  const auto affordable = static_cast<i64>(accumulator_budget() / doubles(in_blocks));
  const i64 useful = device.is_gpu()
                         ? device.info().multiprocessors * row_->kernels().blocks_per_multiprocessor
                         : 64;
  return static_cast<int>(
      std::clamp<i64>(affordable, 1, divide_up(useful * std::min(tasks, 4), tasks)));
}

// A task's accumulators need a few copies, so that none adds up a long run of rows.
int LoadedProgram::most_tasks(int limit) const {
  constexpr int few_blocks = 4;
  const int most = stages_ ? std::min(limit, stages_->max_tasks()) : limit;
  if (collected_count() == 0) return most;
  const std::size_t bytes =
      doubles(i64{layout().accumulator_slots} * copies_in_block(*data_->device) * few_blocks) +
      sizeof(ExactSum) * static_cast<std::size_t>(layout().scattered.size());
  const std::size_t budget = std::min(accumulator_budget(), std::size_t{256} << 20);
  return static_cast<int>(std::clamp<i64>(static_cast<i64>(budget / bytes), 1, most));
}

int LoadedProgram::size_of(SumArea area) {
  if (area == SumArea::outputs) return count_of(layout().outputs);
  return area == SumArea::collected ? collected_count() : staged_count();
}

void LoadedProgram::run_stages(const RowMemory& memory, const Batch& batch,
                               const StageRunner::Arrays& staging, int accumulator_blocks) {
  const auto run_rows = [&](const RowMemory& with_tile, const Window& window) {
    row_->run(with_tile, window, batch, accumulator_blocks, outputs_);
  };
  outputs_.clear();
  if (stages_) return stages_->sum(memory, batch.span(), count_of(batch.tasks), staging, run_rows);
  for_each_window(*data_, batch.span(), [&](const Window& window) { run_rows(memory, window); });
}

void LoadedProgram::run(RowMemory memory, const Batch& batch, const StageRunner::Arrays& staging,
                        double* collected) {
  if (collected_count() == 0) return run_stages(memory, batch, staging, 0);
  Device& device = *data_->device;
  const int tasks = count_of(batch.tasks);
  memory.accumulator_slots = layout().accumulator_slots;
  memory.scatter_slots = layout().scattered.size();
  int blocks = 0;
  if (memory.accumulator_slots > 0) {
    const int most = most_accumulator_blocks(tasks);
    blocks = static_cast<int>(
        std::min<i64>(most, 1 + row_->threads_for(batch, most) / gpu_block_threads));
  }
  memory.copies = blocks * copies_in_block(device);

  const i64 count = i64{tasks} * collected_count();
  const Buffer accumulators =
      device.allocate_zeros(doubles(i64{tasks} * memory.copies * memory.accumulator_slots));
  const Buffer scattered = device.allocate_zeros(
      sizeof(ExactSum) * static_cast<std::size_t>(i64{tasks} * memory.scatter_slots));
  memory.accumulators = accumulators.as<double>();
  memory.scattered = scattered.as<ExactSum>();
  run_stages(memory, batch, staging, blocks);

  const bool shares = device.is_gpu() && memory.copies > 32;
  launch(device, Collect{{}, memory, collected, count},
         {divide_up(count, Collect::per_block), shares ? Collect::max_threads : Collect::per_block},
         Collect::per_block * (1000.0 + 20 * memory.copies));
}

// The work on parameters takes microseconds a task, so for thousands of tasks it would take
// longer than the kernel. This divides the tasks among the host's threads.
void LoadedProgram::for_each_range(i64 tasks,
                                   const std::function<void(i64 first, i64 end, HostWork&)>& body) {
  const compiler::Unit& unit = program_->unit;
  const bool only_copies = unit.hoisted.values.empty() && program_->purpose.order < 2;
  const i64 worth_a_thread = only_copies ? 1 + 32768 / (unit.parameters + 8) : 48;
  const i64 threads = tasks < 2 * worth_a_thread || hessian_.is_large()
                          ? 1
                          : std::min<i64>(thread_count(), tasks / worth_a_thread);
  if (threads == 1) return body(0, tasks, *program_->host_work);

  while (count_of(helpers_) < threads)
    helpers_.push_back(program_->host_work->for_another_thread());
  parallel_for(threads, 1, [&](i64 first, i64 end) {
    body(tasks * first / threads, tasks * end / threads, item(helpers_, first));
  });
}

void LoadedProgram::pack(Batch& batch) {
  const int stride = program_->row.parameters;
  const int coefficients = stages_ ? stages_->coefficients() : 0;
  batch.packed.resize(batch.tasks.size() * static_cast<std::size_t>(stride));
  coefficients_.resize(batch.tasks.size() * static_cast<std::size_t>(coefficients));
  for_each_range(count_of(batch.tasks), [&](i64 begin, i64 end, HostWork& work) {
    for (i64 i = begin; i < end; ++i) {
      work.pack(item(batch.tasks, i).parameters, batch.packed.data() + i * stride);
      work.pack_coefficients(coefficients_.data() + i * coefficients);
    }
  });
  const bool is_sent_often = stages_ && data_->device->is_gpu() &&
                             count_of(batch.packed) > ReducePlan::max_inline_parameters;
  batch.on_device = is_sent_often ? data_->device->allocate_copy(batch.packed) : Buffer();
}

// Brings a task's sums together from all their sinks.
TaskSums LoadedProgram::gather(i64 task, double* sums) {
  std::fill_n(sums, program_->unit.slots, 0.0);
  const Sum* outputs = outputs_.data() + task * count_of(layout().outputs);
  const double* collected = collected_.data() + task * collected_count();
  const double* staged = stages_ ? staged_.data() + task * staged_count() : nullptr;
  for_each_addend([&](int slot, SumArea area, int at) {
    sums[slot] += area == SumArea::outputs ? outputs[at].value()
                                           : (area == SumArea::collected ? collected : staged)[at];
  });
  return {sums, staged};
}

void LoadedProgram::sum_batch(const Batch& batch, const Resamples& resamples, const UseSums& use) {
  RowMemory memory = row_->memory();
  if (resamples.draws != nullptr) memory.draws = resamples.draws->read<int>();
  if (resamples.units != nullptr) memory.units = resamples.units->read<int>();
  memory.unit_count = resamples.unit_count;

  Device& device = *data_->device;
  const i64 tasks = count_of(batch.tasks);
  const Buffer coefficients = device.allocate_copy(coefficients_);
  const Buffer collected = device.allocate(doubles(tasks * collected_count()));
  const Buffer staged = device.allocate(doubles(tasks * staged_count()));
  Buffer tile;
  run(memory, batch, {coefficients.as<const double>(), staged.as<double>(), tile},
      collected.as<double>());
  outputs_.resize(batch.tasks.size() * layout().outputs.size());  // if no rows ran
  download(device, staged, staged_);
  download(device, collected, collected_);

  for_each_range(tasks, [&](i64 first, i64 end, HostWork& work) {
    std::vector<double> sums(static_cast<std::size_t>(program_->unit.slots));
    for (i64 i = first; i < end; ++i)
      use(static_cast<std::size_t>(i), gather(i, sums.data()), work);
  });
}

// Gives all of the unit's slots.
std::vector<double> LoadedProgram::interpret(const double* parameters) {
  std::vector<double> stored(static_cast<std::size_t>(layout().stored.size()));
  compiler::Interpreter& interpreter = program_->interpreter.value();
  if (data_->pairs != nullptr) interpreter.pairs = data_->pairs->on_host;
  interpreter.run(parameters, nullptr, stored.data());
  std::vector<double> slots(static_cast<std::size_t>(program_->unit.slots));
  layout().stored.for_each([&](int slot, int at) { item(slots, slot) = item(stored, at); });
  return slots;
}

// A launch has the shape that suits its longest task, so it takes only tasks of like lengths. Those
// that share a tile must have the same rows.
void LoadedProgram::sum(const std::vector<Task>& tasks, const Resamples& resamples,
                        const UseSums& use) {
  if (!row_) {
    for (std::size_t i = 0; i < tasks.size(); ++i)
      use(i, {interpret(tasks[i].parameters).data(), nullptr}, program_->host_work.value());
    return;
  }
  const auto most = static_cast<std::size_t>(
      most_tasks(max_tasks(*data_->device, row_->kernels(), program_->row.parameters)));
  const auto length = [&](std::size_t i) { return length_of(tasks[i].places); };
  const auto can_join = [&](std::size_t i, std::size_t longest) {
    if (!stages_) return 4 * length(i) >= length(longest);
    return length(i) == length(longest) && tasks[i].places.first == tasks[longest].places.first;
  };
  std::vector<std::size_t> order(tasks.size());
  std::iota(order.begin(), order.end(), 0);
  put_longest_first(order, length);

  Batch& batch = batch_;
  for (std::size_t first = 0; first < order.size(); first += batch.tasks.size()) {
    batch.tasks.clear();
    const std::size_t end = std::min(first + most, order.size());
    for (std::size_t i = first; i < end && can_join(order[i], order[first]); ++i)
      batch.tasks.push_back(tasks[order[i]]);
    pack(batch);
    sum_batch(batch, resamples, [&](std::size_t i, TaskSums sums, HostWork& work) {
      use(order[first + i], sums, work);
    });
  }
  batch.on_device.reset();
}

void LoadedProgram::queue_sums(const ResidentArrays& arrays) {
  const i64 batches = divide_up(arrays.tasks, most_tasks(arrays.tasks));
  const i64 most = divide_up(arrays.tasks, batches);
  const int outputs = size_of(SumArea::outputs);
  const int coefficients = stages_ ? stages_->coefficients() : 0;
  ResidentTasks resident(*data_->device, static_cast<int>(most), outputs);
  Buffer tile;
  for (i64 first = 0; first < arrays.tasks; first += most) {
    resident.count = static_cast<int>(std::min(most, arrays.tasks - first));
    resident.parameters = arrays.packed + first * program_->row.parameters;
    resident.wanted = arrays.wanted + first;
    resident.totals = arrays.outputs + first * outputs;
    resident.has_totals = false;
    Batch batch{{}, {}, {}, &resident};
    batch.tasks.assign(static_cast<std::size_t>(resident.count), {nullptr, {0, data_->rows}});

    RowMemory memory = row_->memory();
    memory.watch = arrays.watch;
    memory.watch.signals += first;
    memory.has_signals_by_task = true;
    run(memory, batch,
        {arrays.coefficients + first * coefficients, arrays.staged + first * staged_count(), tile},
        arrays.collected + first * collected_count());
  }
}

void LoadedProgram::by_row(const double* parameters, RowRange places,
                           const LoadedRow::UseChunk& use) {
  if (!row_) return use(places, interpret(parameters).data());
  std::vector<double> packed(static_cast<std::size_t>(program_->row.parameters));
  program_->host_work->pack(parameters, packed.data());
  row_->by_row(packed, layout().stored.size(), places, use);
}

}  // namespace rcudaenv
