// The front end for a likelihood, whose function gives one number that may be differentiated.
#include "compiler/frontend/programs/rows.h"

namespace rcudaenv::compiler {

Lowered lower_likelihood(Unit& unit, const Signature& signature, const Purpose& purpose) {
  Ir& ir = unit.ir;
  ir.repeats_for_rows = !purpose.hoists;
  ir.largest_group = signature.largest_group;
  ir.needs_teams = purpose.is_for_gpu && signature.largest_group > 64;
  const auto lower_with = [&](Ties& ties) {
    return RowDialect(purpose.precision, purpose.order > 0 ? &ties : nullptr)
        .lower(unit, signature);
  };
  Ties as_written(false);
  Lowered lowered = lower_with(as_written);

  // With its comparisons turned, the function takes all its derivatives from one side of a tie.
  // That is right only if the function doesn't jump there, so it is used where both forms agree.
  if (as_written.has_turnable_comparisons() && purpose.is_exact()) {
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
  unit.weight = ir.make(Op::column, {ir.index(0)}, weight_column);
  if (purpose.is_directional) unit.parameters *= 2;
  return lowered;
}

}  // namespace rcudaenv::compiler
