#include "likelihood/reduction.h"

#include <algorithm>

namespace rcudaenv {
namespace {

constexpr int max_partials = Scratch::bytes / sizeof(Sum);

// Bounds the rows that one thread adds up without compensation.
constexpr double max_slice_rows = 0x1p27;

// How one launch divides its rows among threads.
struct Layout {
  bool wide;
  int team_size;
  i64 parts;
};

// The parts depend on the work alone, so any number of threads adds the same numbers in the same
// order.
Layout cpu_layout(const Reduction& reduction, i64 rows) {
  const StripWidths widths = reduction.kernels.widths;
  constexpr double multiply_adds_per_part = 1e6;  // takes longer than waking a thread
  constexpr i64 rows_per_part = 8192;             // bounds the error of a plain sum
  const bool wide = rows > widths.wide / 2;
  const i64 strips = divide_up(rows, wide ? widths.wide : widths.narrow);
  const double work = static_cast<double>(rows) * reduction.multiply_adds_per_row;
  return {wide, 1,
          std::min(strips, std::max(rows / rows_per_part,
                                    static_cast<i64>(work / multiply_adds_per_part)))};
}

// With few rows, a block holds several tasks. With few tasks, each has enough parts to fill the
// GPU.
Layout gpu_layout(const Reduction& reduction, i64 rows, int tasks, int multiprocessors) {
  const StripWidths widths = reduction.kernels.widths;
  int team_size = reduction.accumulator_blocks > 0 ? warp_threads : 1;
  while (team_size < std::min<i64>(rows, gpu_block_threads)) team_size *= 2;

  const int wide_tile = gpu_block_threads * widths.wide;
  const bool wide = rows >= wide_tile && rows * tasks >= i64{2} * multiprocessors * wide_tile;
  const i64 tiles = divide_up(rows, i64{team_size} * (wide ? widths.wide : widths.narrow));

  // Many tasks can't fill the GPU exactly. Several waves of blocks keep the last one's waste small.
  const i64 blocks =
      i64{multiprocessors} * reduction.kernels.blocks_per_multiprocessor * std::min(tasks, 16);
  return {wide, team_size, std::min(tiles, blocks / tasks)};
}

struct Launch {
  Kernel kernel;
  Grid grid;
};

// Completes the plan for its rows.
Launch plan_slice(const Device& device, const Reduction& reduction, ReducePlan& plan) {
  const i64 rows = plan.end_row - plan.first_row;
  const Layout layout = device.is_gpu()
                            ? gpu_layout(reduction, rows, plan.tasks, device.info().multiprocessors)
                            : cpu_layout(reduction, rows);
  int max_parts = max_partials / (plan.tasks * reduction.kernels.outputs);
  if (reduction.accumulator_blocks > 0)
    max_parts = std::min(max_parts, reduction.accumulator_blocks);
  const int together = reduction.team_blocks;
  if (together > 1)
    max_parts = std::min(max_parts, max_team_blocks(device, reduction.kernels, plan.tasks));
  plan.parts = together * static_cast<int>(
                              std::max<i64>(std::min<i64>(layout.parts, max_parts) / together, 1));
  plan.team_size = layout.team_size;

  const int threads = device.is_gpu() ? gpu_block_threads : 1;
  const i64 blocks = divide_up(plan.tasks, threads / plan.team_size) * plan.parts;
  Grid grid = LaunchShape{blocks, threads}.grid();
  grid.is_cooperative = together > 1;
  return {layout.wide ? reduction.kernels.wide : reduction.kernels.narrow, grid};
}

// Runs rows [plan.first_row, plan.end_row), and leaves their sums in plan.totals.
void run_slice(Device& device, const Reduction& reduction, ReducePlan& plan) {
  const auto [kernel, grid] = plan_slice(device, reduction, plan);
  const void* const arguments[] = {&plan, reduction.row_function};
  if (reduction.is_watched) return run_watched(device, kernel, grid, arguments);
  device.launch(kernel, grid, {arguments});
  device.synchronize();
}

i64 rows_per_slice(const Device& device, const Reduction& reduction, int tasks) {
  double rows = device.per_slice(reduction.multiply_adds_per_row * tasks);
  if (device.is_gpu() && reduction.accumulator_blocks > 0) {
    rows *= std::min(1.0, reduction.accumulator_blocks / (4.0 * device.info().multiprocessors));
  }
  const i64 whole = device.is_gpu() ? gpu_block_threads * reduction.team_blocks : cpu_strips.wide;
  return (static_cast<i64>(std::min(rows, max_slice_rows)) / whole + 1) * whole;
}

// Points `address` at the device's copy of `count` elements, and returns that copy. A CPU needs
// none.
template <class T>
Buffer send(Device& device, const T* elements, int count, const T*& address) {
  address = elements;
  if (!device.is_gpu() || elements == nullptr) return {};
  Buffer copy = device.allocate_copy(elements, static_cast<std::size_t>(count) * sizeof(T));
  address = copy.as<const T>();
  return copy;
}

Buffer send_parameters(Device& device, const Tasks& tasks, ReducePlan& plan) {
  const int count = tasks.count * tasks.parameters_per_task;
  plan.parameters_per_task = tasks.parameters_per_task;
  plan.parameters = tasks.on_device;
  if (tasks.on_device != nullptr) return {};
  if (!device.is_gpu() || count > ReducePlan::max_inline_parameters)
    return send(device, tasks.parameters, count, plan.parameters);
  std::copy_n(tasks.parameters, count, plan.inline_parameters);
  return {};
}

}  // namespace

int max_team_blocks(const Device& device, const RowKernels& kernels, int tasks) {
  const DeviceInfo& info = device.info();
  if (!info.can_cooperate) return 1;
  const int resident = info.multiprocessors * kernels.blocks_per_multiprocessor;
  return std::max(1, std::min(resident, max_partials / kernels.outputs) / tasks);
}

int max_tasks(Device& device, const RowKernels& kernels, int parameters_per_task) {
  // Sending this many takes longer than a thread takes over the largest task.
  constexpr int max_parameters = 1 << 24;
  const auto max_totals = static_cast<int>(free_mapped_bytes(device) / sizeof(Sum));
  return std::clamp(max_parameters / std::max(parameters_per_task, 1), 1,
                    max_totals / kernels.outputs);
}

void reduce(Device& device, const Reduction& reduction, const Tasks& tasks,
            std::vector<Sum>& sums) {
  const Scratch scratch = device.scratch();
  ReducePlan plan{};
  plan.tasks = tasks.count;
  plan.partials = static_cast<Sum*>(scratch.local);
  plan.tickets = static_cast<unsigned*>(scratch.zeroed);
  plan.totals = static_cast<Sum*>(scratch.mapped);
  const Buffer parameters = send_parameters(device, tasks, plan);
  const Buffer task_rows = send(device, tasks.rows, tasks.count, plan.task_rows);

  const auto count = static_cast<std::size_t>(i64{tasks.count} * reduction.kernels.outputs);
  const i64 step = rows_per_slice(device, reduction, tasks.count);
  for (plan.first_row = reduction.first_row; plan.first_row < reduction.end_row;
       plan.first_row += step) {
    host::check_interrupt();
    plan.end_row = std::min(plan.first_row + step, reduction.end_row);
    run_slice(device, reduction, plan);
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i].add(plan.totals[i]);
    if (sums.empty()) sums.assign(plan.totals, plan.totals + count);
  }
  sums.resize(count);  // if there were no rows
}

