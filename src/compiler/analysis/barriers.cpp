#include "compiler/analysis/barriers.h"

#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {
namespace {

Terms sources_of(Term x) {
  if (!x.is(Op::counter) && !x.is(Op::variable) && !is_loop_result(x)) return x->args;
  const Scope& loop = scope_of(x);
  if (x.is(Op::counter)) return {loop.first, loop.step};
  if (x.is(Op::variable)) return {initial_of(x), next_of(x)};
  Terms sources = controls_of(loop);
  sources.push_back(inner_term(x));
  return sources;
}

// Whether the terms are the same in all of a block's threads. `known` caches the terms that are. It
// is invalid once the answer has been false.
bool are_uniform(Terms terms, std::set<Term>& known) {
  while (!terms.empty()) {
    const Term x = terms.back();
    terms.pop_back();
    if (!x.exists() || !known.insert(x).second) continue;
    if (has_effect(x->op) || (x.is(Op::place) && x->owner == 0)) return false;
    const Terms sources = sources_of(x);
    append(terms, sources);
  }
  return true;
}

// `controls` decide whether the block runs.
void find_in(const Block& block, const Terms& controls, std::set<Term>& uniform, Barriers& found) {
  for (const Step& step : block) {
    const bool is_barrier = step.kind == Step::Kind::term && step.results[0].is(Op::barrier);
    if (!is_barrier && step.kind != Step::Kind::loop) continue;
    Terms inner = is_barrier ? step.results[0]->args : controls_of(*step.loop);
    inner.push_back(step.guard);
    append(inner, controls);
    if (!is_barrier) {
      find_in(step.body, inner, uniform, found);
      continue;
    }
    found.are_sure = found.are_sure && are_uniform(inner, uniform);
    if (!step.results[0].arg(0).equals(1)) found.conditional.insert(step.results[0]->owner);
  }
}

}  // namespace

Barriers find_barriers(const Block& kernel) {
  Barriers found;
  std::set<Term> uniform;
  find_in(kernel, {}, uniform, found);
  return found;
}

}  // namespace rcudaenv::compiler
