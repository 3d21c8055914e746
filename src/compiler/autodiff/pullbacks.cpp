// Applies a function's declared derivative (Scope::pullback), which is copied to where it is
// needed. It is ordinary IR there, so it gives derivatives of any order.
#include "compiler/autodiff/sweep.h"
#include "compiler/ir/arrays.h"
#include "compiler/ir/compile_error.h"
#include "compiler/ir/rewrite.h"
#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {
namespace {

Scope& rule_of(Term call) { return call->ir->scope(scope_of(call).pullback); }

// Copies terms of the rule to the call. `stand_ins` has those of its variables that follow the
// value.
Rewriter rule_at(Term call, TermMap<Term> stand_ins) {
  const Scope& rule = rule_of(call);
  for (std::size_t i = 0; i < call->args.size(); ++i) stand_ins[rule.variables[i]] = call.arg(i);
  stand_ins[rule.variables[call->args.size()]] = call;
  int scope = 0;
  for (const auto& [variable, x] : stand_ins) scope = std::max(scope, x->scope);
  return substitution(rule, call->ir->scope(scope), std::move(stand_ins));
}

Term adjoint_in_rule(Term call) { return rule_of(call).variables[call->args.size() + 1]; }

}  // namespace

bool has_pullback(Term call) {
  const Scope& function = scope_of(call);
  if (function.is_routine() && function.pullback == 0) {
    throw CompileError(
        "The determinant of a sparse matrix has no second derivatives, so it can be used only "
        "with `random`, and can't depend on those effects. Use `as.matrix()` of it.");
  }
  return function.pullback != 0;
}

Terms pull_back(Term call, Term adjoint) {
  Rewriter copy = rule_at(call, {{adjoint_in_rule(call), adjoint}});
  return transformed(rule_of(call).results, [&](Term x) { return copy(x); });
}

// The rule is linear in the adjoint, so its own derivative in that is its transpose.
Term Differentiator::push_forward(Term call, const Terms& tangents) {
  Scope& rule = rule_of(call);
  Sweep sweep(*this, &rule, is_exact_);
  TermMap<Term> stand_ins{{adjoint_in_rule(call), zero_like(call)}};
  for (std::size_t i = 0; i < tangents.size(); ++i) {
    if (tangents[i].equals(0)) continue;
    const Term seed = add_argument(*call->ir, rule, tangents[i]->type, tangents[i]->length);
    stand_ins[seed] = tangents[i];
    sweep.send(rule.results[i], seed);
  }
  sweep.run();
  const Term tangent = sweep.leaves.emplace(adjoint_in_rule(call), zero_like(call)).first->second;
  return rule_at(call, std::move(stand_ins))(tangent);
}

}  // namespace rcudaenv::compiler