ResidentTasks::ResidentTasks(Device& device, int tasks, int outputs)
    : count(tasks),
      partials(device.allocate(
          std::max(Scratch::bytes, sizeof(Sum) * static_cast<std::size_t>(i64{tasks} * outputs)))),
      tickets(device.allocate_copy(std::vector<unsigned>(static_cast<std::size_t>(tasks)))) {}

void queue_reduction(Device& device, const Reduction& reduction, std::size_t bytes,
                     int parameters_per_task, ResidentTasks& tasks) {
  ReducePlan plan{};
  plan.tasks = tasks.count;
  plan.parameters_per_task = parameters_per_task;
  plan.parameters = tasks.parameters;
  plan.partials = tasks.partials.as<Sum>();
  plan.tickets = tasks.tickets.as<unsigned>();
  plan.totals = tasks.totals;
  plan.wanted = tasks.wanted;

  const void* const arguments[] = {&plan, reduction.row_function};
  const std::size_t sizes[] = {sizeof plan, bytes};
  const i64 step = rows_per_slice(device, reduction, tasks.count);
  for (plan.first_row = reduction.first_row; plan.first_row < reduction.end_row;
       plan.first_row += step) {
    plan.end_row = std::min(plan.first_row + step, reduction.end_row);
    plan.adds_to_totals = std::exchange(tasks.has_totals, true);
    const auto [kernel, grid] = plan_slice(device, reduction, plan);
    device.launch(kernel, grid, {arguments, sizes, 2});
  }
}

}  // namespace rcudaenv
