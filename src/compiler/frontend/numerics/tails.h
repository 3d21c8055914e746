// Arithmetic on the values of distribution functions, in whichever tail keeps their digits.
//
// `pnorm(10) - pnorm(9)` is 1 - 1 in doubles. So each such value is remembered with the call that
// gave it, and a difference of two that are near 1 becomes that of their other tails.
#pragma once

#include "compiler/ir/ir.h"

namespace rcudaenv::compiler {

class Tails {
 public:
  // A distribution function at one point. Both members lower a call of the library.
  struct Point {
    std::function<Term(Term is_lower, bool is_log)> tail;
    std::function<Term()> is_high;  // whether the point is beyond the middle, as R's logical
  };

  // The lower or upper tail at the point, which is remembered unless it is a logarithm.
  Term probability(const Point& point, Term is_lower, bool is_log);

  // Whether `x` is a remembered probability, or a choice among those, 0 and 1.
  bool is_probability(Term x) const;

  // `x`, or a more accurate form of it if it is a difference of probabilities, or of sums that
  // give them the same weights.
  Term refined(Term x);
  bool is_refined(Term x) const { return differences_.count(x) > 0; }

  // The logarithm of `x` from its distribution function, or none if it isn't the value of one.
  Term log_of(Term x);

 private:
  struct Tail {
    Point point;
    Term is_lower;  // a mask
  };

  Term difference(Term first, Term second, int depth);
  Term difference_by_parts(Term first, Term second, int depth);
  Term is_near_one(Term x);
  Term complement_where(Term x, Term mask);
  Term with_each_choice(Term x, const std::function<Term(Term)>& replace);
  Terms possible_values(Term x) const;

  TermMap<Tail> tails_;
  TermSet differences_;
};

}  // namespace rcudaenv::compiler
