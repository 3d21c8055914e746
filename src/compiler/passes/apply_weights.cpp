// Weights a likelihood's value, and turns its failure into results.
#include <rcudaenv/core/bits.h>

#include "compiler/ir/terms.h"
#include "compiler/passes/passes.h"

namespace rcudaenv::compiler {

// A row of weight zero must add nothing, even if its value is NaN. The quick kernel lets that NaN
// through, and so leaves such data to the exact one.
void apply_weights(Unit& unit, const Purpose& purpose) {
  const auto [fails, site, detail] = std::exchange(unit.failure, {});
  const Term counts = ~equal(unit.weight, 0);
  Term value = unit.results[0];
  if (!purpose.is_by_row) value = unit.weight * value;
  if (!purpose.is_by_row && purpose.is_exact()) value = select(counts, value, 0);
  const Term failed = purpose.is_by_row ? fails : fails & counts;

  unit.objective = value;
  unit.results = {select(~failed, value, na_real())};
  if (purpose.is_by_row) {
    append(unit.results, {select(counts, site, 0), detail});
  } else if (purpose.is_exact()) {
    unit.results.push_back(logical(failed));
  }
}

}  // namespace rcudaenv::compiler
