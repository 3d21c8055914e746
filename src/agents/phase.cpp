#include "agents/phase.h"

#include "compiler/driver.h"

namespace rcudaenv::agents {

Phase compile_phase(const compiler::Closure& function, const compiler::PhaseRequest& request) {
  std::vector<int> own;
  own.reserve(request.fields.size());
  for (const compiler::PhaseField& field : request.fields) own.push_back(field.own);
  const auto [source, lowered] = compiler::compile_phase(function, request);
  return {request.rows, request.columns, own, source, lowered};
}

}  // namespace rcudaenv::agents
