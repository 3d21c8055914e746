#include "compiler/codegen/given.h"

#include <algorithm>

namespace rcudaenv::compiler {

void Given::pack(const double* inputs, double* out) {
  double* next = std::fill_n(out, row_->given.size(), -0.0);
  interpreter_.run(inputs, nullptr, out);
  for (const int id : row_->tables) {
    const Table& table = ir_->table(id);
    next = std::copy_n(table.constants.empty() ? inputs + table.first : table.constants.data(),
                       table.length, next);
  }
}

}  // namespace rcudaenv::compiler
