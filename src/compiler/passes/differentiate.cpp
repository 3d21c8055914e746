// Differentiates a row's objective in its inputs.

#include "compiler/autodiff/derivatives.h"
#include "compiler/ir/terms.h"
#include "compiler/passes/passes.h"

namespace rcudaenv::compiler {

void differentiate(Unit& unit, const Purpose& purpose) {
  for (const Term result : std::exchange(unit.results, {})) {
    const int slot = count_of(unit.contributions);
    unit.contributions.push_back({{}, unit.ir.number(slot), slot, slot, result});
  }
  const Term objective = std::exchange(unit.objective, {});
  for (const Contribution& x :
       derivatives_of(objective, unit.inputs(), purpose.order, purpose.is_exact())) {
    unit.contributions.push_back({x.loops, x.slot + derivatives_slot,
                                  x.first_slot + derivatives_slot, x.last_slot + derivatives_slot,
                                  x.value});
  }
  unit.slots = derivatives_slot + derivative_slots(unit.inputs(), purpose.order);
  unit.form = Unit::Form::differentiated;
}

}  // namespace rcudaenv::compiler
