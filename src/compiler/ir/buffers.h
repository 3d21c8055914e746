// Gives each local array a buffer, and replaces the operations on arrays by moves.
//
// An operation overwrites its operand if it is the last to read that. The terms of a sum go
// straight into the sum's buffer, so a one-hot array costs one addition however long it is. A
// buffer is used again once its array is dead.
#pragma once

#include "compiler/ir/steps.h"

namespace rcudaenv::compiler {

void assign_buffers(Schedule& schedule);

}  // namespace rcudaenv::compiler
