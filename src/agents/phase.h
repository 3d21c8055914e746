// One of an environment's R functions, compiled to C++.
#pragma once

#include "compiler/codegen/emit_kernel.h"
#include "compiler/frontend/lower_phase.h"
#include "runtime/device/mailbox.h"

namespace rcudaenv::agents {

struct Phase {
  int rows, columns;     // of its items
  std::vector<int> own;  // how many numbers of each field belong to an item
  compiler::KernelSource source;
  compiler::LoweredPhase lowered;  // without its body, whose IR is gone
  std::vector<FaultSite> sites{};  // the caller quotes them from those of `lowered`

  int items() const { return rows * columns; }
};

Phase compile_phase(const compiler::Closure& function, const compiler::PhaseRequest& request);

}  // namespace rcudaenv::agents
