// Which side of a kink its derivatives come from.
//
// In `max(x, 0) + log1p(exp(-abs(x)))` the two kinks cancel, but at 0 their slopes do so only if
// both are taken from the same side. So every tie goes the way that it would at one arbitrary
// sample point, which is worked out while compiling. Kinks that are the same but for their spelling
// then agree. The first kink in a set of parameters may reverse the choice for all in that set, so
// that a kink on its own keeps the branch that its value takes. Data are sampled too, except for
// the sign of a factor of the whole gap, as in `s * a + s * b * x`.
#pragma once

#include <unordered_map>

#include "compiler/ir/ir.h"

namespace rcudaenv::compiler {

class Ties {
 public:
  // Where `gap` is zero, a term with its sign on the chosen side, or zero if it doesn't move.
  Term lean(Term gap, bool would_rise);

  // The mask x < y, which holds at a tie too if it does on the chosen side.
  Term is_below(Term x, Term y);

  // False if it seems active only because a loop carries part of it, which may be mere data.
  bool has_parameters(Term x) { return (sample(x).parameters & ~carried) != 0; }

 private:
  static constexpr u64 carried = u64{1} << 63;

  struct Sample {
    double value;
    u64 parameters;  // a bit for each that it has a slope in, shared where there are many
    Terms factors;   // of data, in order, that all of its addends have
  };

  struct Side {
    u64 parameters;
    bool is_reversed;
  };

  const Sample& sample(Term x);
  Sample sample_from_parts(Term x) const;
  Terms common_factors(Term x) const;
  bool rises(Term gap);
  Term lean_from_parts(Term gap, bool would_reverse);

  std::unordered_map<Term, Sample, TermHash> samples_;
  std::unordered_map<Term, Term, TermHash> leans_;
  std::vector<Side> sides_;
};

}  // namespace rcudaenv::compiler
