// Forwards to the analysis.
#pragma once

#include "compiler/analysis/overlaps.h"

namespace rcudaenv {

using compiler::Hazard;

}  // namespace rcudaenv
