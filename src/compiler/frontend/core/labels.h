// Text and factors are held as codes, which are positions in their labels. These convert the codes.
#pragma once

#include "compiler/frontend/core/lowering.h"

namespace rcudaenv::compiler {

// The labels of `x`, and then those that only `y` has.
SharedStrings all_labels(const Value& x, const Value& y);

// `table[x]` for the codes `x`. A missing code stays missing.
Value look_up_codes(Lowering& lowering, const Value& x, const Terms& table, Kind kind);

// `x`, with its codes changed to positions in `labels`. Those not there become `absent`.
Value recode(Lowering& lowering, const Value& x, const SharedStrings& labels, double absent);

}  // namespace rcudaenv::compiler
