// What the host computes for a row function from the inputs, once for all rows.
#pragma once

#include "compiler/emit.h"
#include "compiler/interpret.h"

namespace rcudaenv::compiler {

class Given {
 public:
  Given(Graph& graph, const RowFunction& row)
      : graph_(&graph), row_(&row), interpreter_(graph, row.given) {}

  // Writes the row function's `parameters` numbers.
  void pack(const double* inputs, double* out);

  void stop_polling() { interpreter_.stop_polling(); }

 private:
  const Graph* graph_;
  const RowFunction* row_;
  Interpreter interpreter_;
};

}  // namespace rcudaenv::compiler
