// Gives the values of a loop's variables after some of its steps. A row has no memory in which to
// keep them, so they are computed again.
#pragma once

#include <optional>

#include "compiler/ir/rewrite.h"

namespace rcudaenv::compiler {

// times * counter + plus, in whole numbers. A constant has no counter.
struct OfCounter {
  Term counter;
  double times;
  double plus;
};

std::optional<OfCounter> as_of_counter(Term x);

// The same, only for a counter plus a constant.
std::optional<OfCounter> as_offset(Term x);

// If a later loop asks for one more step each time, those steps are fused into it. For any other
// count, a new loop starts from the beginning.
class Prefixes {
 public:
  explicit Prefixes(const Scope& loop) : loop_(&loop) {}  // closed, and with no `goes_on`

  // `steps` is a whole real. It may be negative, or more than the loop takes.
  Term after(Term variable, Term steps);

  Term steps_taken(Term steps) const;

 private:
  // A copy of the loop's steps within the loop `host`.
  struct Rerun {
    bool is_fused;
    Scope* host;
    Term steps_before;  // the host's first step
    Term takes_step;
    std::map<Term, Term> stand_ins{};
    std::optional<Rewriter> rewriter{};
  };

  Rerun& rerun_for(Term steps);
  Term carried_in(Rerun& rerun, Term variable);

  const Scope* loop_;
  std::map<Term, Rerun> reruns_;  // by the count of steps
};

}  // namespace rcudaenv::compiler
