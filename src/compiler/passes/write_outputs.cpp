// Sends a map's results to its outputs.
#include <rcudaenv/map/plan.h>

#include "compiler/ir/compile_error.h"
#include "compiler/passes/passes.h"

namespace rcudaenv::compiler {

void write_outputs(Unit& unit, const Purpose& /*purpose*/) {
  Terms values = std::exchange(unit.results, {});
  if (values.empty() || count_of(values) > max_map_arrays)
    throw CompileError("The result must have from 1 to 64 elements.");
  const auto [failed, site, detail] = std::exchange(unit.failure, {});
  if (!failed.equals(0)) append(values, {site, detail});
  unit.effects = to_outputs(values);
  unit.form = Unit::Form::routed;
}

}  // namespace rcudaenv::compiler
