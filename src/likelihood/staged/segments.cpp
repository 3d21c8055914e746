#include "likelihood/staged/segments.h"

#include "runtime/device/built_in.h"
#include "support/counting_sort.h"

namespace rcudaenv {
namespace {

constexpr int longest_run = 128;

// An item is one step of one row, and its number is its position in a key's inputs. These are in
// order of the first key, and then of the second.
std::vector<int> sorted_items(const KeyValues& first, const KeyValues& second, bool polls) {
  const auto each = [&](const auto& use) {
    if (polls) host::check_interrupt();
    for (int i = 0; i < count_of(first.inputs); ++i) use(i);
  };
  const auto sort_by = [](const KeyValues& key, const auto& each_item) {
    return counting_sort<int>(key.last_input - key.first_input + 1, each_item,
                              [&](int i) { return item(key.inputs, i) - key.first_input; });
  };
  if (&first == &second) return sort_by(first, each);
  const std::vector<int> by_second = sort_by(second, each);
  if (polls) host::check_interrupt();
  return sort_by(first, each_of(by_second));
}

}  // namespace

Segments::Segments(const KeyValues& first, const KeyValues& second, Tiling tiling, bool polls)
    : tiling_(tiling) {
  const auto count = static_cast<i64>(first.inputs.size());
  const i64 per_tile = tiling.rows * first.steps;
  std::vector<i64> next;  // by tile
  for (i64 start = 0; start < count; start += per_tile) next.push_back(start);

  // The lists start with every tile's items. Memory that is reserved and not used costs nothing.
  const std::vector<int> sorted = sorted_items(first, second, polls);
  inputs_.reserve(sorted.size());
  lists_.reserve(3 * sorted.size() + 4 * next.size());
  lists_.resize(sorted.size());
  std::vector<int> sums(sorted.size());
  const auto rows = static_cast<int>(count / first.steps);
  const auto tile_rows = static_cast<int>(tiling.rows);
  const auto stride = static_cast<int>(tiling.stride());
  for (int k = 0; k < count; ++k) {
    constexpr int ahead = 16;
    if (polls && k % (1 << 22) == 0) host::check_interrupt();
    for (const KeyValues* key : {&first, &second})
      __builtin_prefetch(&item(key->inputs, item(sorted, std::min<i64>(k + ahead, count - 1))));
    const int i = item(sorted, k);
    const int x = item(first.inputs, i);
    const int y = item(second.inputs, i);
    if (inputs_.empty() || inputs_.back()[0] != x || inputs_.back()[1] != y)
      inputs_.push_back({x, y});
    const int step = i < rows ? 0 : i / rows;
    const int row = i - step * rows;
    const i64 at = item(next, row / tile_rows)++;
    item(lists_, at) = step * stride + row % tile_rows;
    item(sums, at) = count_of(inputs_) - 1;
  }
  for (i64 start = 0; start < count; start += per_tile) {
    if (polls) host::check_interrupt();
    add_rounds(start, sums.data() + start, static_cast<int>(std::min(per_tile, count - start)));
  }
}

// For a tile whose `count` items go to these `sums`.
void Segments::add_rounds(i64 first_item, const int* sums, int count) {
  std::array<std::vector<int>, 2> starts{{{0}, {0}}};
  std::array<std::vector<int>, 2> targets;
  starts[0].reserve(static_cast<std::size_t>(count) + 1);
  targets[0].reserve(static_cast<std::size_t>(count));
  int spare = 0;
  for (int begin = 0, end = 0; begin < count; begin = end) {
    while (end < count && sums[end] == sums[begin]) ++end;
    const bool is_long = end - begin > longest_run;
    for (int at = begin; at < end; at += longest_run) {
      starts[0].push_back(std::min(at + longest_run, end));
      targets[0].push_back(is_long ? ~spare++ : sums[begin]);
    }
    if (is_long) {
      starts[1].push_back(spare);
      targets[1].push_back(sums[begin]);
    }
  }
  spares_ = std::max(spares_, spare);
  rounds_.push_back(
      {add_round(first_item, starts[0], targets[0]), add_round(-1, starts[1], targets[1])});
}

Segments::Round Segments::add_round(i64 first_item, const std::vector<int>& starts,
                                    const std::vector<int>& targets) {
  const auto at = static_cast<i64>(lists_.size());
  append(lists_, starts);
  append(lists_, targets);
  return {first_item, at, at + count_of(starts), count_of(targets), starts.back()};
}

void Segments::upload(Device& device, Memory memory) {
  const std::size_t bytes = lists_.size() * sizeof(int);
  lists_on_device_ = device.allocate(bytes, memory);
  if (lists_on_device_) device.upload(lists_on_device_.get(), lists_.data(), bytes);
  lists_ = decltype(lists_)();
  inputs_ = decltype(inputs_)();
}

void Segments::add(Device& device, SumRuns kernel, int tasks) const {
  const int* lists = lists_on_device_.as<const int>();
  kernel.spare_count = spares_;
  for (const Round& round : item(rounds_, kernel.tile.start / tiling_.rows)) {
    if (round.runs == 0) continue;
    kernel.items = round.items >= 0 ? lists + round.items : nullptr;
    kernel.starts = lists + round.starts;
    kernel.targets = lists + round.targets;
    kernel.runs = round.runs;
    // A CPU's block brings a whole column to its cache, so few share one.
    const i64 columns = i64{kernel.summand_count} * tasks;
    const int threads = device.is_gpu()
                            ? SumRuns::max_threads
                            : static_cast<int>(divide_up(round.runs, divide_up(4, columns)));
    const i64 blocks = divide_up(round.runs, threads);
    constexpr double cost_of_item = 50;
    launch(device, kernel, {blocks * columns, threads},
           cost_of_item * round.length / static_cast<double>(blocks));
  }
}

}  // namespace rcudaenv
