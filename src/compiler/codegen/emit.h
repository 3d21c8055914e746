// Writes a schedule as the source of a row function, for NVRTC or the host's compiler.
#pragma once

#include <string>

#include "compiler/codegen/teams.h"

namespace rcudaenv::compiler {

// A column that every kernel has: the row's weight, which is 0 in the lanes past the last row.
constexpr int weight_column = -1;

struct ColumnSource {
  std::string name;
  const char* element;  // its C++ type
};

struct RowInputs {
  std::vector<ColumnSource> columns;
  std::function<std::string(int input)> input_name;
};

// skeleton.h makes a module of it.
struct RowFunction {
  std::string helpers;  // the tables and functions that it uses
  std::string members;  // of its struct
  int outputs = 0;
  std::size_t steps = 0;
  double cost = 0;  // of a row, in multiply-adds
  GroupCost group_cost;
  int most_carried = 0;  // by one loop: its variables and totals
  bool has_groups = false;
  bool has_accumulator = false;
  bool has_scatter = false;
  bool has_watched_loops = false;

  // A task's parameters: these terms, and then these tables whole.
  Terms given;
  std::vector<int> tables;
  int parameters = 0;
};

RowFunction emit_row(Ir& ir, const std::vector<Effect>& effects, const RowInputs& inputs);

}  // namespace rcudaenv::compiler
