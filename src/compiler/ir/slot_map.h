// Maps the few ranges of slots that a sink holds to consecutive places.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

namespace rcudaenv::compiler {

class SlotMap {
 public:
  using Range = std::pair<int, int>;  // first and last

  SlotMap() = default;

  explicit SlotMap(std::vector<Range> ranges) {
    std::sort(ranges.begin(), ranges.end());
    for (const auto& [first, last] : ranges) {
      if (runs_.empty() || first > runs_.back().last) runs_.push_back({first, first - 1, size_});
      size_ += std::max(0, last - runs_.back().last);
      runs_.back().last = std::max(last, runs_.back().last);
    }
  }

  int size() const { return size_; }

  // What to add to the slots of the range that starts at `first`, to pack them.
  int shift(int first) const {
    const auto after = std::upper_bound(runs_.begin(), runs_.end(), first,
                                        [](int slot, const Run& run) { return slot < run.first; });
    return std::prev(after)->packed - std::prev(after)->first;
  }

  // Calls f(slot, packed slot) for each slot.
  template <class F>
  void for_each(const F& f) const {
    for (const Run& run : runs_) {
      for (int slot = run.first; slot <= run.last; ++slot) f(slot, run.packed + slot - run.first);
    }
  }

 private:
  struct Run {
    int first;
    int last;
    int packed;
  };

  std::vector<Run> runs_;
  int size_ = 0;
};

}  // namespace rcudaenv::compiler
