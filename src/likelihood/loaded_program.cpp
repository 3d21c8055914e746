#include "likelihood/loaded_program.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace rcudaenv {
namespace {

using compiler::item;

constexpr int warps_per_block = gpu_block_threads / warp_threads;

std::size_t doubles(i64 count) { return bytes_of(ElementType::float64, count); }

int lanes_of(Target target) {
  if (target == Target::cuda) return 1;
  return target == Target::avx512 ? 8 : (target == Target::avx2 ? 4 : 2);
}

// Enough blocks to fill the device, unless their tallies would take too much of its memory.
int blocks_for_tallies(const Device& device, const RowKernels& kernels, i64 rows, int slots) {
  const bool is_gpu = device.is_gpu();
  const std::size_t budget = is_gpu ? device.info().total_memory / 32 : std::size_t{128} << 20;
  const auto affordable =
      static_cast<i64>(budget / doubles(i64{slots} * (is_gpu ? warps_per_block : 1)));
  const i64 useful =
      is_gpu ? device.info().multiprocessors * kernels.blocks_per_multiprocessor : 64;
  return static_cast<int>(
      std::max<i64>(1, std::min({affordable, useful, 1 + rows / gpu_block_threads})));
}

}  // namespace

LoadedProgram::LoadedProgram(std::unique_ptr<Program> program, const Data& data)
    : program_(std::move(program)), data_(&data), module_(data.device->load(program_->code())) {
  const Kernel kernel = module_->kernel("reduce");
  const int width = lanes_of(data.device->info().target);
  kernels_ = {kernel,
              kernel,
              {width, width},
              program_->kernel().outputs,
              module_->blocks_per_multiprocessor(kernel, gpu_block_threads)};
}

RowMemory LoadedProgram::plain_memory() const {
  RowMemory memory{};
  memory.rows = data_->rows;
  if (data_->weights != nullptr)
    memory.weights = static_cast<const double*>(data_->weights->column().data);
  memory.watch = make_watch(*data_->device);
  return memory;
}

std::vector<Sum> LoadedProgram::run(const RowMemory& memory, RowRange rows, const Tasks& tasks,
                                    int tally_blocks) {
  // A GeneratedRow, which has room for at least one column.
  constexpr std::size_t header = sizeof memory / sizeof(void*);
  std::vector<const void*> row(header + std::max<std::size_t>(1, data_->columns.size()));
  std::memcpy(row.data(), &memory, sizeof memory);
  for (std::size_t i = 0; i < data_->columns.size(); ++i)
    row[header + i] = data_->columns[i]->column().data;

  const compiler::RowFunction& source = program_->kernel();
  return reduce(*data_->device,
                {kernels_, row.data(), rows.first, rows.end, source.cost, tally_blocks,
                 source.has_watched_loops},
                tasks);
}

// For one task. Adds its tallies and scattered sums to `sums`.
std::vector<Sum> LoadedProgram::run_collecting(RowRange rows, const Tasks& task, double* sums) {
  Device& device = *data_->device;
  RowMemory memory = plain_memory();
  memory.tally_slots = program_->tally_slots;
  memory.scatter_slots = program_->scattered.size();
  const int slots = memory.tally_slots + memory.scatter_slots;
  const int blocks =
      memory.tally_slots > 0
          ? blocks_for_tallies(device, kernels_, rows.end - rows.first, memory.tally_slots)
          : 0;
  memory.shares = blocks * (device.is_gpu() ? warps_per_block : 1);

  const Buffer tallies =
      data_->device->allocate_zeros(doubles(i64{memory.shares} * memory.tally_slots));
  const Buffer scattered = data_->device->allocate_zeros(
      sizeof(ExactSum) * static_cast<std::size_t>(memory.scatter_slots));
  const Buffer results = device.allocate(doubles(slots));
  memory.tallies = reinterpret_cast<double*>(tallies.get());
  memory.scattered = reinterpret_cast<ExactSum*>(scattered.get());
  memory.results = reinterpret_cast<double*>(results.get());
  std::vector<Sum> outputs = run(memory, rows, task, blocks);

  const void* const arguments[] = {&memory};
  device.launch(module_->kernel("collect"),
                LaunchShape{1 + (slots - 1) / collected_per_block, collected_per_block}.grid(),
                {arguments});
  std::vector<double> packed(static_cast<std::size_t>(slots));
  device.download(packed.data(), results.get(), doubles(slots));
  program_->tallied.for_each([&](int slot, int at) { sums[slot] += item(packed, at); });
  for (const auto& [slot, at] : program_->from_products) sums[slot] += item(packed, at);
  program_->scattered.for_each(
      [&](int slot, int at) { sums[slot] += item(packed, memory.tally_slots + at); });
  return outputs;
}

void LoadedProgram::sum(const std::vector<const double*>& sets, RowRange rows, const UseSums& use) {
  const bool collects = program_->tally_slots + program_->scattered.size() > 0;
  const int stride = program_->kernel().parameters;
  const std::size_t batch =
      std::min(sets.size(), collects ? 1 : static_cast<std::size_t>(max_tasks(kernels_, stride)));
  std::vector<double> packed(batch * static_cast<std::size_t>(stride));
  std::vector<double> sums(static_cast<std::size_t>(program_->slots()));

  for (std::size_t first = 0; first < sets.size(); first += batch) {
    const auto count = static_cast<int>(std::min(batch, sets.size() - first));
    for (int i = 0; i < count; ++i)
      program_->pack(sets[first + static_cast<std::size_t>(i)], packed.data() + i64{i} * stride);
    const Tasks tasks{packed.data(), stride, count};
    std::fill(sums.begin(), sums.end(), 0);
    const std::vector<Sum> outputs =
        collects ? run_collecting(rows, tasks, sums.data()) : run(plain_memory(), rows, tasks, 0);

    for (int i = 0; i < count; ++i) {
      for (int k = 0; k < kernels_.outputs; ++k) {
        double& sum = item(sums, item(program_->outputs, k));
        sum = (collects ? sum : 0) + item(outputs, i * kernels_.outputs + k).value();
      }
      use(first + static_cast<std::size_t>(i), sums.data());
    }
  }
}

void LoadedProgram::by_row(const double* parameters, RowRange rows, const UseChunk& use) {
  constexpr i64 results_per_chunk = i64{1} << 22;
  constexpr i64 rows_per_chunk = i64{1} << 17;  // fills a GPU, and stays in a CPU's cache
  const int slots = program_->stored.size();
  std::vector<double> task(static_cast<std::size_t>(program_->kernel().parameters));
  program_->pack(parameters, task.data());

  std::vector<double> results;
  RowMemory memory = plain_memory();
  for (memory.chunk_start = rows.first; memory.chunk_start < rows.end;
       memory.chunk_start += memory.chunk_rows) {
    memory.chunk_rows =
        std::min({1 + results_per_chunk / slots, rows_per_chunk, rows.end - memory.chunk_start});
    const RowRange chunk{memory.chunk_start, memory.chunk_start + memory.chunk_rows};
    results.resize(static_cast<std::size_t>(memory.chunk_rows * slots));
    const Buffer buffer = data_->device->allocate_zeros(doubles(memory.chunk_rows * slots));
    memory.results = reinterpret_cast<double*>(buffer.get());
    run(memory, chunk, {task.data(), compiler::count_of(task), 1}, 0);
    data_->device->download(results.data(), buffer.get(), doubles(memory.chunk_rows * slots));
    use(chunk, results.data());
  }
}

}  // namespace rcudaenv
