// Checks the invariants of the IR, so that a faulty pass is found before its kernel misbehaves.
#pragma once

#include <stdexcept>

#include "compiler/ir/unit.h"

namespace rcudaenv::compiler {

// A bug in the compiler. It isn't a CompileError, so that no retry with other options can hide it.
struct InvalidIr : std::logic_error {
  using std::logic_error::logic_error;
};

// Throws InvalidIr, which names `pass` and the node at fault. It ignores nodes that nothing uses.
void verify(const Unit& unit, const std::string& pass);

}  // namespace rcudaenv::compiler
