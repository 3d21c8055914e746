// Conversion between element types on the host, by the rules of as.integer() and its kin.
#pragma once

#include <rcudaenv/core/column.h>

namespace rcudaenv {

// Returns how many values are beyond the range of `to_type`, and became NA or Inf.
i64 convert(Column from, i64 count, void* to, ElementType to_type);

}  // namespace rcudaenv
