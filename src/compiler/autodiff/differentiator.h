// Automatic differentiation, from IR to more IR. Applied to its own output, it gives second
// derivatives.
//
// Straight-line code is differentiated in reverse mode. A loop or a function counts as one
// operation, which is extended to compute its partial derivatives beside its value. A loop does
// that in forward mode, by carrying tangents, so no tape is needed. The exception is a loop that
// reads a long table of inputs. Its steps are independent (see passes/hoist.cpp), so the reverse
// sweep runs it again, and each step contributes to the derivative in the element that it read.
#pragma once

#include <map>
#include <set>

#include "compiler/ir/unit.h"

namespace rcudaenv::compiler {

struct Gradient {
  std::map<int, Term> fixed;           // by input
  std::vector<Contribution> computed;  // from lookups, whose slots are the inputs
};

// A product in the chain rule.
Term chain_product(Term x, Term y, bool is_exact);

class Differentiator {
 public:
  // With `is_exact`, a zero derivative stays zero when it is multiplied by Inf or NaN. Otherwise
  // that holds only for the zero of a branch not taken, and products cost a third as much.
  explicit Differentiator(bool is_exact) : is_exact_(is_exact) {}

  Gradient gradient(Term y);

  // The derivative of `y` in one direction, whose component for input i is the input `inputs + i`.
  Term along_direction(Term y, int inputs);

 private:
  class Sweep;
  class Forward;
  using Partials = std::map<Term, Term>;

  // The tangents that a loop carries: the derivatives of its variables in its free values.
  struct Tangents {
    std::map<Term, std::set<Term>> sources;         // the free values that a variable depends on
    std::map<std::pair<Term, Term>, Term> carried;  // by variable and free value
    std::vector<std::pair<Term, Term>> unfinished;
  };

  // The partials of a term of a scope, in the scope's variables and free values.
  const Partials& inner_partials(const Scope& scope, Term term);

  // The partials of a loop's result, in its free values.
  Partials loop_partials(Term result);
  void find_sources(const Scope& loop, const Terms& variables);
  Term tangent(Scope& loop, Term variable, Term source);
  Term through_tangents(Scope& loop, Term term, Term source);

  bool is_exact_;
  std::map<std::pair<int, Term>, Partials> inner_partials_;
  std::map<int, Tangents> tangents_;
  std::map<Term, Partials> loop_partials_;
};

}  // namespace rcudaenv::compiler
