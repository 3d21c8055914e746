#pragma once

#include "likelihood/row_kernels.h"
#include "runtime/jit/target.h"

namespace rcudaenv {

// Defined for each target that is built.
template <Target Value>
RowKernels log_sum_exp_kernels(TargetTag<Value> target);

}  // namespace rcudaenv
