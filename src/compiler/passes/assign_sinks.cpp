// Chooses the cheapest sink that can hold each of a likelihood's sums.

#include "compiler/ir/terms.h"
#include "compiler/passes/passes.h"

namespace rcudaenv::compiler {
namespace {

// How many sums a thread may keep to itself.
constexpr int gpu_outputs = 80;
constexpr int cpu_outputs = 2048;

// The limit for separate tasks. Accumulators take a whole warp and a second kernel, which for many
// small tasks is far slower than spilling registers.
constexpr int separate_outputs = 400;

bool is_fixed(const Contribution& x) { return x.has_fixed_slot(); }

bool has_one_slot_in_all_lanes(const Contribution& x) {
  return to_index(x.slot)->type == Type::index && have_fixed_steps(x.loops);
}

// The product takes the next free accumulators, as panels of `width` columns.
void add_product(Unit& unit, const OuterProduct& product, int width) {
  Ir& ir = unit.ir;
  int first = 0;
  for (const Factors* side : {&product.across, &product.down}) {
    for (const Term x : side->terms) {
      const Term place = to_index(accumulate(step_of(ir, side->loops), ir.number(first)));
      unit.effects.push_back({Sink::factor, side->loops, place, x});
      first += side->steps();
    }
  }
  const int across = product.across.size();
  const int down = product.down.size();
  const int start = unit.layout.accumulator_slots;
  unit.effects.push_back({Sink::outer, {}, ir.index(start), ir.number(0), across, down});
  for (const auto& [slot, i, j] : product.wanted)
    unit.layout.from_products.emplace_back(slot,
                                           start + (j / width * down + i) * width + j % width);
  unit.layout.accumulator_slots += (across + width - 1) / width * width * down;
}

}  // namespace

bool keeps_all_in_outputs(const Unit& unit, const Purpose& purpose) {
  const std::vector<Contribution>& all = unit.contributions;
  return purpose.tasking == Tasking::separate && unit.products.empty() &&
         count_of(all) <= separate_outputs && all_of(all, is_fixed);
}

void assign_sinks(Unit& unit, const Purpose& purpose) {
  const bool keeps_all = keeps_all_in_outputs(unit, purpose);
  const std::vector<Contribution> all = std::exchange(unit.contributions, {});
  const std::vector<OuterProduct> products = std::exchange(unit.products, {});
  const int room = !purpose.is_for_gpu ? cpu_outputs : (products.empty() ? gpu_outputs : 0);
  const bool all_fit = keeps_all || std::count_if(all.begin(), all.end(), is_fixed) <= room;
  const auto sink_of = [&](const Contribution& x) {
    if (purpose.is_by_row || purpose.is_interpreted) return Sink::store;
    if (is_fixed(x) && (all_fit || x.first_slot < derivatives_slot)) return Sink::output;
    return has_one_slot_in_all_lanes(x) ? Sink::accumulator : Sink::scatter;
  };

  std::map<Sink, std::vector<SlotMap::Range>> ranges;
  for (const Contribution& x : all) ranges[sink_of(x)].emplace_back(x.first_slot, x.last_slot);
  SumLayout& layout = unit.layout;
  layout.accumulated = SlotMap(ranges[Sink::accumulator]);
  layout.scattered = SlotMap(ranges[Sink::scatter]);
  layout.stored = SlotMap(ranges[Sink::store]);

  // The skeleton needs at least one output.
  Ir& ir = unit.ir;
  if (purpose.is_by_row) unit.effects = to_outputs({ir.number(0)});
  for (const Contribution& x : all) {
    const Sink sink = sink_of(x);
    const SlotMap& map = sink == Sink::accumulator ? layout.accumulated
                         : sink == Sink::scatter   ? layout.scattered
                                                   : layout.stored;
    const Term slot = sink == Sink::output
                          ? ir.index(count_of(layout.outputs))
                          : to_index(accumulate(x.slot, ir.number(map.shift(x.first_slot))));
    if (sink == Sink::output) layout.outputs.push_back(x.first_slot);
    unit.effects.push_back({sink, x.loops, slot, x.value});
  }

  layout.accumulator_slots = layout.accumulated.size();
  for (const OuterProduct& product : products)
    add_product(unit, product, panel_width(purpose.is_for_gpu));
  unit.form = Unit::Form::routed;
}

}  // namespace rcudaenv::compiler
