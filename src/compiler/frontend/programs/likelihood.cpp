// The front end for a likelihood, whose function gives one number that may be differentiated.
#include "compiler/frontend/programs/rows.h"
#include "compiler/passes/long_sums.h"

namespace rcudaenv::compiler {
namespace {

// Only the whole prior says where it fails.
void take_part(Lowered& lowered, int rows) {
  if (rows == PriorChoice::whole) return;
  Ir& ir = *lowered.value()->ir;
  const PriorParts parts = find_long_sums({lowered.value(), lowered.failure.failed},
                                          ir.make(Op::column, {ir.index(0)}, 0));
  const PriorPart& part = rows == PriorChoice::rest ? parts.rest : parts.by_rows.at(rows);
  lowered.results[0].value = part.value;
  lowered.failure = {part.failed, ir.number(0), ir.number(0)};
  lowered.long_sums = parts.sums;
  for (const auto& [count, unused] : parts.by_rows) find_or_add(lowered.long_sums, count);
}

}  // namespace

Lowered lower_likelihood(Unit& unit, const Signature& signature, const Purpose& purpose) {
  Ir& ir = unit.ir;
  ir.repeats_for_rows = !purpose.hoists;
  ir.largest_group = signature.largest_group;
  ir.needs_teams = purpose.is_for_gpu && signature.largest_group > 64;
  ir.random_inputs = signature.random;
  if (purpose.role == Role::conditional) ir.active_inputs = signature.random;
  if (signature.prior) ir.make_routine = signature.prior->make_routine;
  const auto lower_with = [&](Ties& ties) {
    return RowDialect(purpose.precision, purpose.order > 0 ? &ties : nullptr)
        .lower(unit, signature);
  };
  Ties as_written(false);
  Lowered lowered = lower_with(as_written);

  // With its comparisons turned, the function takes all its derivatives from one side of a tie.
  // That is right only if the function doesn't jump there, so it is used where both forms agree.
  if (signature.prior) {
    take_part(lowered, signature.prior->rows);
  } else if (as_written.has_turnable_comparisons() && purpose.is_exact()) {
    Ties one_sided(true);
    const Lowered turned = lower_with(one_sided);
    const Term rounding = (apply(Op::magnitude, lowered.value()) + 1) * 1e-13;
    const Term is_same = less(apply(Op::magnitude, turned.value() - lowered.value()), rounding);
    lowered.results[0].value =
        select(is_same & ~turned.failure.failed, turned.value(), lowered.value());
  }

  unit.kind = Unit::Kind::likelihood;
  unit.results = {lowered.value()};
  unit.failure = lowered.failure;
  unit.weight =
      purpose.is_interpreted ? ir.number(1) : ir.make(Op::column, {ir.index(0)}, weight_column);
  if (purpose.role == Role::adjoint) unit.parameters += signature.random;
  if (purpose.is_directional) unit.parameters *= 2;
  return lowered;
}

}  // namespace rcudaenv::compiler
