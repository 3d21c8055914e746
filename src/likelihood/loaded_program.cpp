#include "likelihood/loaded_program.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "runtime/platform/parallel.h"

namespace rcudaenv {
namespace {

using compiler::HostWork;

constexpr int warps_per_block = gpu_block_threads / warp_threads;

std::size_t doubles(i64 count) { return bytes_of(ElementType::float64, count); }

int lanes_of(Target target) {
  if (target == Target::cuda) return 1;
  return target == Target::avx512 ? 8 : (target == Target::avx2 ? 4 : 2);
}

RowRange span_of(const std::vector<Task>& tasks) {
  RowRange span = tasks[0].places;
  for (const Task& task : tasks)
    span = {std::min(span.first, task.places.first), std::max(span.end, task.places.end)};
  return span;
}

}  // namespace

LoadedProgram::LoadedProgram(std::unique_ptr<compiler::CompiledLikelihood> program,
                             const Data& data)
    : program_(std::move(program)), data_(&data), module_(data.device->load(program_->code)) {
  const Kernel kernel = module_->kernel("reduce");
  const int width = lanes_of(data.device->info().target);
  kernels_ = {kernel,
              kernel,
              {width, width},
              program_->row.outputs,
              module_->blocks_per_multiprocessor(kernel, gpu_block_threads)};
}

RowMemory LoadedProgram::memory_for(const Resamples& resamples) const {
  RowMemory memory{};
  memory.watch = make_watch(*data_->device);
  if (data_->groups) data_->groups->describe(memory);
  if (resamples.draws != nullptr) memory.draws = resamples.draws->read<int>();
  if (resamples.units != nullptr) memory.units = resamples.units->read<int>();
  memory.unit_count = resamples.unit_count;
  return memory;
}

// Enough blocks to occupy the device, unless their accumulators would take too much of its memory.
int LoadedProgram::most_accumulator_blocks() const {
  const DeviceInfo& info = data_->device->info();
  const bool is_gpu = data_->device->is_gpu();
  const std::size_t budget =
      std::min(data_->working_bytes, is_gpu ? info.total_memory / 32 : std::size_t{128} << 20);
  const auto affordable = static_cast<i64>(
      budget / doubles(i64{layout().accumulator_slots} * (is_gpu ? warps_per_block : 1)));
  const i64 useful = is_gpu ? info.multiprocessors * kernels_.blocks_per_multiprocessor : 64;
  return static_cast<int>(std::clamp<i64>(affordable, 1, useful));
}

std::vector<Band> LoadedProgram::bands_for(const std::vector<Task>& tasks, RowRange span) const {
  double places = 0;
  for (const Task& task : tasks)
    places += static_cast<double>(length_of(overlap(task.places, span)));
  const compiler::RowFunction& source = program_->row;
  if (!data_->groups) return {{span, {1, 1}, source.cost}};
  if (places == 0) return {};
  const int threads = data_->device->info().multiprocessors * kernels_.blocks_per_multiprocessor *
                      gpu_block_threads;
  int team_blocks = max_team_blocks(*data_->device, kernels_, count_of(tasks));
  if (layout().accumulator_slots > 0)
    team_blocks = std::min(team_blocks, most_accumulator_blocks());
  return data_->groups->bands(span, places / static_cast<double>(length_of(span)),
                              source.group_cost, {threads, team_blocks});
}

void LoadedProgram::run(RowMemory memory, const Batch& batch, int accumulator_blocks) {
  outputs_.clear();
  for_each_window(*data_, span_of(batch.tasks), [&](const Window& window) {
    run_window(memory, window, batch, accumulator_blocks);
  });
  outputs_.resize(batch.tasks.size() * static_cast<std::size_t>(kernels_.outputs));  // if none ran
}

void LoadedProgram::run_window(RowMemory memory, const Window& window, const Batch& batch,
                               int accumulator_blocks) {
  // A GeneratedRow, which has room for at least one column.
  constexpr std::size_t header = sizeof memory / sizeof(void*);
  std::vector<const void*> row(header + std::max<std::size_t>(1, data_->columns.size()));
  std::copy(window.columns.begin(), window.columns.end(), row.begin() + header);
  memory.rows = window.stride;
  memory.weights = window.weights;

  const compiler::RowFunction& source = program_->row;
  const bool is_separate = program_->purpose.tasking == compiler::Tasking::separate;
  for (const Band& band : bands_for(batch.tasks, window.places)) {
    // The skeleton counts a row for each member of a team.
    const int members = band.team.rows * band.team.draws;
    std::vector<TaskRows> own;
    RowRange rows{0, 0};
    for (const Task& task : batch.tasks) {
      const RowRange places = overlap(task.places, band.places);
      own.push_back({{places.first * members, places.end * members}, task.resample});
      rows.end = std::max(rows.end, length_of(own.back().rows));
    }
    if (!is_separate) rows = own[0].rows;

    const int team_blocks = std::max(members / gpu_block_threads, 1);
    Buffer exchange_slots;
    if (team_blocks > 1) {
      const auto blocks = static_cast<std::size_t>(length_of(rows) / gpu_block_threads);
      exchange_slots =
          data_->device->allocate_zeros(batch.tasks.size() * blocks * sizeof(ExchangeSlot));
      memory.exchange_slots = exchange_slots.as<ExchangeSlot>();
    }
    memory.team = band.team;
    std::memcpy(row.data(), &memory, sizeof memory);

    reduce(*data_->device,
           {kernels_, row.data(), rows.first, rows.end, band.cost, accumulator_blocks,
            source.has_watched_loops, team_blocks},
           {batch.packed.data(), source.parameters, count_of(batch.tasks),
            is_separate ? own.data() : nullptr},
           outputs_);
  }
}

// For one task. Adds its accumulators and scattered sums to `sums`.
void LoadedProgram::run_collecting(RowMemory memory, const Batch& batch, double* sums) {
  Device& device = *data_->device;
  i64 rows = 0;
  for (const Band& band : bands_for(batch.tasks, span_of(batch.tasks)))
    rows += length_of(band.places) * band.team.rows * band.team.draws;
  memory.accumulator_slots = layout().accumulator_slots;
  memory.scatter_slots = layout().scattered.size();
  const int slots = memory.accumulator_slots + memory.scatter_slots;
  const int blocks =
      memory.accumulator_slots > 0
          ? static_cast<int>(std::min<i64>(most_accumulator_blocks(), 1 + rows / gpu_block_threads))
          : 0;
  memory.copies = blocks * (device.is_gpu() ? warps_per_block : 1);

  const Buffer accumulators =
      device.allocate_zeros(doubles(i64{memory.copies} * memory.accumulator_slots));
  const Buffer scattered =
      device.allocate_zeros(sizeof(ExactSum) * static_cast<std::size_t>(memory.scatter_slots));
  const Buffer results = device.allocate(doubles(slots));
  memory.accumulators = accumulators.as<double>();
  memory.scattered = scattered.as<ExactSum>();
  memory.results = results.as<double>();
  run(memory, batch, blocks);

  const void* const arguments[] = {&memory};
  device.launch(module_->kernel("collect"),
                LaunchShape{1 + (slots - 1) / collected_per_block, collected_per_block}.grid(),
                {arguments});
  std::vector<double> packed(static_cast<std::size_t>(slots));
  device.download(packed.data(), results.get(), doubles(slots));
  layout().accumulated.for_each([&](int slot, int at) { sums[slot] += item(packed, at); });
  for (const auto& [slot, at] : layout().from_products) sums[slot] += item(packed, at);
  layout().scattered.for_each(
      [&](int slot, int at) { sums[slot] += item(packed, memory.accumulator_slots + at); });
}

// The work on parameters takes microseconds a task, so for thousands of tasks it would take
// longer than the kernel. This divides the tasks among the host's threads.
void LoadedProgram::for_each_range(i64 tasks,
                                   const std::function<void(i64 first, i64 end, HostWork&)>& body) {
  constexpr i64 worth_a_thread = 48;
  const i64 threads =
      tasks < 2 * worth_a_thread ? 1 : std::min<i64>(thread_count(), tasks / worth_a_thread);
  if (threads == 1) return body(0, tasks, *program_->host_work);

  while (count_of(helpers_) < threads)
    helpers_.push_back(program_->host_work->for_another_thread());
  parallel_for(threads, 1, [&](i64 first, i64 end) {
    body(tasks * first / threads, tasks * end / threads, item(helpers_, first));
  });
}

void LoadedProgram::sum_batch(const Batch& batch, const Resamples& resamples, const UseSums& use) {
  std::vector<double> collected(static_cast<std::size_t>(program_->unit.slots));
  const RowMemory memory = memory_for(resamples);
  if (collects()) {
    run_collecting(memory, batch, collected.data());
  } else {
    run(memory, batch, 0);
  }

  const i64 tasks = count_of(batch.tasks);
  for_each_range(tasks, [&](i64 first, i64 end, HostWork& work) {
    std::vector<double> sums = tasks == 1 ? std::move(collected) : collected;
    for (i64 i = first; i < end; ++i) {
      for (int k = 0; k < kernels_.outputs; ++k) {
        double& sum = item(sums, item(layout().outputs, k));
        sum = (collects() ? sum : 0) + item(outputs_, i * kernels_.outputs + k).value();
      }
      use(static_cast<std::size_t>(i), sums.data(), work);
    }
  });
}

// A launch has the shape that suits its longest task, so it takes only tasks of like lengths.
void LoadedProgram::sum(const std::vector<Task>& tasks, const Resamples& resamples,
                        const UseSums& use) {
  const int stride = program_->row.parameters;
  const auto most =
      static_cast<std::size_t>(collects() ? 1 : max_tasks(*data_->device, kernels_, stride));
  const auto length = [&](std::size_t i) { return length_of(tasks[i].places); };
  std::vector<std::size_t> order(tasks.size());
  std::iota(order.begin(), order.end(), 0);
  put_longest_first(order, length);

  Batch batch;
  for (std::size_t first = 0; first < order.size(); first += batch.tasks.size()) {
    batch.tasks.clear();
    for (std::size_t i = first; i < std::min(first + most, order.size()); ++i) {
      if (4 * length(order[i]) < length(order[first])) break;
      batch.tasks.push_back(tasks[order[i]]);
    }
    batch.packed.resize(batch.tasks.size() * static_cast<std::size_t>(stride));
    for_each_range(count_of(batch.tasks), [&](i64 begin, i64 end, HostWork& work) {
      for (i64 i = begin; i < end; ++i)
        work.pack(item(batch.tasks, i).parameters, batch.packed.data() + i * stride);
    });
    sum_batch(batch, resamples, [&](std::size_t i, const double* sums, HostWork& work) {
      use(order[first + i], sums, work);
    });
  }
}

void LoadedProgram::by_row(const double* parameters, RowRange places, const UseChunk& use) {
  const auto most_results =
      static_cast<i64>(std::min(data_->working_bytes / sizeof(double), std::size_t{1} << 22));
  constexpr i64 most_rows = i64{1} << 17;  // occupies a GPU, and stays in a CPU's cache
  const int slots = layout().stored.size();
  Batch batch{{}, std::vector<double>(static_cast<std::size_t>(program_->row.parameters))};
  program_->host_work->pack(parameters, batch.packed.data());

  std::vector<double> results;
  RowMemory memory = memory_for({});
  for (memory.chunk_start = places.first; memory.chunk_start < places.end;
       memory.chunk_start += memory.chunk_rows) {
    memory.chunk_rows =
        std::min({1 + most_results / slots, most_rows, places.end - memory.chunk_start});
    const RowRange chunk{memory.chunk_start, memory.chunk_start + memory.chunk_rows};
    results.resize(static_cast<std::size_t>(memory.chunk_rows * slots));
    const Buffer buffer = data_->device->allocate_zeros(doubles(memory.chunk_rows * slots));
    memory.results = buffer.as<double>();
    batch.tasks = {{parameters, chunk}};
    run(memory, batch, 0);
    data_->device->download(results.data(), buffer.get(), doubles(memory.chunk_rows * slots));
    use(chunk, results.data());
  }
}

}  // namespace rcudaenv
