#include "likelihood/groups.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace rcudaenv {
namespace {

using compiler::item;

// The smallest team that no larger one clearly beats.
TeamShape best_team(double groups, double size, double largest, const compiler::GroupCost& cost,
                    int threads) {
  constexpr double cost_of_launch = 2000;
  TeamShape best{1, 1};
  double least = HUGE_VAL;
  for (const int members : {1, 2, 4, 8, 16, warp_threads, gpu_block_threads}) {
    const double waves = std::ceil(groups * members / threads);
    double to_beat = 0.9 * least;
    for (int rows = members; rows >= 1; rows /= 2) {
      if (rows > warp_threads && rows < members) continue;
      const TeamShape team{rows, members / rows};
      const double time = cost_of_launch + std::max(waves * cost.for_each_thread(size, team),
                                                    cost.for_each_thread(largest, team));
      if (time >= to_beat) continue;
      best = team;
      least = to_beat = time;
    }
  }
  return best;
}

template <class T>
Buffer copy_to(Device& device, const std::vector<T>& x) {
  return device.allocate_copy(x.data(), x.size() * sizeof(T));
}

}  // namespace

Groups::Groups(Device& device, const std::vector<int>& sizes, bool keeps_order,
               std::optional<TeamShape> team)
    : order_(sizes.size()), team_(team) {
  std::vector<i64> starts = {0};
  for (const int size : sizes) starts.push_back(data_rows_ += size);
  std::iota(order_.begin(), order_.end(), 0);
  if (!keeps_order) put_longest_first(order_, [&](int group) { return item(sizes, group); });

  for (i64 place = 0; place < compiler::count_of(sizes); ++place) {
    const int size = item(sizes, at(place));
    if (place == 0 || (!keeps_order && size <= classes_.back().largest / 2))
      classes_.push_back({{place, place}, 0, 0});
    SizeClass& kind = classes_.back();
    ++kind.places.end;
    kind.rows += size;
    kind.largest = std::max(kind.largest, size);
  }
  order_on_device_ = copy_to(device, order_);
  starts_on_device_ = copy_to(device, starts);
}

i64 Groups::place_of(i64 group) const {
  return std::find(order_.begin(), order_.end(), group) - order_.begin();
}

void Groups::describe(RowMemory& memory) const {
  memory.rows = data_rows_;
  memory.order = reinterpret_cast<const int*>(order_on_device_.get(Access::read));
  memory.group_starts = reinterpret_cast<const i64*>(starts_on_device_.get(Access::read));
}

std::vector<Band> Groups::bands(RowRange places, double copies, const compiler::GroupCost& cost,
                                int threads) const {
  std::vector<Band> all;
  for (const SizeClass& kind : classes_) {
    const RowRange own = overlap(kind.places, places);
    const auto groups = static_cast<double>(length_of(own));
    if (groups == 0) continue;
    const double size = kind.rows / static_cast<double>(length_of(kind.places));
    const TeamShape team =
        threads > 0 ? team_.value_or(best_team(groups * copies, size, kind.largest, cost, threads))
                    : TeamShape{1, 1};
    if (all.empty() || all.back().team.rows != team.rows || all.back().team.draws != team.draws)
      all.push_back({{own.first, own.first}, team, 0});

    Band& band = all.back();
    band.places.end = own.end;
    band.cost += (cost.for_each_thread(size, team) - band.cost) * groups /
                 static_cast<double>(length_of(band.places));
  }
  return all;
}

}  // namespace rcudaenv
