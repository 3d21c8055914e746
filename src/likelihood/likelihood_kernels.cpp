// Compiles cudaLog()'s row function, the bootstrap's draws, Collect and Combine, once for each
// target.
#include "likelihood/collect.h"
#include "likelihood/combine.h"
#include "likelihood/log_sum_exp_row.h"
#include "likelihood/resample.h"
#include "likelihood/row_kernels.h"
#include "runtime/device/built_in_entry.h"

namespace rcudaenv {

RCUDAENV_BUILT_IN_ROW(LogSumExpRow);
RCUDAENV_BUILT_IN(ForEach<DrawUnits>);
RCUDAENV_BUILT_IN(Collect);
RCUDAENV_BUILT_IN(Combine);

}  // namespace rcudaenv
