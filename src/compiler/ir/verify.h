// Checks the invariants of the IR, so that a faulty pass is found before its kernel misbehaves.
#pragma once

#include "compiler/ir/unit.h"

namespace rcudaenv::compiler {

// Throws an error that names `pass` and the node at fault. That isn't a CompileError, so no retry
// with other options can hide it. Nodes that nothing uses are ignored.
void verify(const Unit& unit, const std::string& pass);

}  // namespace rcudaenv::compiler
