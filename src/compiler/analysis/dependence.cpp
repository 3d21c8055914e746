#include "compiler/analysis/dependence.h"

#include <cmath>

#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {
namespace {

bool reads_input(Term x) {
  return x.is(Op::input) || (x.is(Op::lookup) && x->ir->table(x->owner).constants.empty());
}

}  // namespace

SlotMap inputs_read(const Terms& terms) {
  std::vector<SlotMap::Range> ranges;
  for (const Term x : terms) {
    if (x.is(Op::input) && x->active) ranges.emplace_back(x->position, x->position);
    if (!x.is(Op::lookup) || !x->active) continue;
    const Table& table = x->ir->table(x->owner);
    const Term at = x.arg(0);
    const bool has_range = at->type == Type::index;
    ranges.emplace_back(table.first + (has_range ? static_cast<int>(at->low) : 0),
                        table.first + (has_range ? static_cast<int>(at->high) : table.length - 1));
  }
  return SlotMap(std::move(ranges));
}

bool depends_on_inputs(Term x) { return x->active || any_of(all_terms({x}), reads_input); }

bool looks_up_by_data(Term value) {
  return any_of(all_terms({value}), [](Term x) {
    return (x.is(Op::lookup) || x.is(Op::pick)) && x->active && x.arg(0)->rate == Rate::row;
  });
}

double dense_entries(const Unit& unit) {
  const Stages& stages = unit.stages;
  const auto parameters_in = [&](int input) -> double {
    return input < unit.parameters ? 1
                                   : item(unit.hoisted.supports, input - unit.parameters).size();
  };
  // The sum of that power of parameters_in(), over the inputs that an axis stands for.
  const auto size_of = [&](Axis axis, int power) {
    double size = 0;
    const auto add = [&](int input) { size += std::pow(parameters_in(input), power); };
    if (axis.kind == Axis::Kind::input) add(axis.which);
    if (axis.kind == Axis::Kind::key) {
      const Key& key = item(stages.keys, axis.which);
      for (int input = key.first_input; input <= key.last_input; ++input) add(input);
    }
    if (axis.kind == Axis::Kind::predictor) {
      for (const Term x : stages.predictor(axis).coefficients) {
        if (x.is(Op::input)) add(x->position);
      }
    }
    return size;
  };

  double entries = count_of(unit.hoisted.curvature);
  for (const HessianEntry& x : unit.hessian)
    entries += parameters_in(x.row) * parameters_in(x.column);
  for (const auto& [row, column, slot] : stages.sums) {
    if (row.kind != Axis::Kind::key || column.kind != Axis::Kind::key) {
      entries += size_of(row, 1) * size_of(column, 1);
    } else if (row.which == column.which) {
      entries += size_of(row, 2);
    }
  }
  return entries;
}

}  // namespace rcudaenv::compiler
