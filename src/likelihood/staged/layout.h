// Where the stages of a sum keep things: the columns of a tile, and the places of a task's results.
#pragma once

#include "compiler/ir/unit.h"
#include "likelihood/staged/tile.h"

namespace rcudaenv {

// These stand for an input, where a sum is of the gradient or is in a constant coefficient.
constexpr int no_second_input = -1;
constexpr int constant_input = -2;

// For an axis that is one input, or none.
int input_of(compiler::Axis axis);
int input_of(const compiler::Predictor& predictor, int coefficient);

// A tile has a column of ones, the prepared columns, and then each task's slots.
class StageLayout {
 public:
  StageLayout(const compiler::Stages& stages, bool is_exact);

  const compiler::Stages& stages() const { return *stages_; }
  bool is_exact() const { return is_exact_; }

  static ColumnId prepared_column(int number) { return ones_column + 1 + number; }
  ColumnId slot_column(int task, int slot) const {
    return prepared_column(stages_->prepared_columns) + task * stages_->slots + slot;
  }
  const std::vector<ColumnId>& design(int number) const { return item(designs_, number); }

  // Those of the designs, by the number that data_column() takes.
  const std::vector<compiler::DesignColumn>& data_columns() const { return data_columns_; }

  int results() const { return results_; }

  // Returns the first of that many new places.
  int reserve(i64 count);

  // Notes that the result at `place` is a derivative in these inputs.
  void add_entry(int place, int row, int column) {
    if (row == constant_input || column == constant_input) return;
    (column == no_second_input ? gradient : hessian).push_back({place, row, column});
  }

  compiler::HessianEntries gradient;
  compiler::HessianEntries hessian;

 private:
  const compiler::Stages* stages_;
  bool is_exact_;
  std::vector<std::vector<ColumnId>> designs_;
  std::vector<compiler::DesignColumn> data_columns_;
  int results_ = 0;
};

}  // namespace rcudaenv
