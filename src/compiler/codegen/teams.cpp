#include "compiler/codegen/teams.h"

#include <rcudaenv/reduce/plan.h>

#include <algorithm>
#include <cmath>

#include "compiler/ir/sizes.h"

namespace rcudaenv::compiler {
namespace {

// Other sums go by a warp at once, or belong to one thread.
bool only_scatters(const Block& block) {
  return std::all_of(block.begin(), block.end(), [](const Step& step) {
    return step.kind == Step::Kind::effect ? step.effect.sink == Sink::scatter
                                           : only_scatters(step.body);
  });
}

bool has_independent_steps(const Step& loop) {
  const Scope::Search& search = loop.loop->search;
  return std::all_of(loop.variables.begin(), loop.variables.end(),
                     [&](Term x) { return x == search.best || x == search.position; });
}

}  // namespace

Dealt deal_out(const Step& loop, Dealt around, const Schedule& schedule) {
  constexpr double worth_dealing = 1000;
  if (around.rows || !has_independent_steps(loop) || !only_scatters(loop.body)) return around;
  if (!loop.loop->has_fixed_steps()) return {true, around.draws};
  const bool is_heavy = loop.loop->count->number * cost_of(loop.body, schedule) >= worth_dealing;
  return {false, around.draws || is_heavy};
}

bool has_meetings(const Block& block, Dealt around, const Schedule& schedule) {
  return std::any_of(block.begin(), block.end(), [&](const Step& step) {
    return step.kind == Step::Kind::loop && (!(deal_out(step, around, schedule) == around) ||
                                             has_meetings(step.body, around, schedule));
  });
}

GroupCost::GroupCost(const Schedule& schedule) { add(schedule.main, {{}, false, 1}, schedule); }

void GroupCost::add(const Block& block, Place place, const Schedule& schedule) {
  constexpr double typical_steps = 6;
  Part part{place, 2, 0, 0};
  for (const Step& step : block) {
    if (step.kind != Step::Kind::loop) {
      part.work += cost_of(step, schedule);
      continue;
    }
    Place inner = place;
    inner.dealt = deal_out(step, place.dealt, schedule);
    if (step.loop->has_fixed_steps()) {
      inner.repeats *= step.loop->count->number;
    } else if (runs_over_rows(*step.loop) && !place.is_for_each_row) {
      inner.is_for_each_row = true;
    } else {
      inner.repeats *= typical_steps;
    }
    if (inner.dealt.rows != place.dealt.rows) part.row_sums += count_of(step.terms);
    if (inner.dealt.draws != place.dealt.draws) {
      part.draw_sums += count_of(step.terms);
      fewest_draws_ = std::min(fewest_draws_, step.loop->count->number);
    }
    add(step.body, inner, schedule);
  }
  parts_.push_back(part);
}

double GroupCost::for_each_thread(double size, TeamShape team) const {
  constexpr double cost_of_exchange = 6;
  constexpr double cost_of_meeting = 400;  // of blocks, through the L2 cache
  const double for_row_sum = cost_of_exchange * std::log2(team.rows) +
                             (team.rows > gpu_block_threads ? cost_of_meeting : 0);
  const double for_draw_sum = cost_of_exchange * std::log2(team.draws);
  const double share_of_draws = std::ceil(fewest_draws_ / team.draws) / fewest_draws_;
  double cost = 0;
  for (const auto& [place, work, row_sums, draw_sums] : parts_) {
    const double rows = place.dealt.rows ? std::ceil(size / team.rows) : size;
    cost += (work + row_sums * for_row_sum + draw_sums * for_draw_sum) * place.repeats *
            (place.is_for_each_row ? rows : 1) * (place.dealt.draws ? share_of_draws : 1);
  }
  return cost;
}

}  // namespace rcudaenv::compiler
