#pragma once

#include "runtime/streams/algebra.h"

namespace rcudaenv::cpu {

Algebra& algebra();

}  // namespace rcudaenv::cpu
