// The CPU's linear algebra, on R's BLAS and LAPACK.
#pragma once

#include "runtime/streams/algebra.h"

namespace rcudaenv::cpu {

Algebra& algebra();

}  // namespace rcudaenv::cpu
