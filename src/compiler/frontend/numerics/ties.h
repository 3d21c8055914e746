// Chooses the side of a kink from which its derivatives are taken.
//
// In `max(x, 0) + log1p(exp(-abs(x)))` the two kinks cancel, but at 0 their derivatives cancel only
// if both are taken from the same side. So every tie is broken as it would be at one arbitrary
// sample point, which is evaluated while compiling. Kinks that differ only in their spelling then
// agree. The first kink in a set of parameters may reverse the choice for that whole set, so that a
// kink on its own keeps the branch that its value takes. The data are sampled too, except that the
// sign of a factor of the whole gap, such as `s` in `s * a + s * b * x`, is read at run time.
#pragma once

#include "compiler/ir/ir.h"

namespace rcudaenv::compiler {

class Ties {
 public:
  // See order() for `turns_comparisons`.
  explicit Ties(bool turns_comparisons) : turns_comparisons_(turns_comparisons) {}

  // The mask x < y, which holds at a tie too if it does on the chosen side.
  Term is_below(Term x, Term y);

  // The mask x < y or x <= y, as `op` says. A tie is *turnable* if the comparison has the other
  // value on the chosen side. There it keeps R's value, unless this object turns comparisons.
  struct Order {
    Term holds;
    Term is_turnable;
  };
  Order order(Op op, Term x, Term y);
  bool has_turnable_comparisons() const { return has_turnable_comparisons_; }

 private:
  // The bit for a loop's variable, which counts as active though it may hold only data.
  static constexpr u64 carried = u64{1} << 63;

  struct Sample {
    double value;
    u64 parameters;  // a bit for each that it depends on. If there are many, they share bits
    Terms factors;   // the factors from the data that all of its addends have, in order
  };

  struct Side {
    u64 parameters;
    bool is_reversed;
  };

  const Sample& sample(Term x);
  Sample sample_from_parts(Term x) const;
  Terms common_factors(Term x) const;
  bool rises(Term gap);

  // Where `gap` is zero, a term with its sign on the chosen side, or zero if it doesn't move.
  Term sign_at_tie(Term gap, bool would_rise);
  Term sign_from_parts(Term gap, bool would_reverse);

  bool turns_comparisons_;
  bool has_turnable_comparisons_ = false;
  TermMap<Sample> samples_;
  TermMap<Term> signs_;
  std::vector<Side> sides_;
};

}  // namespace rcudaenv::compiler
