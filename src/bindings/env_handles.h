// An environment's compiled parts, behind R's external pointers.
#pragma once

#include "agents/program.h"
#include "bindings/handles.h"

namespace rcudaenv::bindings {

struct PhaseHandle {
  static constexpr const char* r_class = "cuda_phase";

  agents::Phase phase;
};

struct ProgramHandle {
  static constexpr const char* r_class = "cuda_env";

  agents::Program program;
};

}  // namespace rcudaenv::bindings
