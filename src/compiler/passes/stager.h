// Sends to the tile the derivatives that later stages add up (ir/staging.h): those in a predictor,
// and those in an input that the data look up.
#pragma once

#include <tuple>

#include "compiler/autodiff/derivatives.h"

namespace rcudaenv::compiler {

// The program has a derivative in a predictor that no stage can add up. It must be compiled again
// without predictors.
struct CannotStage {};

class Stager {
 public:
  explicit Stager(Unit& unit) : unit_(unit), stages_(unit.stages) {}

  // Returns false if the row function has to add this one up itself.
  bool take(const Derivative& x);

 private:
  // The `count` axes from `first` on, of which `offset` chooses one.
  struct Side {
    Axis first;
    int count;
    Term offset;
  };

  // The sums that a derivative can go to, with a slot for each of `steps`.
  struct Block {
    Side row;
    Side column;
    bool is_diagonal;
    bool is_written_once;
    int steps;
  };

  using BlockName = std::tuple<Axis::Kind, int, int, Axis::Kind, int, int, bool, bool>;

  Side side_for(const InputChoice& input, const Loops& loops, bool is_keyed);
  int key_for(const InputChoice& input, const Loops& loops);
  Term slot_for(const Block& block);
  void add_sum(Axis row, Axis column, int steps);

  Unit& unit_;
  Stages& stages_;
  std::map<std::pair<Loops, Term>, int> keys_;
  std::map<BlockName, int> blocks_;               // their first slots
  std::map<std::pair<Loops, Term>, int> staged_;  // the effects that set a slot
  double entries_ = 0;
};

}  // namespace rcudaenv::compiler
