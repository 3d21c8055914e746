#include "likelihood/groups.h"

#include <cmath>
#include <numeric>

namespace rcudaenv {
namespace {

// The smallest team that no larger one clearly beats.
TeamShape best_team(double groups, double size, double largest, const compiler::GroupCost& cost,
                    Room room) {
  constexpr double cost_of_launch = 2000;
  const int largest_team = std::clamp(room.team_blocks, 1, most_team_blocks) * gpu_block_threads;
  TeamShape best{1, 1};
  double least = HUGE_VAL;
  for (int members = 1; members <= largest_team;
       members *= members < warp_threads || members > gpu_block_threads ? 2 : 4) {
    const double waves = std::ceil(groups * members / room.threads);
    const bool spans_blocks = members > gpu_block_threads;
    if (spans_blocks && waves > 1) break;
    double to_beat = 0.9 * least;
    for (int rows = members; rows >= 1; rows /= 2) {
      if (rows < members && (rows > warp_threads || spans_blocks)) continue;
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

}  // namespace

Groups::Groups(Device& device, const std::vector<int>& sizes, i64 chunk_rows, bool keeps_order,
               std::optional<TeamShape> team)
    : team_(team) {
  Chunk chunk{{0, 0}, {0, 0}};
  for (const int size : sizes) {
    if (length_of(chunk.places) > 0 && length_of(chunk.rows) + size > chunk_rows) {
      add_chunk(chunk, sizes, keeps_order);
      chunk = {{chunk.places.end, chunk.places.end}, {chunk.rows.end, chunk.rows.end}};
    }
    ++chunk.places.end;
    starts_.push_back(chunk.rows.end += size);
  }
  add_chunk(chunk, sizes, keeps_order);
  order_on_device_ = device.allocate_copy(order_);
  starts_on_device_ = device.allocate_copy(starts_);
}

void Groups::add_chunk(const Chunk& chunk, const std::vector<int>& sizes, bool keeps_order) {
  chunks_.push_back(chunk);
  std::vector<int> order(static_cast<std::size_t>(length_of(chunk.places)));
  std::iota(order.begin(), order.end(), static_cast<int>(chunk.places.first));
  if (!keeps_order) put_longest_first(order, [&](int group) { return item(sizes, group); });
  order_.insert(order_.end(), order.begin(), order.end());

  for (i64 place = chunk.places.first; place < chunk.places.end; ++place) {
    const int size = item(sizes, at(place));
    if (place == chunk.places.first || (!keeps_order && size <= classes_.back().largest / 2))
      classes_.push_back({{place, place}, 0, 0});
    SizeClass& kind = classes_.back();
    ++kind.places.end;
    kind.rows += size;
    kind.largest = std::max(kind.largest, size);
  }
}

std::vector<Chunk> Groups::chunks(RowRange places) const {
  std::vector<Chunk> met;
  for (const Chunk& chunk : chunks_) {
    const RowRange own = overlap(chunk.places, places);
    if (length_of(own) == length_of(chunk.places)) {
      met.push_back(chunk);
    } else if (length_of(own) > 0) {
      const auto [first, last] =
          std::minmax_element(order_.begin() + own.first, order_.begin() + own.end);
      met.push_back({own, {item(starts_, *first), item(starts_, *last + 1)}});
    }
  }
  return met;
}

i64 Groups::place_of(i64 group) const {
  return std::find(order_.begin(), order_.end(), group) - order_.begin();
}

void Groups::describe(RowMemory& memory) const {
  memory.order = order_on_device_.as<const int>();
  memory.group_starts = starts_on_device_.as<const i64>();
}

std::vector<Band> Groups::bands(RowRange places, double copies, const compiler::GroupCost& cost,
                                Room room) const {
  std::vector<Band> all;
  for (const SizeClass& kind : classes_) {
    const RowRange own = overlap(kind.places, places);
    const auto groups = static_cast<double>(length_of(own));
    if (groups == 0) continue;
    const double size = kind.rows / static_cast<double>(length_of(kind.places));
    TeamShape team =
        room.threads > 0
            ? team_.value_or(best_team(groups * copies, size, kind.largest, cost, room))
            : TeamShape{1, 1};
    while (team.rows > room.team_blocks * gpu_block_threads)
      team.rows /= 2;  // a team that a test has fixed may not fit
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
