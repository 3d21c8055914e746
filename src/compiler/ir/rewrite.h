// Copies terms and loops, with substitutions.
#pragma once

#include "compiler/ir/ir.h"

namespace rcudaenv::compiler {

class Rewriter {
 public:
  // `keep` returns the replacement for a whole term, or null to have the term copied. `copy` builds
  // a term's copy from the copies of its operands, or returns null for the same operation on them.
  using Keep = std::function<Term(Term)>;
  using Copy = std::function<Term(Term, const Terms& args)>;

  explicit Rewriter(Keep keep, Copy copy = nullptr)
      : keep_(std::move(keep)), copy_(std::move(copy)) {}

  Term operator()(Term term);

  // The copy of the loop, with the variables that `inner`, a term of it, needs.
  Scope& copy_loop(const Scope& loop, Term inner);

  // Makes `to` the parent of the copies of the loops within `from`.
  void move_steps(const Scope& from, Scope& to) { loops_[from.id] = &to; }

 private:
  Term copy(Term term);

  Keep keep_;
  Copy copy_;
  TermMap<Term> copies_;
  std::map<int, Scope*> loops_;
};

// Copies terms of the scope `from` into the scope `to`. The stand-ins replace whichever of its
// variables, its counter and other terms they are given for.
Rewriter substitution(const Scope& from, Scope& to, TermMap<Term> stand_ins);

// A loop with the same steps as another, and the copy of one of its terms.
struct Repeat {
  Scope& loop;
  Term term;
};

Repeat repeat_loop(const Scope& loop, Term inner);

}  // namespace rcudaenv::compiler
