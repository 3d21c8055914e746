// Works out which elements a subscript selects.
#pragma once

#include "compiler/frontend/core/lowering.h"

namespace rcudaenv::compiler {

// Positions from 0, which are NaN for a missing subscript. One that is out of range fails its row.
struct Selection {
  Value positions;
  Terms extents;  // of the result, before dropping; empty for a single subscript
  SharedStrings row_names{};
  SharedStrings column_names{};
};

// With `may_extend`, a constant position may be beyond the end.
Selection select_elements(Lowering& lowering, const Value& x, const Arguments& subscripts,
                          bool may_extend);

// The names at `positions` among `all`, or null unless those are known.
SharedStrings chosen_names(Lowering& lowering, const SharedStrings& all, const Value& positions);

}  // namespace rcudaenv::compiler
