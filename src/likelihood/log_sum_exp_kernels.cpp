// Compiles cudaLog()'s row function, once for each target.
#include "likelihood/log_sum_exp_row.h"
#include "likelihood/row_kernels.h"

namespace rcudaenv {

RCUDAENV_BUILT_IN_ROW(LogSumExpRow);

}  // namespace rcudaenv
