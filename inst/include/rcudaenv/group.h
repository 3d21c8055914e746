// What a generated row function uses when each of its lanes is a group of the data's rows.
#pragma once

#include "generated.h"
#include "team.h"

namespace rcudaenv {

class Group {
 public:
  RCUDAENV_INLINE Group(const RowMemory& memory, const Rows& places) {
    RCUDAENV_UNROLL
    for (int lane = 0; lane < lanes; ++lane) {
      const i64* bounds = memory.group_starts + memory.order[places.row(lane)];
      start_[lane] = bounds[0];
      last_[lane] = static_cast<int>(bounds[1] - bounds[0] - 1);
    }
  }

  RCUDAENV_INLINE Real size() const {
    return from_lanes([&](int lane) RCUDAENV_LAMBDA { return last_[lane] + 1.0; });
  }

  // Counting from 0. Any other position reads one of the group's rows too.
  RCUDAENV_INLINE Places row(int position) const {
    return places([&](int) RCUDAENV_LAMBDA { return position; });
  }

  RCUDAENV_INLINE Places row(Real position) const {
    const Real whole = clamp(position, real(1e9));
    return places([&](int lane) RCUDAENV_LAMBDA { return lane_index(whole, lane); });
  }

 private:
  template <class F>
  RCUDAENV_INLINE Places places(const F& position_in) const {
    Places rows;
    RCUDAENV_UNROLL
    for (int lane = 0; lane < lanes; ++lane) {
      rows.at[lane] = start_[lane] + lesser<unsigned>(position_in(lane), last_[lane]);
    }
    return rows;
  }

  i64 start_[lanes];
  int last_[lanes];
};

}  // namespace rcudaenv
