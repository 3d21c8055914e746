// Puts the IR in order, and then finds its branches and gives its arrays buffers.
#pragma once

#include "compiler/ir/steps.h"

namespace rcudaenv::compiler {

// The schedule of the unit's kernel. A row function gets its invariants from the host, so each of
// those is one step, and its operands aren't scheduled. A thread's loads are left out if nothing
// uses them.
Schedule make_schedule(const Unit& unit);

// A schedule that computes everything that the effects need.
Schedule make_schedule(const std::vector<Effect>& effects);

}  // namespace rcudaenv::compiler
