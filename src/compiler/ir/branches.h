// Turns the costly sides of selects into real branches.
//
// The IR itself has no branches, which keeps it easy to simplify and differentiate. But a step
// whose value only one side of a select uses needn't run where that side isn't taken. This finds
// such steps, derivatives included, and gathers them into blocks that are skipped if no lane needs
// them.
#pragma once

#include "compiler/ir/steps.h"

namespace rcudaenv::compiler {

void find_branches(Schedule& schedule);

}  // namespace rcudaenv::compiler
