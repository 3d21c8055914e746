// Reverse mode through everything but loops.
#include <cmath>

#include "compiler/autodiff/sweep.h"
#include "compiler/ir/arrays.h"
#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {
namespace {

Adjoint combine(const std::vector<Adjoint>& parts) {
  Adjoint sum = parts[0];
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const Adjoint part = parts[i];
    const bool excludes = !is_array(sum.value) && (sum.guard & part.guard).equals(0);
    sum = {sum.guard | part.guard, excludes ? select(part.guard, part.value, sum.value)
                                            : accumulate(sum.plain(), part.plain())};
  }
  return sum;
}

bool is_nan_constant(Term x) { return x.is_constant() && std::isnan(x->number); }

}  // namespace

Term chain_product(Term x, Term y, bool is_exact) {
  if (y.equals(0)) return y;
  return is_exact ? apply(Op::chain, x, y) : x * y;
}

Adjoint guarded(Term guard, Term value) {
  return {guard, is_array(value) ? select(guard, value, zero_like(value)) : value};
}

void Differentiator::Sweep::run() {
  while (!pending_.empty()) {
    const auto youngest = pending_.extract(std::prev(pending_.end()));
    const Term y = youngest.key();
    if (y.is(Op::counter)) {
      sweep_steps(scope_of(y), waiting_loops_.extract(y).mapped());
    } else {
      visit(y, combine(youngest.mapped()));
    }
  }
}

void Differentiator::Sweep::send(Term x, Adjoint adjoint) {
  if (!x->active || adjoint.guard.equals(0) || adjoint.value.equals(0)) return;
  std::vector<Adjoint>& parts = pending_[x];
  for (Adjoint& part : parts) {
    if (part.guard != adjoint.guard) continue;
    part.value = accumulate(part.value, adjoint.value);
    return;
  }
  parts.push_back(adjoint);
}

void Differentiator::Sweep::send_scaled(Term x, Adjoint adjoint, Term partial) {
  send(x, {adjoint.guard, chain_product(adjoint.value, partial, is_exact_)});
}

void Differentiator::Sweep::visit(Term y, Adjoint adjoint) {
  if (y.is(Op::input) || y.is(Op::variable) ||
      (boundary_ != nullptr && y->scope != boundary_->id)) {
    const auto [leaf, is_new] = leaves.emplace(y, adjoint.plain());
    if (!is_new) leaf->second = accumulate(leaf->second, adjoint.plain());
  } else if (y.is(Op::call)) {
    visit_call(y, adjoint);
  } else if (is_loop_result(y)) {
    visit_loop(y, adjoint);
  } else if (is_array(y) || y.is(Op::element)) {
    visit_array(y, adjoint);
  } else if (y.is(Op::select)) {
    visit_select(y, adjoint);
  } else if (y.is(Op::pick)) {
    for (std::size_t i = 1; i < y->args.size(); ++i) {
      const Term is_chosen = equal(to_real(y.arg(0)), static_cast<double>(i - 1));
      send(y.arg(i), {adjoint.guard & is_chosen, adjoint.value});
    }
  } else if (y.is(Op::lookup)) {
    const Table& table = y->ir->table(y->owner);
    contributions.push_back({{},
                             accumulate(to_real(y.arg(0)), number(y, table.first)),
                             table.first,
                             table.first + table.length - 1,
                             adjoint.plain()});
  } else {
    visit_arithmetic(y, adjoint);
  }
}

void Differentiator::Sweep::visit_arithmetic(Term y, Adjoint adjoint) {
  const Operation& operation = operation_of(y->op);
  if (operation.first_factor != nullptr)
    adjoint.value = chain_product(adjoint.value, operation.first_factor(y), is_exact_);
  for (std::size_t i = 0; i < y->args.size(); ++i) {
    if (y.arg(i)->active) send_scaled(y.arg(i), adjoint, operation.partial(y, i));
  }
}

// If the other choice is NaN, so is the result wherever that is taken. The exact kernel then runs
// instead, so the quick one needs no guard.
void Differentiator::Sweep::visit_select(Term y, Adjoint adjoint) {
  const auto guard = [&](Term is_taken, Term other) {
    return is_nan_constant(other) && !is_exact_ ? adjoint.guard : adjoint.guard & is_taken;
  };
  send(y.arg(1), {guard(y.arg(0), y.arg(2)), adjoint.value});
  send(y.arg(2), {guard(~y.arg(0), y.arg(1)), adjoint.value});
}

void Differentiator::Sweep::visit_array(Term y, Adjoint adjoint) {
  const auto [guard, value] = adjoint;
  if (y.is(Op::element)) {
    send(y.arg(0), {guard, one_hot(y.arg(1), adjoint.plain(), y.arg(0)->length)});
  } else if (y.is(Op::replace)) {
    send(y.arg(2), {guard, element(value, y.arg(1))});
    send(y.arg(0), {guard, replaced(value, y.arg(1), number(y, 0))});
  } else if (y.is(Op::select)) {
    send(y.arg(1), {guard & y.arg(0), select(y.arg(0), value, zero_like(y))});
    send(y.arg(2), {guard & ~y.arg(0), select(y.arg(0), zero_like(y), value)});
  } else if (y.is(Op::add)) {
    for (const Term x : y->args) send(x, adjoint);
  } else {
    send(y.arg(1), {guard, element(value, y.arg(0))});
  }
}

void Differentiator::Sweep::visit_call(Term y, Adjoint adjoint) {
  Scope& function = scope_of(y);
  if (has_pullback(y)) {
    const Terms adjoints = pull_back(y, adjoint.value);
    for (std::size_t i = 0; i < adjoints.size(); ++i) {
      if (y.arg(i)->active) send(y.arg(i), guarded(adjoint.guard, adjoints[i]));
    }
    return;
  }
  for (const auto& [argument, partial] : owner_.inner_partials(function, inner_term(y))) {
    if (!argument.is(Op::variable)) continue;
    send_scaled(item(y->args, argument->position), adjoint, call(function, partial, y->args));
  }
}

Gradient Differentiator::gradient(Term y) {
  Sweep sweep(*this, nullptr, is_exact_);
  sweep.send(y, number(y, 1));
  sweep.run();
  Gradient gradient{{}, std::move(sweep.contributions)};
  for (const auto& [x, partial] : sweep.leaves) {
    if (x.is(Op::input)) gradient.fixed[x->position] = partial;
  }
  return gradient;
}

const Differentiator::Partials& Differentiator::inner_partials(const Scope& scope, Term term) {
  const std::pair key(scope.id, term);
  if (inner_partials_.count(key) == 0) {
    Sweep sweep(*this, &scope, is_exact_ || !scope.is_loop());
    sweep.send(term, number(term, 1));
    sweep.run();
    inner_partials_[key] = std::move(sweep.leaves);
  }
  return inner_partials_[key];
}

}  // namespace rcudaenv::compiler
