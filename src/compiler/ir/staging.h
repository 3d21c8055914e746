// The work that a likelihood's row function leaves to other kernels (src/likelihood/staged/).
//
// Rows are taken a tile at a time, in three stages. Matrix products give each row its predictors.
// The row function reads those as inputs, and writes its derivatives in them to the tile, along
// with those in the inputs that its data look up. Products and sums by key then add these up over
// rows.
#pragma once

#include "compiler/ir/ir.h"

namespace rcudaenv::compiler {

// The inputs from this position on are predictors, which differ from row to row.
constexpr int first_predictor = 1 << 28;

// One column of a matrix that multiplies parameters.
struct DesignColumn {
  enum class Kind {
    data,      // the `element` of the data's `column`
    prepared,  // the result `element` of the preparing kernel
    ones,
  };

  Kind kind;
  int column = 0;
  int element = 0;
};

using Design = std::vector<DesignColumn>;

// A row of a design, times a coefficient for each of its columns.
struct Predictor {
  int design;
  Terms coefficients;  // after hoisting, each is an input or a constant
};

// An input that the data alone choose, at each step of some loops. The keys' kernel has a result
// for each step, which is the input's position.
struct Key {
  int first_result;
  int steps;
  int first_input;  // the range of the positions
  int last_input;
};

// What a staged derivative is taken in.
struct Axis {
  enum class Kind { none, input, key, predictor };

  Kind kind = Kind::none;
  int which = 0;  // among those of its kind
};

// A derivative that each row leaves in the tile. A second derivative is an entry of half the
// Hessian, and a first has no `column`. The kind of `row` is never before that of `column`.
struct StagedSum {
  Axis row;
  Axis column;
  int slot;  // in the tile. With a key, each step has its own, from this one on
};

struct Stages {
  std::vector<Design> designs;
  int prepared_columns = 0;
  std::vector<Predictor> predictors;  // which have the tile's first slots
  std::vector<Key> keys;
  int key_results = 0;
  std::vector<StagedSum> sums;
  int slots = 0;             // of the tile
  bool needs_zeros = false;  // the row function adds to some of them

  bool exist() const { return slots > 0; }
  const Predictor& predictor(Axis axis) const { return item(predictors, axis.which); }
};

}  // namespace rcudaenv::compiler
