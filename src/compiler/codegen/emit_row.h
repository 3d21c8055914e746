// Writes a schedule as the source of a row function, for NVRTC or the host's compiler.
#pragma once

#include "compiler/analysis/teams.h"

namespace rcudaenv::compiler {

// The code for one row, which skeleton.h puts in a module, and what its launch needs to know.
struct RowFunction {
  std::string helpers;  // the tables and functions that it uses
  std::string members;  // the members of its struct
  int outputs = 0;
  std::size_t steps = 0;
  double cost = 0;  // of a row, in multiply-adds
  GroupCost group_cost;
  int most_carried = 0;  // the most variables and totals that any one loop has
  bool has_accumulator = false;
  bool has_scatter = false;
  bool has_watched_loops = false;

  // It takes `parameters` numbers from the host: these terms, and then these tables whole.
  Terms invariants;
  std::vector<int> tables;
  int parameters = 0;
};

RowFunction emit_row(const Unit& unit, Schedule schedule);

// Work on the parameters alone, for a SetFunction (rcudaenv/reduce/sets.h). An output is set, and
// any other effect adds. It has no `invariants`, and its `tables` are those of constants.
RowFunction emit_set_function(const Unit& unit, const std::vector<Effect>& effects);

}  // namespace rcudaenv::compiler
