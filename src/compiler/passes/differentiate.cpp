// Differentiates a row's objective in its inputs.

#include "compiler/autodiff/hessians.h"
#include "compiler/ir/terms.h"
#include "compiler/passes/hessian_slots.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/stager.h"

namespace rcudaenv::compiler {

void differentiate(Unit& unit, const Purpose& purpose) {
  // The predictors' coefficients were the last results, so that they would be hoisted.
  std::vector<Predictor>& predictors = unit.stages.predictors;
  for (auto predictor = predictors.rbegin(); predictor != predictors.rend(); ++predictor) {
    const auto first = unit.results.end() - count_of(predictor->coefficients);
    predictor->coefficients.assign(first, unit.results.end());
    unit.results.erase(first, unit.results.end());
  }
  for (const Term result : std::exchange(unit.results, {})) {
    const int slot = count_of(unit.contributions);
    unit.contributions.push_back({{}, unit.ir.number(slot), slot, slot, result});
  }

  Stager stager(unit);
  HessianSlots hessian(derivatives_slot + (purpose.order > 0 ? unit.inputs() : 0), unit.hessian);
  const bool stages = purpose.staging != Staging::none && !purpose.is_by_row;
  const Curvature objective(std::exchange(unit.objective, {}), purpose);
  const int multipliers = unit.parameters - unit.ir.random_inputs;
  for (const Derivative& x :
       purpose.role == Role::adjoint
           ? derivatives_of(objective.laplace_lagrangian(multipliers), 1, purpose.is_exact())
           : objective.derivatives(purpose.order)) {
    if (stages && stager.take(x)) continue;
    unit.contributions.push_back(x.column.exists()
                                     ? hessian.place(x)
                                     : Contribution{x.loops, x.row.position + derivatives_slot,
                                                    x.row.first + derivatives_slot,
                                                    x.row.last + derivatives_slot, x.value});
  }
  unit.slots = hessian.end();
  unit.form = Unit::Form::differentiated;
}

}  // namespace rcudaenv::compiler
