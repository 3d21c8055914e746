// What users' kernels and environments' phases share. Their function is run by one thread, has
// effects, and can keep long vectors in that thread's own memory.
#pragma once

#include "compiler/frontend/core/lowering.h"
#include "compiler/frontend/lower.h"

namespace rcudaenv::compiler {

class ThreadDialect : public Dialect {
 public:
  ThreadDialect(Ir& ir, const BuiltinTable& builtins, bool has_checks);

  Formula in_precision(const Formula& operation) const override;
  void around_loop(Lowering& lowering, const Footprint& footprint,
                   const std::function<void()>& loop) override;
  Value cumulate(Lowering& lowering, const Value& x, Term neutral, const Combine& combine) override;
};

// Adds a parameter of this C++ type. It is a whole number from `low` to `high`, or with no range a
// double.
Term add_parameter(Lowering& lowering, const char* type, double low = 0, double high = 0);

}  // namespace rcudaenv::compiler
