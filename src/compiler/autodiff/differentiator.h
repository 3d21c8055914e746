// Automatic differentiation, from IR to more IR. Applied to its own output, it gives second
// derivatives.
//
// Code is differentiated in reverse mode (sweep.h). A function counts as one operation, which
// either declares its derivative or is extended to compute its partials beside its value. A loop of
// a few numbers is extended too, by carrying tangents. Any other is run again: in the same order if
// its steps are independent, and otherwise backwards (checkpoints.h).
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

// Whether the function of a call declares its derivative, and the adjoints that this gives to the
// call's arguments.
// The first refuses a routine that declares none.
bool has_pullback(Term call);
Terms pull_back(Term call, Term adjoint);

class Differentiator {
 public:
  // With `is_exact`, a zero derivative stays zero when it is multiplied by Inf or NaN. Otherwise
  // that holds only for the zero of a branch not taken, and products cost a third as much.
  explicit Differentiator(bool is_exact) : is_exact_(is_exact) {}

  Gradient gradient(Term y);

  // The derivative of `y` in one direction, whose component for input i is the input `inputs + i`.
  Term along_direction(Term y, int inputs);

  // The same for a direction in the random effects, which has `component(position)` for each.
  Term along_random(Term y, const std::function<Term(Term)>& component);

  // Its derivative as the values from outside the loop `scope` move in an arbitrary direction.
  Term along_any_direction(Term y, int scope);

  // Whether it has run any loop backwards.
  bool has_checkpoints() const { return has_checkpoints_; }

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

  // The tangent of a call that has a pullback, from those of its arguments.
  Term push_forward(Term call, const Terms& tangents);

  // The partials of a loop's result, in its free values.
  bool prefers_tangents(Term result);
  Partials loop_partials(Term result);
  void find_sources(const Scope& loop, const Terms& variables);
  Term tangent(Scope& loop, Term variable, Term source);
  Term through_tangents(Scope& loop, Term term, Term source);

  bool is_exact_;
  bool has_checkpoints_ = false;
  std::map<std::pair<int, Term>, Partials> inner_partials_;
  std::map<int, Tangents> tangents_;
  std::map<Term, Partials> loop_partials_;
};

}  // namespace rcudaenv::compiler
