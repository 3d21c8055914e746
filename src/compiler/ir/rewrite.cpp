#include "compiler/ir/rewrite.h"

#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {

Term Rewriter::operator()(Term term) {
  const auto children = [&](Term x) {
    const Term kept = keep_(x);
    if (kept.exists()) copies_[x] = kept;
    return kept.exists() || is_loop_result(x) ? Terms() : x->args;  // a loop copies what it needs
  };
  return bottom_up(term, copies_, children, [&](Term x) { return copy(x); });
}

Term Rewriter::copy(Term term) {
  if (term.is(Op::variable) && loops_.count(term->owner) > 0) {
    copy_loop(scope_of(term), term);
    return copies_[term];
  }
  if (term->args.empty()) return term;
  if (is_loop_result(term)) {
    Scope& loop = copy_loop(scope_of(term), inner_term(term));
    const Term inner = (*this)(inner_term(term));
    return term.is(Op::last) ? last_value(loop, inner) : total(loop, inner);
  }
  Terms args;
  for (const Term arg : term->args) args.push_back(copies_[arg]);
  const Term custom = copy_ ? copy_(term, args) : Term();
  return custom.exists() ? custom : term->ir->make(term->op, args, term->owner, term->position);
}

Scope& Rewriter::copy_loop(const Scope& loop, Term inner) {
  if (loops_.count(loop.id) == 0) {
    Scope& opened = open_loop((*this)(loop.count), loop.counter->high + 1);
    const auto parent = loops_.find(loop.parent);
    opened.parent = parent != loops_.end() ? parent->second->id : loop.parent;
    opened.is_unbounded = loop.is_unbounded;
    opened.is_reversed = loop.is_reversed;
    opened.search.is_for_max = loop.search.is_for_max;
    copies_[loop.counter] = opened.counter;
    loops_[loop.id] = &opened;
  }
  Scope& copy = *loops_[loop.id];

  Terms added;
  for (const Term variable : slice_of(loop, {inner}).variables) {
    if (copies_.count(variable) > 0) continue;
    const Term made = add_variable(copy, (*this)(initial_of(variable)));
    copies_[variable] = made;
    added.push_back(variable);
    if (variable == loop.search.best) copy.search.best = made;
    if (variable == loop.search.position) copy.search.position = made;
  }
  for (const Term variable : added) next_of(copies_[variable]) = (*this)(next_of(variable));
  if (loop.goes_on.exists()) copy.goes_on = (*this)(loop.goes_on);
  return copy;
}

Rewriter substitution(const Scope& from, Scope& to, TermMap<Term> stand_ins) {
  Rewriter rewriter([id = from.id, known = std::move(stand_ins)](Term x) {
    const auto found = known.find(x);
    return found != known.end() ? found->second : (x->scope < id ? x : Term());
  });
  rewriter.move_steps(from, to);
  return rewriter;
}

Repeat repeat_loop(const Scope& loop, Term inner) {
  Rewriter rewriter([&](Term x) { return x->scope < loop.id ? x : Term(); });
  Scope& copy = rewriter.copy_loop(loop, inner);
  return {copy, rewriter(inner)};
}

}  // namespace rcudaenv::compiler
