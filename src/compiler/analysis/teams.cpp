#include "compiler/analysis/teams.h"

#include <rcudaenv/reduce/plan.h>

#include <cmath>

#include "compiler/ir/sizes.h"

namespace rcudaenv::compiler {
namespace {

// The other sinks are written by a whole warp at once or belong to one thread, so their loops can't
// be split.
bool only_scatters(const Block& block) {
  return all_of(block, [](const Step& step) {
    return step.kind == Step::Kind::effect ? step.effect.sink == Sink::scatter
                                           : only_scatters(step.body);
  });
}

bool has_independent_steps(const Step& loop) {
  const Scope::Search& search = loop.loop->search;
  if (loop.builds_arrays || loop.loop->is_reversed) return false;
  return all_of(loop.variables, [&](Term x) { return x == search.best || x == search.position; });
}

}  // namespace

LoopSplit split_within(const Step& loop, LoopSplit around, const Schedule& schedule) {
  constexpr double worth_splitting = 1000;
  if (around.rows || !has_independent_steps(loop) || !only_scatters(loop.body)) return around;
  if (!loop.loop->has_uniform_steps()) return {true, around.draws};
  if (!loop.loop->has_fixed_steps()) return around;
  const bool is_heavy = loop.loop->count->number * cost_of(loop.body, schedule) >= worth_splitting;
  return {false, around.draws || is_heavy};
}

bool has_team_reductions(const Block& block, LoopSplit around, const Schedule& schedule) {
  return any_of(block, [&](const Step& step) {
    return (step.kind == Step::Kind::loop && !(split_within(step, around, schedule) == around)) ||
           has_team_reductions(step.body, around, schedule);
  });
}

GroupCost::GroupCost(const Schedule& schedule) { add(schedule.main, {{}, false, 1}, schedule); }

void GroupCost::add(const Block& block, Place place, const Schedule& schedule) {
  constexpr double typical_steps = 6;
  Part part{place, 2, 0, 0};
  for (const Step& step : block) {
    if (step.kind == Step::Kind::branch) {
      add(step.body, place, schedule);
      continue;
    }
    if (step.kind != Step::Kind::loop) {
      part.work += cost_of(step, schedule);
      continue;
    }
    Place inner = place;
    inner.split = split_within(step, place.split, schedule);
    if (step.loop->has_uniform_steps()) {
      inner.repeats *= step.loop->counter->high + 1;
    } else if (runs_over_rows(*step.loop) && !place.is_for_each_row) {
      inner.is_for_each_row = true;
    } else {
      inner.repeats *= typical_steps;
    }
    if (inner.split.rows != place.split.rows) part.row_sums += count_of(step.results);
    if (inner.split.draws != place.split.draws) {
      part.draw_sums += count_of(step.results);
      fewest_draws_ = std::min(fewest_draws_, step.loop->count->number);
    }
    add(step.body, inner, schedule);
  }
  parts_.push_back(part);
}

double GroupCost::for_each_thread(double size, TeamShape team) const {
  constexpr double cost_of_exchange = 6;
  constexpr double cost_across_blocks = 400;  // through the L2 cache
  const double for_row_sum = cost_of_exchange * std::log2(team.rows) +
                             (team.rows > gpu_block_threads ? cost_across_blocks : 0);
  const double for_draw_sum = cost_of_exchange * std::log2(team.draws);
  const double fraction_of_draws = std::ceil(fewest_draws_ / team.draws) / fewest_draws_;
  double cost = 0;
  for (const auto& [place, work, row_sums, draw_sums] : parts_) {
    const double rows = place.split.rows ? std::ceil(size / team.rows) : size;
    cost += (work + row_sums * for_row_sum + draw_sums * for_draw_sum) * place.repeats *
            (place.is_for_each_row ? rows : 1) * (place.split.draws ? fraction_of_draws : 1);
  }
  return cost;
}

}  // namespace rcudaenv::compiler
