// One sweep of reverse mode, from some terms back to what they depend on.
#pragma once

#include "compiler/autodiff/differentiator.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {

// `value` where `guard` holds, and otherwise zero whatever `value` is. Keeping the two apart until
// the end keeps the NaNs of a branch not taken out of the derivatives. An array is zero already
// where its guard fails.
struct Adjoint {
  Term guard;
  Term value;

  Term plain() const { return value->type == Type::array ? value : select(guard, value, 0); }
};

// The adjoint that is any `value` where `guard` holds.
Adjoint guarded(Term guard, Term value);

// It stops at the variables and free values of `boundary`, or if that is null at the inputs.
class Differentiator::Sweep {
 public:
  Sweep(Differentiator& owner, const Scope* boundary, bool is_exact)
      : owner_(owner), boundary_(boundary), is_exact_(is_exact) {}

  // Adds to the adjoint of `x`.
  void send(Term x, Adjoint adjoint);
  void send(Term x, Term adjoint) { send(x, {x->ir->mask(true), adjoint}); }

  void run();

  Partials leaves;
  std::vector<Contribution> contributions;

 private:
  using Seeds = std::map<Term, Adjoint>;  // by result

  // reverse.cpp
  void send_scaled(Term x, Adjoint adjoint, Term partial);
  void visit(Term y, Adjoint adjoint);
  void visit_arithmetic(Term y, Adjoint adjoint);
  void visit_select(Term y, Adjoint adjoint);
  void visit_array(Term y, Adjoint adjoint);
  void visit_call(Term y, Adjoint adjoint);

  // reverse_loops.cpp
  void visit_loop(Term y, Adjoint adjoint);
  void sweep_steps(const Scope& loop, const Seeds& seeds);
  void add_up(Scope& steps, Sweep& step, Term guard);
  void go_backwards(Scope& steps, const Terms& state, const Terms& adjoints, Sweep& step,
                    Term guard);

  Differentiator& owner_;
  const Scope* boundary_;
  bool is_exact_;
  std::map<Term, std::vector<Adjoint>> pending_;  // each term's adjoint, with a part for each guard
  std::map<Term, Seeds> waiting_loops_;           // by counter
};

}  // namespace rcudaenv::compiler
