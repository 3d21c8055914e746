// Gives second derivatives their slots, and notes the entry of half the Hessian that each slot
// holds. Only the entries that a derivative can reach get one.
#pragma once

#include <array>

#include "compiler/autodiff/derivatives.h"

namespace rcudaenv::compiler {

// Throws TooLarge if a Hessian can't have so many entries, apart from those that keys find.
void check_hessian_entries(double entries);

class HessianSlots {
 public:
  HessianSlots(int first_slot, HessianEntries& entries)
      : first_slot_(first_slot), entries_(&entries) {}

  Contribution place(const Derivative& x);

  int end() const { return first_slot_ + count_of(*entries_); }

 private:
  Contribution place_by_step(const Derivative& x);
  Contribution place_in_block(const Derivative& x, bool is_diagonal);
  void check_room(double entries) const { check_hessian_entries(count_of(*entries_) + entries); }
  void add(int row, int column) { entries_->push_back({end(), row, column}); }

  int first_slot_;
  HessianEntries* entries_;
  std::map<std::array<int, 5>, int> blocks_;  // their first slots
};

// The whole number `x`, which depends on nothing but the loops' counters, at each of their steps.
std::vector<double> at_each_step(const Loops& loops, Term x);

}  // namespace rcudaenv::compiler
