#include "likelihood/staged/keyed_sums.h"

#include <optional>

#include "runtime/platform/parallel.h"

namespace rcudaenv {
namespace {

using compiler::Axis;
using compiler::StagedSum;

bool is_key(Axis x) { return x.kind == Axis::Kind::key; }

// A key that chooses the input `shift` after the one that `base` does, in every row. So do those of
// `a[g]` and `b[g]`, or of the columns of `B[g, ]`, which can then share their segments.
struct ShiftedKey {
  int base;
  int shift;
};

std::vector<ShiftedKey> find_bases(const std::vector<KeyValues>& keys) {
  std::vector<ShiftedKey> all;
  for (const KeyValues& key : keys) {
    ShiftedKey found{count_of(all), 0};
    for (int base = 0; base < found.base && !key.inputs.empty(); ++base) {
      const std::vector<int>& inputs = item(keys, base).inputs;
      const int shift = key.inputs[0] - inputs[0];
      const auto agree = [&](int x, int y) { return x + shift == y; };
      if (std::equal(inputs.begin(), inputs.end(), key.inputs.begin(), key.inputs.end(), agree))
        found = {base, shift};
    }
    all.push_back(found);
  }
  return all;
}

// A sum, and its two keys, which may be one.
struct Member {
  StagedSum sum;
  ShiftedKey first;
  ShiftedKey second;
};

// The bases of each family's keys, and its members.
using Members = std::vector<std::pair<std::pair<int, int>, std::vector<Member>>>;

Members members_of(const std::vector<StagedSum>& sums, const std::vector<ShiftedKey>& keys) {
  std::map<std::pair<int, int>, std::vector<Member>> families;
  for (const StagedSum& x : sums) {
    if (!is_key(x.row) && !is_key(x.column)) continue;
    Member member{x, item(keys, (is_key(x.row) ? x.row : x.column).which),
                  item(keys, (is_key(x.column) ? x.column : x.row).which)};
    if (member.first.base < member.second.base) std::swap(member.first, member.second);
    families[{member.first.base, member.second.base}].push_back(member);
  }
  return {families.begin(), families.end()};
}

// Threads share the families, unless one takes so long that it must look for an interrupt.
std::vector<std::optional<Segments>> sort_families(const Members& members,
                                                   const std::vector<KeyValues>& keys,
                                                   Tiling tiling, bool is_frugal) {
  constexpr double bytes_per_item = 32;
  constexpr std::size_t families_per_key = 4;
  std::vector<std::optional<Segments>> all(members.size());
  double items = 0;
  for (const auto& [pair, sums] : members)
    items += static_cast<double>(item(keys, pair.first).inputs.size());
  if (is_frugal && items > 1e7 && members.size() > families_per_key * keys.size())
    throw TooManyKeys{bytes_per_item * items};
  check_host_memory(bytes_per_item * items);
  const i64 count = count_of(members);
  const bool is_long = items > 2e7 * static_cast<double>(std::min<i64>(count, thread_count()));
  const bool is_short = items < 1e5;
  parallel_for(count, is_long || is_short ? count : 1, [&](i64 begin, i64 end) {
    for (i64 i = begin; i < end; ++i) {
      const auto [first, second] = item(members, i).first;
      item(all, i).emplace(item(keys, first), item(keys, second), tiling, is_long);
    }
  });
  return all;
}

std::vector<SumRuns::Summand> place_summands(const std::vector<Member>& members,
                                             const Segments& segments, StageLayout& layout) {
  std::vector<SumRuns::Summand> summands;
  for (const Member& member : members) {
    const StagedSum& sum = member.sum;
    const bool has_two_keys = is_key(sum.row) && is_key(sum.column);
    const auto add = [&](ColumnId factor, int other_input) {
      int place = layout.reserve(count_of(segments.inputs()));
      summands.push_back({layout.slot_column(0, sum.slot), factor, place});
      for (const auto& [first, second] : segments.inputs()) {
        layout.add_entry(place++, first + member.first.shift,
                         has_two_keys ? second + member.second.shift : other_input);
      }
    };
    if (is_key(sum.row)) {
      add(ones_column, input_of(sum.column));
      continue;
    }
    const compiler::Predictor& predictor = layout.stages().predictor(sum.row);
    for (int j = 0; j < count_of(predictor.coefficients); ++j)
      add(item(layout.design(predictor.design), j), input_of(predictor, j));
  }
  return summands;
}

}  // namespace

KeyedSums::KeyedSums(Device& device, Memory memory, const std::vector<KeyValues>& keys,
                     Tiling tiling, StageLayout& layout, bool is_frugal)
    : device_(&device) {
  const Members members = members_of(layout.stages().sums, find_bases(keys));
  std::vector<std::optional<Segments>> sorted = sort_families(members, keys, tiling, is_frugal);
  std::size_t entries = layout.hessian.size();
  for (std::size_t i = 0; i < members.size(); ++i)
    entries += members[i].second.size() * sorted[i].value().inputs().size();
  layout.hessian.reserve(entries);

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
  const Buffer working = device_->allocate(doubles(spares() * tasks));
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
