#include "likelihood/staged/keyed_sums.h"

#include <optional>

#include "runtime/platform/parallel.h"

namespace rcudaenv {
namespace {

using compiler::Axis;
using compiler::StagedSum;

bool is_key(Axis x) { return x.kind == Axis::Kind::key; }

// The two keys of each family, which may be one, and its sums.
using Members = std::vector<std::pair<std::pair<int, int>, std::vector<StagedSum>>>;

Members members_of(const std::vector<StagedSum>& sums) {
  std::map<std::pair<int, int>, std::vector<StagedSum>> families;
  for (const StagedSum& x : sums) {
    if (!is_key(x.row) && !is_key(x.column)) continue;
    families[{(is_key(x.row) ? x.row : x.column).which,
              (is_key(x.column) ? x.column : x.row).which}]
        .push_back(x);
  }
  return {families.rbegin(), families.rend()};
}

// Threads share the families, unless one takes so long that it must look for an interrupt.
std::vector<std::optional<Segments>> sort_families(const Members& members,
                                                   const std::vector<KeyValues>& keys,
                                                   Tiling tiling) {
  constexpr double bytes_per_item = 48;
  std::vector<std::optional<Segments>> all(members.size());
  double items = 0;
  for (const auto& [pair, sums] : members)
    items += static_cast<double>(item(keys, pair.first).inputs.size());
  check_host_memory(bytes_per_item * items);
  const bool is_long = items > 2e7;
  const bool is_short = items < 1e5;
  const i64 count = count_of(members);
  parallel_for(count, is_long || is_short ? count : 1, [&](i64 begin, i64 end) {
    for (i64 i = begin; i < end; ++i) {
      const auto [first, second] = item(members, i).first;
      item(all, i).emplace(item(keys, first), item(keys, second), tiling, is_long);
    }
  });
  return all;
}

std::vector<SumRuns::Summand> place_summands(const std::vector<StagedSum>& sums,
                                             const Segments& segments, StageLayout& layout) {
  std::vector<SumRuns::Summand> summands;
  const auto add = [&](const StagedSum& sum, ColumnId factor, const auto& other_input) {
    int place = layout.reserve(count_of(segments.inputs()));
    summands.push_back({layout.slot_column(0, sum.slot), factor, place});
    for (const std::array<int, 2>& inputs : segments.inputs())
      layout.add_entry(place++, inputs[0], other_input(inputs));
  };
  using Inputs = const std::array<int, 2>&;
  for (const StagedSum& sum : sums) {
    if (sum.row.kind == Axis::Kind::predictor) {
      const compiler::Predictor& predictor = layout.stages().predictor(sum.row);
      for (int j = 0; j < count_of(predictor.coefficients); ++j) {
        const int input = input_of(predictor, j);
        add(sum, item(layout.design(predictor.design), j), [&](Inputs) { return input; });
      }
    } else {
      add(sum, ones_column,
          [&](Inputs inputs) { return is_key(sum.column) ? inputs[1] : input_of(sum.column); });
    }
  }
  return summands;
}

}  // namespace

KeyedSums::KeyedSums(Device& device, Memory memory, const std::vector<KeyValues>& keys,
                     Tiling tiling, StageLayout& layout)
    : device_(&device) {
  const Members members = members_of(layout.stages().sums);
  std::vector<std::optional<Segments>> sorted = sort_families(members, keys, tiling);
  for (std::size_t i = 0; i < members.size(); ++i) {
    Segments segments = std::move(sorted[i]).value();
    const std::vector<SumRuns::Summand> summands =
        place_summands(members[i].second, segments, layout);
    segments.upload(device, memory);
    families_.push_back({std::move(segments), device.allocate_copy(summands), count_of(summands)});
  }
}

i64 KeyedSums::spares() const {
  i64 most = 0;
  for (const Family& x : families_)
    most = std::max(most, i64{x.segments.spares()} * x.summand_count);
  return most;
}

void KeyedSums::add(const StageLayout& layout, const Tile& tile, bool is_whole_tile, int tasks,
                    double* results) const {
  const Buffer working = device_->allocate(bytes_of(ElementType::float64, spares() * tasks));
  SumRuns kernel{};
  kernel.tile = tile;
  kernel.is_whole_tile = is_whole_tile;
  kernel.tile_slots = layout.stages().slots;
  kernel.spares = working.as<double>();
  kernel.results = results;
  kernel.task_results = layout.results();
  kernel.is_exact = layout.is_exact();
  for (const Family& family : families_) {
    kernel.summands = family.summands.as<const SumRuns::Summand>();
    kernel.summand_count = family.summand_count;
    family.segments.add(*device_, kernel, tasks);
  }
}

}  // namespace rcudaenv
