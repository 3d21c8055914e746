// The routines that a prior has for large matrices (R/library-linear-huge.R).
#pragma once

#include "compiler/ir/routine.h"

namespace rcudaenv {

compiler::Routine make_routine(const std::string& name, int length);

}  // namespace rcudaenv
