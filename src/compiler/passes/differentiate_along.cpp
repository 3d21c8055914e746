// Takes the directional derivative of a likelihood, in forward mode.
#include "compiler/autodiff/differentiator.h"
#include "compiler/passes/passes.h"

namespace rcudaenv::compiler {

void differentiate_along(Unit& unit, const Purpose& purpose) {
  Term& value = unit.results[0];
  value = Differentiator(purpose.is_exact()).along_direction(value, unit.parameters / 2);
}

}  // namespace rcudaenv::compiler
