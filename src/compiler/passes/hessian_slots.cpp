#include "compiler/passes/hessian_slots.h"

#include "compiler/interpret/interpret.h"
#include "compiler/ir/compile_error.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {

void check_hessian_entries(double entries) {
  if (entries <= 5e7) return;
  throw TooLarge(
      "The Hessian would add up over 50,000,000 sums, even without those that are always zero.");
}

std::vector<double> at_each_step(const Loops& loops, Term x) {
  Ir& ir = *x->ir;
  std::vector<double> values(static_cast<std::size_t>(steps_of(loops)));
  const Effect write{Sink::output, loops, step_of(ir, loops), x};
  Interpreter(ir, std::vector{write}).run(nullptr, nullptr, values.data());
  return values;
}

// A loop that pairs each element with its neighbours reaches only a band of its block.
Contribution HessianSlots::place(const Derivative& x) {
  const bool is_diagonal = x.row.position == x.column.position;
  const double block = x.row.count() * (is_diagonal ? 1.0 : x.column.count());
  const auto is_known = [](Term position) {
    return position->rate == Rate::constant &&
           all_of(all_terms({position}), [](Term y) { return !y.is(Op::variable); });
  };
  const bool is_band = have_fixed_steps(x.loops) && 4 * steps_of(x.loops) < block &&
                       is_known(x.row.position) && is_known(x.column.position);
  return is_band ? place_by_step(x) : place_in_block(x, is_diagonal);
}

Contribution HessianSlots::place_by_step(const Derivative& x) {
  const int first = end();
  check_room(steps_of(x.loops));
  const std::vector<double> rows = at_each_step(x.loops, x.row.position);
  const std::vector<double> columns = at_each_step(x.loops, x.column.position);
  for (std::size_t i = 0; i < rows.size(); ++i)
    add(static_cast<int>(rows[i]), static_cast<int>(columns[i]));
  return {x.loops, step_of(*x.value->ir, x.loops) + first, first, end() - 1, x.value};
}

Contribution HessianSlots::place_in_block(const Derivative& x, bool is_diagonal) {
  const auto& [row, column] =
      x.row.first <= x.column.first ? std::tie(x.row, x.column) : std::tie(x.column, x.row);
  const int width = is_diagonal ? 1 : column.count();
  const auto [block, is_new] =
      blocks_.try_emplace({row.first, row.last, column.first, column.last, width}, end());
  if (is_new) check_room(static_cast<double>(row.count()) * width);
  for (int i = row.first; is_new && i <= row.last; ++i) {
    for (int j = 0; j < width; ++j) add(i, is_diagonal ? i : column.first + j);
  }

  const int first = block->second;
  Term slot = (row.position - row.first) * width + first;
  if (!is_diagonal) slot = slot + (column.position - column.first);
  return {x.loops, slot, first, first + row.count() * width - 1, x.value};
}

}  // namespace rcudaenv::compiler
