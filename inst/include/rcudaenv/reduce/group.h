// What a generated row function uses when each of its lanes is a group of the data's rows.
#pragma once

#include <rcudaenv/reduce/generated.h>
#include <rcudaenv/reduce/team.h>

namespace rcudaenv {

#ifdef __CUDACC__

class Group {
 public:
  RCUDAENV_INLINE Group(const RowMemory& memory, const Rows& places) {
    const i64* bounds = memory.group_starts + memory.order[places.row(0)];
    start_ = bounds[0];
    last_ = static_cast<int>(bounds[1] - bounds[0] - 1);
  }

  RCUDAENV_INLINE Real size() const { return last_ + 1.0; }

  // `position` counts from 0. One that is out of range is clamped to one of the group's rows.
  RCUDAENV_INLINE Places row(int position) const {
    return start_ + lesser<unsigned>(position, last_);
  }

  RCUDAENV_INLINE Places row(Real position) const {
    return row(static_cast<int>(clamp(position, 1e9)));
  }

 private:
  i64 start_;
  int last_;
};

#else

// The same class on whole vector registers, since arrays of lanes are slow to compile.
class Group {
 public:
  RCUDAENV_INLINE Group(const RowMemory& memory, const Rows& places) {
    const auto bounds = [&](int lane) RCUDAENV_LAMBDA {
      return memory.group_starts + memory.order[places.row(lane)];
    };
    for (int lane = 0; lane < lanes; ++lane) start_[lane] = bounds(lane)[0];
    last_ = from_lanes([&](int lane) RCUDAENV_LAMBDA {
      return static_cast<double>(bounds(lane)[1] - bounds(lane)[0] - 1);
    });
  }

  RCUDAENV_INLINE Real size() const { return last_ + 1; }

  RCUDAENV_INLINE Places row(int position) const { return row(real(position)); }

  RCUDAENV_INLINE Places row(Real position) const {
    const Real shift = real(0x1p52);  // leaves a whole number in the low bits
    return start_ + bit_cast<Places>(to_bits(clamp(position, last_) + shift) - to_bits(shift));
  }

 private:
  Places start_{};
  Real last_;
};

#endif

}  // namespace rcudaenv
