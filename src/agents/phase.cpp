#include "agents/phase.h"

#include "compiler/passes/unrolling.h"
#include "support/host.h"

namespace rcudaenv::agents {

using namespace compiler;

Phase compile_phase(const Closure& function, const PhaseRequest& request) {
  std::vector<int> own;
  own.reserve(request.fields.size());
  for (const PhaseField& field : request.fields) own.push_back(field.own);

  const auto build = [&](int short_vector) {
    Ir ir;
    ir.poll = host::check_interrupt;
    LoweredPhase lowered = lower_phase(ir, function, request, short_vector);
    const KernelSource source = emit_kernel(ir, lowered.kernel.body);
    lowered.kernel.body = {};
    return std::make_unique<Phase>(Phase{request.rows, request.columns, own, source, lowered});
  };
  return *best_unrolled(build, [](const Phase& phase) { return phase.source.steps; });
}

}  // namespace rcudaenv::agents
