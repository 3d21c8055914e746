// The gradient of a sum of programs, for many parameter sets that never leave the device.
#pragma once

#include "compiler/set_work.h"
#include "inference/sampling/density.h"
#include "likelihood/loaded_program.h"

namespace rcudaenv {

// Queues all that LoadedProgram::sum() does for each of the `programs`, and adds up their results:
// the hoisted work, the packing, the rows, and then the gathering of sums and the chain rule.
// It must be called in a capture, which keeps its memory.
void queue_resident_sum(Device& device, const std::vector<LoadedProgram*>& programs,
                        const compiler::SetWork& work, const inference::Evaluations& sets);

}  // namespace rcudaenv
