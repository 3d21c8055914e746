// Decides which of a group's loops a GPU's team splits among its threads, and estimates the cost.
// The teams themselves are in reduce/team.h.
#pragma once

#include <rcudaenv/reduce/row_memory.h>

#include "compiler/ir/schedule.h"

namespace rcudaenv::compiler {

// A team has two dimensions: one for a loop over the group's rows, and one for a loop of fixed
// length, such as over draws or quadrature nodes. This says which are in use by the loops around a
// step.
struct LoopSplit {
  bool rows = false;
  bool draws = false;

  bool operator==(LoopSplit other) const { return rows == other.rows && draws == other.draws; }
};

// The split for the body of `loop`. It differs from `around` if that loop is split, which requires
// its steps to be independent.
LoopSplit split_within(const Step& loop, LoopSplit around, const Schedule& schedule);

// Whether the block has a split loop, after which the team's threads must combine their results.
bool has_team_reductions(const Block& block, LoopSplit around, const Schedule& schedule);

// The work on one group, in multiply-adds.
class GroupCost {
 public:
  GroupCost() = default;
  explicit GroupCost(const Schedule& schedule);

  double for_each_thread(double size, TeamShape team) const;

 private:
  struct Place {
    LoopSplit split;
    bool is_for_each_row;
    double repeats;
  };

  struct Part {
    Place place;
    double work;
    double row_sums;  // that the team adds up
    double draw_sums;
  };

  void add(const Block& block, Place place, const Schedule& schedule);

  std::vector<Part> parts_;
  double fewest_draws_ = 1e9;
};

}  // namespace rcudaenv::compiler
