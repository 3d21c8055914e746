#include "likelihood/loaded_row.h"

#include <algorithm>
#include <cstring>

namespace rcudaenv {
namespace {

int lanes_of(Target target) {
  if (target == Target::cuda) return 1;
  return target == Target::avx512 ? 8 : (target == Target::avx2 ? 4 : 2);
}

// It is never destroyed, since CUDA may have shut down by then.
std::vector<std::shared_ptr<const Module>>& recent_rows() {
  static auto* const modules = new std::vector<std::shared_ptr<const Module>>;
  return *modules;
}

void keep_loaded(const std::shared_ptr<const Module>& module) {
  constexpr std::size_t most = 16;
  auto& recent = recent_rows();
  remove_where(recent, [&](const auto& x) { return x == module; });
  if (recent.size() == most) recent.erase(recent.begin());
  recent.push_back(module);
}

}  // namespace

void forget_recent_rows() { recent_rows().clear(); }

RowRange Batch::span() const {
  RowRange span = tasks[0].places;
  for (const Task& task : tasks)
    span = {std::min(span.first, task.places.first), std::max(span.end, task.places.end)};
  return span;
}

LoadedRow::LoadedRow(const compiler::CompiledLikelihood& program, const Data& data)
    : LoadedRow(program.row, program.code, program.purpose.tasking == compiler::Tasking::separate,
                data) {}

LoadedRow::LoadedRow(const compiler::CompiledStage& stage, const Data& data)
    : LoadedRow(stage.row, stage.code, false, data) {}

LoadedRow::LoadedRow(const compiler::RowFunction& row, const std::string& code,
                     bool has_separate_tasks, const Data& data)
    : row_(&row),
      has_separate_tasks_(has_separate_tasks),
      data_(&data),
      module_(data.device->load(code)) {
  keep_loaded(module_);
  const Kernel kernel = module_->kernel("reduce");
  const int width = lanes_of(data.device->info().target);
  kernels_ = {kernel,
              kernel,
              {width, width},
              row.outputs,
              module_->blocks_per_multiprocessor(kernel, gpu_block_threads)};
}

RowMemory LoadedRow::memory() const {
  RowMemory memory{};
  memory.watch = make_watch(*data_->device);
  if (data_->groups) data_->groups->describe(memory);
  if (data_->pairs != nullptr) memory.pairs = data_->pairs->on_device();
  return memory;
}

// `team_blocks` is 0 for no limit but the device's.
std::vector<Band> LoadedRow::bands_for(const std::vector<Task>& tasks, RowRange span,
                                       int team_blocks) const {
  if (!data_->groups) return {{span, {1, 1}, row_->cost}};
  double places = 0;
  for (const Task& task : tasks)
    places += static_cast<double>(length_of(overlap(task.places, span)));
  if (places == 0) return {};
  const int threads = data_->device->info().multiprocessors * kernels_.blocks_per_multiprocessor *
                      gpu_block_threads;
  const int most = max_team_blocks(*data_->device, kernels_, count_of(tasks));
  return data_->groups->bands(span, places / static_cast<double>(length_of(span)), row_->group_cost,
                              {threads, team_blocks > 0 ? std::min(most, team_blocks) : most});
}

i64 LoadedRow::threads_for(const Batch& batch, int team_blocks) const {
  i64 longest = 0;
  const std::vector<Band> bands = bands_for(batch.tasks, batch.span(), team_blocks);
  for (const Task& task : batch.tasks) {
    i64 threads = 0;
    for (const Band& band : bands)
      threads += length_of(overlap(band.places, task.places)) * band.team.rows * band.team.draws;
    longest = std::max(longest, threads);
  }
  return longest;
}

void LoadedRow::run(RowMemory memory, const Window& window, const Batch& batch,
                    int accumulator_blocks, std::vector<Sum>& outputs) const {
  // A GeneratedRow, which has room for at least one column.
  constexpr std::size_t header = sizeof memory / sizeof(void*);
  std::vector<const void*> row(header + std::max<std::size_t>(1, data_->columns.size()));
  std::copy(window.columns.begin(), window.columns.end(), row.begin() + header);
  memory.rows = window.stride;
  memory.weights = window.weights;

  for (const Band& band : bands_for(batch.tasks, window.places, accumulator_blocks)) {
    // The skeleton counts a row for each member of a team.
    const int members = band.team.rows * band.team.draws;
    std::vector<TaskRows> own;
    RowRange rows{0, 0};
    for (const Task& task : batch.tasks) {
      const RowRange places = overlap(task.places, band.places);
      own.push_back({{places.first * members, places.end * members}, task.resample});
      rows.end = std::max(rows.end, length_of(own.back().rows));
    }
    if (!has_separate_tasks_) rows = own[0].rows;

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

    const Reduction reduction{kernels_,
                              row.data(),
                              rows.first,
                              rows.end,
                              band.cost,
                              accumulator_blocks,
                              row_->has_watched_loops,
                              team_blocks};
    if (batch.resident != nullptr) {
      queue_reduction(*data_->device, reduction, row.size() * sizeof(void*), row_->parameters,
                      *batch.resident);
      continue;
    }
    reduce(*data_->device, reduction,
           {batch.packed.data(), row_->parameters, count_of(batch.tasks),
            has_separate_tasks_ ? own.data() : nullptr, batch.on_device.as<const double>()},
           outputs);
  }
}

void LoadedRow::by_row(const std::vector<double>& packed, int slots, RowRange places,
                       const UseChunk& use) const {
  const auto most_results =
      static_cast<i64>(std::min(data_->working_bytes / sizeof(double), std::size_t{1} << 22));
  constexpr i64 most_rows = i64{1} << 17;  // occupies a GPU, and stays in a CPU's cache
  const i64 step = std::min(1 + most_results / slots, most_rows);

  Batch batch{{}, packed};
  std::vector<double> results;
  for (i64 first = places.first; first < places.end; first += step) {
    const RowRange chunk = overlap({first, first + step}, places);
    results.resize(static_cast<std::size_t>(length_of(chunk) * slots));
    const std::size_t bytes = results.size() * sizeof(double);
    const Buffer buffer = data_->device->allocate_zeros(bytes);
    RowMemory for_chunk = memory();
    for_chunk.tile = buffer.as<double>();
    for_chunk.tile_start = first;
    for_chunk.tile_stride = length_of(chunk);
    batch.tasks = {{nullptr, chunk}};
    std::vector<Sum> unused;
    for_each_window(*data_, chunk,
                    [&](const Window& window) { run(for_chunk, window, batch, 0, unused); });
    data_->device->download(results.data(), buffer.get(), bytes);
    use(chunk, results.data());
  }
}

}  // namespace rcudaenv
