// What the host computes for a row function from the inputs, once for all rows.
#pragma once

#include "compiler/codegen/emit.h"
#include "compiler/interpret/interpret.h"

namespace rcudaenv::compiler {

class Given {
 public:
  Given(Ir& ir, const RowFunction& row) : ir_(&ir), row_(&row), interpreter_(ir, row.given) {}

  // Writes the row function's `parameters` numbers.
  void pack(const double* inputs, double* out);

  void stop_polling() { interpreter_.stop_polling(); }

 private:
  const Ir* ir_;
  const RowFunction* row_;
  Interpreter interpreter_;
};

}  // namespace rcudaenv::compiler
