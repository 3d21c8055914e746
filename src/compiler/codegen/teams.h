// How the threads of a GPU's team share one group's loops (team.h of inst/include).
#pragma once

#include <rcudaenv/reduce/row_memory.h>

#include "compiler/ir/schedule.h"

namespace rcudaenv::compiler {

// The ways in which the loops around a step are dealt out.
struct Dealt {
  bool rows = false;
  bool draws = false;

  bool operator==(Dealt other) const { return rows == other.rows && draws == other.draws; }
};

// For the body of `loop`. It differs from `around` if that loop is dealt out, which needs its steps
// to be independent.
Dealt deal_out(const Step& loop, Dealt around, const Schedule& schedule);

// Whether a team meets within the block, to add up.
bool has_meetings(const Block& block, Dealt around, const Schedule& schedule);

// The work on one group, in multiply-adds.
class GroupCost {
 public:
  GroupCost() = default;
  explicit GroupCost(const Schedule& schedule);

  double for_each_thread(double size, TeamShape team) const;

 private:
  struct Place {
    Dealt dealt;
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
