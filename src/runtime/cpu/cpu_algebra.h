#pragma once

#include "runtime/algebra.h"

namespace rcudaenv::cpu {

Algebra& algebra();

}  // namespace rcudaenv::cpu
