#include "compiler/passes/stager.h"

#include "compiler/analysis/dependence.h"
#include "compiler/ir/terms.h"
#include "compiler/passes/hessian_slots.h"

namespace rcudaenv::compiler {
namespace {

// With more, a tile would hold too few rows to occupy a device.
constexpr int max_key_steps = 2048;
constexpr int max_tile_slots = 20000;

bool is_predictor(const InputChoice& x) { return x.exists() && x.first >= first_predictor; }
bool is_looked_up(const InputChoice& x) { return x.varies() && !is_predictor(x); }

bool can_be_keyed(const Derivative& x) {
  const auto is_known = [](const InputChoice& input) {
    return !is_looked_up(input) || !depends_on_inputs(input.position);
  };
  return have_fixed_steps(x.loops) && steps_of(x.loops) <= max_key_steps && is_known(x.row) &&
         is_known(x.column);
}

Axis shifted(Axis axis, int by) { return {axis.kind, axis.which + by}; }

}  // namespace

bool Stager::take(const Derivative& x) {
  const auto is_from_data = [](const InputChoice& input) {
    return is_looked_up(input) && input.position->rate == Rate::row;
  };
  const bool has_predictor = is_predictor(x.row) || is_predictor(x.column);
  const bool is_keyed = (is_from_data(x.row) || is_from_data(x.column)) && can_be_keyed(x);
  if (!has_predictor && !is_keyed) return false;

  Side row = side_for(x.row, x.loops, is_keyed);
  Side column = side_for(x.column, x.loops, is_keyed);
  if (std::tie(row.first.kind, row.first.which) < std::tie(column.first.kind, column.first.which))
    std::swap(row, column);
  const int steps = is_keyed ? static_cast<int>(steps_of(x.loops)) : 1;
  const bool is_written_once = row.count * column.count == 1 && (is_keyed || x.loops.empty());
  Term slot = slot_for({row, column, x.row.position == x.column.position, is_written_once, steps});
  if (stages_.slots > max_tile_slots && !stages_.predictors.empty()) throw CannotStage();
  if (is_keyed) slot = accumulate(slot, step_of(unit_.ir, x.loops));
  slot = to_index(slot);

  if (!is_written_once) {
    stages_.needs_zeros = true;
    unit_.effects.push_back({Sink::store, x.loops, slot, x.value});
    return true;
  }
  const auto [staged, is_new] = staged_.try_emplace({x.loops, slot}, count_of(unit_.effects));
  if (is_new) unit_.effects.push_back({Sink::stage, x.loops, slot, unit_.ir.number(0)});
  Term& value = item(unit_.effects, staged->second).value;
  value = accumulate(value, x.value);
  return true;
}

Stager::Side Stager::side_for(const InputChoice& input, const Loops& loops, bool is_keyed) {
  const Term zero = unit_.ir.number(0);
  if (!input.exists()) return {{}, 1, zero};
  if (is_keyed && is_looked_up(input)) return {{Axis::Kind::key, key_for(input, loops)}, 1, zero};
  const Axis first = is_predictor(input)
                         ? Axis{Axis::Kind::predictor, input.first - first_predictor}
                         : Axis{Axis::Kind::input, input.first};
  return {first, input.count(), input.position - input.first};
}

int Stager::key_for(const InputChoice& input, const Loops& loops) {
  const auto [key, is_new] = keys_.try_emplace({loops, input.position}, count_of(stages_.keys));
  if (is_new) {
    const auto steps = static_cast<int>(steps_of(loops));
    const Term result = to_index(step_of(unit_.ir, loops) + stages_.key_results);
    unit_.key_effects.push_back({Sink::store, loops, result, input.position});
    stages_.keys.push_back({stages_.key_results, steps, input.first, input.last});
    stages_.key_results += steps;
  }
  return key->second;
}

// Makes the sums for all the pairs of axes that the two sides can choose, unless they exist.
// Returns the first slot of the chosen pair.
Term Stager::slot_for(const Block& block) {
  const auto& [row, column, is_diagonal, is_written_once, steps] = block;
  if (1.0 * row.count * (is_diagonal ? 1 : column.count) * steps > 2 * max_tile_slots)
    throw CannotStage();
  const bool is_triangle = !is_diagonal && row.count == column.count &&
                           row.first.kind == column.first.kind &&
                           row.first.which == column.first.which;
  const auto [first, is_new] =
      blocks_.try_emplace({row.first.kind, row.first.which, row.count, column.first.kind,
                           column.first.which, column.count, is_diagonal, is_written_once},
                          stages_.slots);
  for (int i = 0; is_new && i < row.count; ++i) {
    const int columns = is_triangle || is_diagonal ? i + 1 : column.count;
    for (int j = is_diagonal ? i : 0; j < columns; ++j)
      add_sum(shifted(row.first, i), shifted(column.first, j), steps);
  }

  Term pair = is_diagonal ? row.offset : accumulate(row.offset * column.count, column.offset);
  if (is_triangle) {
    const Term is_below = less(column.offset, row.offset);
    const Term i = select(is_below, row.offset, column.offset);
    pair = i * (i + 1) * 0.5 + select(is_below, column.offset, row.offset);
  }
  return pair * steps + first->second;
}

void Stager::add_sum(Axis row, Axis column, int steps) {
  const auto size_of = [&](Axis axis) {
    return axis.kind == Axis::Kind::predictor ? count_of(stages_.predictor(axis).coefficients) : 1;
  };
  check_hessian_entries(entries_ += 1.0 * size_of(row) * size_of(column));
  stages_.sums.push_back({row, column, stages_.slots});
  stages_.slots += steps;
}

}  // namespace rcudaenv::compiler
