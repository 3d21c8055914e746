#include "likelihood/stage_runner.h"

#include "compiler/ir/scopes.h"
#include "runtime/device/built_in.h"

namespace rcudaenv {
namespace {

std::vector<const Array*> columns_of_keys(const compiler::Unit& unit, const Data& data) {
  compiler::Terms roots;
  for (const compiler::Effect& effect : unit.key_effects) roots.push_back(effect.value);
  std::vector<const Array*> arrays;
  for (const compiler::Term x : compiler::all_terms(roots)) {
    if (!x.is(compiler::Op::column) || x->owner == compiler::weight_column) continue;
    if (const Array* array = item(data.columns, x->owner).array) find_or_add(arrays, array);
  }
  return arrays;
}

u64 writes_to(const std::vector<const Array*>& arrays) {
  u64 writes = 0;
  for (const Array* x : arrays) writes += x->buffer().writes();
  return writes;
}

}  // namespace

bool can_keep_keys(const compiler::Unit& unit, const Data& data) {
  if (unit.stages.keys.empty()) return true;
  double items = 0;
  for (const compiler::Key& key : unit.stages.keys) items += key.steps > 1 ? key.steps : 0;
  const auto is_shared = [](const Array* x) { return x->buffer().is_shared(); };
  return std::max(items, 1.0) * static_cast<double>(data.rows) <= (items <= 64 ? 2e9 : 2e8) &&
         !any_of(columns_of_keys(unit, data), is_shared);
}

StageRunner::StageRunner(const compiler::CompiledLikelihood& program, const Data& data,
                         bool is_frugal)
    : program_(&program),
      data_(&data),
      layout_(program.unit.stages, program.purpose.is_exact()),
      product_sums_(place_products(layout_)) {
  for (const compiler::Predictor& x : layout_.stages().predictors)
    coefficients_ += count_of(x.coefficients);
  if (program.preparation) preparation_.emplace(*program.preparation, data);
  if (!program.keys) return;

  // A column that is gathered by key must stay in the cache.
  const i64 most_rows = std::min(data.device->is_gpu() ? i64{1} << 20 : i64{1} << 16,
                                 data.groups ? data.rows : rows_per_chunk(data, data.rows));
  keyed_tiling_ = {
      std::max<i64>(std::min(most_rows, tile_numbers(false) / layout_.slot_column(1, 0)), 1)};
  const bool streams = any_of(data.columns, [](const DataColumn& x) { return x.streams; });
  keyed_.emplace(*data.device, streams ? Memory::pinned : Memory::device, read_keys(),
                 keyed_tiling_, layout_, is_frugal);
  key_columns_ = columns_of_keys(program.unit, data);
  key_writes_ = writes_to(key_columns_);
}

// Lending an array counts as a write.
bool StageRunner::has_stale_keys() const { return writes_to(key_columns_) != key_writes_; }

std::vector<KeyValues> StageRunner::read_keys() const {
  const compiler::Stages& stages = layout_.stages();
  const i64 rows = data_->rows;
  check_host_memory(4.0 * stages.key_results * static_cast<double>(rows));
  std::vector<KeyValues> keys = transformed(stages.keys, [&](const compiler::Key& key) {
    return KeyValues{key.first_input, key.last_input, key.steps,
                     std::vector<int>(static_cast<std::size_t>(key.steps * rows))};
  });
  const compiler::CompiledStage& stage = program_->keys.value();
  const auto keep = [&](RowRange chunk, const double* results) {
    for (KeyValues& key : keys) {
      for (int step = 0; step < key.steps; ++step, results += length_of(chunk)) {
        std::transform(results, results + length_of(chunk),
                       key.inputs.begin() + step * rows + chunk.first,
                       [](double x) { return static_cast<int>(x); });
      }
    }
  };
  LoadedRow(stage, *data_).by_row(stage.invariants, stages.key_results, {0, rows}, keep);
  return keys;
}

// A CPU's tile stays in its last cache. A GPU's is large enough for its launches to cost little,
// and each task adds to the cost of a launch.
i64 StageRunner::tile_numbers(bool has_many_tasks) const {
  const Device& device = *data_->device;
  std::size_t best = std::size_t{device.is_gpu() ? 256U : 8U} << 20;
  if (device.is_gpu() && has_many_tasks) best = std::max(best, device.info().total_memory / 64);
  return static_cast<i64>(std::min(best, data_->working_bytes) / sizeof(double));
}

int StageRunner::max_tasks() const {
  constexpr i64 most_results = i64{1} << 23;
  const i64 least_rows = keyed_ ? keyed_tiling_.rows
                                : std::min<i64>(data_->rows, data_->device->is_gpu() ? 4096 : 1024);
  const i64 in_tile = Tiling{least_rows}.stride() * layout_.stages().slots;
  const i64 beside = i64{layout_.results()} + coefficients_ + (keyed_ ? keyed_->spares() : 0);
  const i64 room = std::min(most_results, static_cast<i64>(data_->working_bytes / sizeof(double)));
  return static_cast<int>(
      std::max<i64>(std::min(tile_numbers(true) / in_tile, room / (beside + 1)), 1));
}

// Tiles of equal size, each of which is short work.
Tiling StageRunner::tiling_for(i64 rows, int tasks) {
  if (keyed_) return keyed_tiling_;
  double cost = 1.0 * coefficients_ * tasks;
  for (const CrossProduct& x : products_.value().cross_products()) cost += x.cost();
  const auto brief = static_cast<i64>(data_->device->per_slice(cost));
  const i64 fitting = tile_numbers(tasks > 1) / layout_.slot_column(tasks, 0) - Tile::padding;
  const i64 most = std::max<i64>(std::min(fitting, std::max<i64>(brief, 4096)), 32);
  return {divide_up(divide_up(rows, divide_up(rows, most)), 32) * 32};
}

Buffer StageRunner::addresses_in(const Window& window) const {
  return data_->device->allocate_copy(
      transformed(layout_.data_columns(), [&](const compiler::DesignColumn& x) {
        return static_cast<const double*>(item(window.columns, x.column)) +
               x.element * window.stride;
      }));
}

void StageRunner::prepare(RowMemory memory, const Window& window, const Tile& tile) const {
  if (!preparation_ || !program_->preparation) return;
  memory.tile = tile.values + StageLayout::prepared_column(0) * tile.stride;
  Batch batch{{{nullptr, window.places}}, program_->preparation->invariants};
  std::vector<Sum> unused;
  Device& device = *data_->device;
  if (device.capture() == nullptr) return preparation_->run(memory, window, batch, 0, unused);

  // The capture keeps these buffers.
  ResidentTasks task(device, 1, 1);
  task.parameters = device.allocate_copy(batch.packed).as<const double>();
  task.totals = device.allocate(sizeof(Sum)).as<Sum>();
  batch.resident = &task;
  preparation_->run(memory, window, batch, 0, unused);
}

void StageRunner::sum(RowMemory memory, RowRange places, int tasks, const Arrays& arrays,
                      const RunRows& run_rows) {
  Device& device = *data_->device;
  const i64 count = i64{tasks} * layout_.results();
  if (length_of(places) == 0 || keyed_) device.fill_zero(arrays.results, doubles(count));
  if (length_of(places) == 0) return;
  if (!products_ || products_->tasks() != tasks)
    products_.emplace(device, layout_, product_sums_, tasks);
  std::vector<CrossProduct>& cross_products = products_->cross_products();

  const Tiling tiling = tiling_for(length_of(places), tasks);
  const i64 origin = keyed_ ? 0 : places.first;
  Buffer& values = arrays.tile;
  const std::size_t bytes = doubles(tiling.stride() * layout_.slot_column(tasks, 0));
  if (values.bytes() < bytes) values = device.allocate(bytes);
  if (products_->reads_ones())
    for_each_index(device, tiling.stride(), FillOnes{values.as<double>()});
  for (CrossProduct& x : cross_products) x.start(tiling.rows, doubles(tile_numbers(false)));
  memory.tile_slots = layout_.stages().slots;
  memory.tile_stride = tiling.stride();

  for_each_window(*data_, places, [&](const Window& window) {
    const Buffer addresses = addresses_in(window);
    Window part = window;
    for (i64 first = window.places.first; first < window.places.end; first = part.places.end) {
      const i64 start = memory.tile_start = first - (first - origin) % tiling.rows;
      const RowRange whole = overlap({start, start + tiling.rows}, {0, data_->rows});
      part.places = overlap(whole, window.places);
      const Tile tile{addresses.as<const double* const>(),
                      values.as<double>(),
                      tiling.stride(),
                      start,
                      first,
                      part.places.end};
      memory.tile = tile.values + layout_.slot_column(0, 0) * tile.stride;

      if (layout_.stages().needs_zeros)
        device.fill_zero(memory.tile, doubles(tile.stride * tasks * memory.tile_slots));
      prepare(memory, part, tile);
      products_->predict(tile, arrays.coefficients);
      run_rows(memory, part);
      for (CrossProduct& x : cross_products) x.add(tile);
      if (keyed_)
        keyed_->add(layout_, tile, length_of(part.places) == length_of(whole), tasks,
                    arrays.results);
    }
    if (window.places.end < places.end) device.wait();  // before the window's memory is reused
  });

  for (CrossProduct& x : cross_products) x.finish(arrays.results);
}

}  // namespace rcudaenv
