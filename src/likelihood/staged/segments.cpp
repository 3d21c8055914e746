#include "likelihood/staged/segments.h"

#include "likelihood/counting_sort.h"
#include "runtime/device/built_in.h"

namespace rcudaenv {
namespace {

constexpr int longest_run = 128;

// One step of one row.
struct Item {
  std::array<int, 2> inputs;
  int tile;
  int place;
};

// By the first key, and then by the second.
std::vector<Item> sorted_items(const KeyValues& first, const KeyValues& second, Tiling tiling,
                               bool polls) {
  const i64 rows = static_cast<i64>(first.inputs.size()) / first.steps;
  const auto each = [&](const auto& use) {
    for (int step = 0; step < first.steps; ++step) {
      for (int tile = 0; tile * tiling.rows < rows; ++tile) {
        if (polls) host::check_interrupt();
        const i64 start = step * rows + tile * tiling.rows;
        const i64 count = std::min(tiling.rows, rows - tile * tiling.rows);
        for (i64 i = 0; i < count; ++i) {
          use(Item{{item(first.inputs, start + i), item(second.inputs, start + i)},
                   tile,
                   static_cast<int>(step * tiling.stride() + i)});
        }
      }
    }
  };
  const auto sort_by = [](const KeyValues& key, int which, const auto& each_item) {
    return counting_sort<Item>(key.last_input - key.first_input + 1, each_item, [&](const Item& x) {
      return item(x.inputs, which) - key.first_input;
    });
  };
  std::vector<Item> items = sort_by(second, 1, each);
  if (polls) host::check_interrupt();
  return &first == &second ? items : sort_by(first, 0, each_of(items));
}

}  // namespace

Segments::Segments(const KeyValues& first, const KeyValues& second, Tiling tiling, bool polls)
    : tiling_(tiling) {
  const auto count = static_cast<i64>(first.inputs.size());
  const i64 per_tile = tiling.rows * first.steps;
  std::vector<i64> next;  // by tile
  for (i64 start = 0; start < count; start += per_tile) next.push_back(start);

  // The lists start with every tile's items.
  lists_.reserve(3 * first.inputs.size());
  lists_.resize(first.inputs.size());
  std::vector<int> sums(lists_.size());
  for (const Item& x : sorted_items(first, second, tiling, polls)) {
    if (inputs_.empty() || inputs_.back()[0] != x.inputs[0] || inputs_.back()[1] != x.inputs[1])
      inputs_.push_back(x.inputs);
    const i64 at = item(next, x.tile)++;
    item(lists_, at) = x.place;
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
    const i64 blocks = divide_up(round.runs, SumRuns::max_threads);
    constexpr double cost_of_item = 50;
    launch(device, kernel, {blocks * kernel.summand_count * tasks, SumRuns::max_threads},
           cost_of_item * round.length / static_cast<double>(blocks));
  }
}

}  // namespace rcudaenv
