// Reverse mode, and the tangents that give it the partials of a loop.
#include <cmath>

#include "compiler/autodiff/differentiator.h"
#include "compiler/ir/rewrite.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

// `value` where `guard` holds, and otherwise zero whatever `value` is. Keeping the two apart until
// the end keeps the NaNs of a branch not taken out of the derivatives.
struct Adjoint {
  Term guard;
  Term value;

  Term plain() const { return select(guard, value, 0); }
};

// The contributions to a node's adjoint, with one for each guard.
using Adjoints = std::vector<Adjoint>;

Adjoint combine(const Adjoints& parts) {
  Adjoint sum = parts[0];
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const Adjoint part = parts[i];
    const bool excludes = (sum.guard & part.guard).equals(0);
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

// One reverse sweep. It stops at the variables and free values of `boundary`, or if that is null at
// the inputs.
class Differentiator::Sweep {
 public:
  Sweep(Differentiator& owner, const Scope* boundary, bool is_exact)
      : owner_(owner), boundary_(boundary), is_exact_(is_exact) {}

  Partials leaves;
  std::vector<Contribution> contributions;

  void run(Term y, Adjoint seed) {
    send(y, seed);
    while (!pending_.empty()) {
      const auto youngest = pending_.extract(std::prev(pending_.end()));
      visit(youngest.key(), combine(youngest.mapped()));
    }
  }

 private:
  void send(Term x, Adjoint adjoint) {
    if (!x->active || adjoint.guard.equals(0) || adjoint.value.equals(0)) return;
    Adjoints& parts = pending_[x];
    for (Adjoint& part : parts) {
      if (part.guard != adjoint.guard) continue;
      part.value = accumulate(part.value, adjoint.value);
      return;
    }
    parts.push_back(adjoint);
  }

  void send_scaled(Term x, Adjoint adjoint, Term partial) {
    send(x, {adjoint.guard, chain_product(adjoint.value, partial, is_exact_)});
  }

  void visit(Term y, Adjoint adjoint) {
    if (y.is(Op::input) || y.is(Op::variable) ||
        (boundary_ != nullptr && y->scope != boundary_->id)) {
      const auto [leaf, is_new] = leaves.emplace(y, adjoint.plain());
      if (!is_new) leaf->second = accumulate(leaf->second, adjoint.plain());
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
    } else if (y.is(Op::call)) {
      visit_call(y, adjoint);
    } else if (is_loop_result(y)) {
      visit_loop(y, adjoint);
    } else {
      visit_arithmetic(y, adjoint);
    }
  }

  void visit_arithmetic(Term y, Adjoint adjoint) {
    const Operation& operation = operation_of(y->op);
    if (operation.first_factor != nullptr)
      adjoint.value = chain_product(adjoint.value, operation.first_factor(y), is_exact_);
    for (std::size_t i = 0; i < y->args.size(); ++i) {
      if (y.arg(i)->active) send_scaled(y.arg(i), adjoint, operation.partial(y, i));
    }
  }

  // If the other choice is NaN, so is the result wherever that is taken. The exact kernel then runs
  // instead, so the quick one needs no guard.
  void visit_select(Term y, Adjoint adjoint) {
    const auto guard = [&](Term is_taken, Term other) {
      return is_nan_constant(other) && !is_exact_ ? adjoint.guard : adjoint.guard & is_taken;
    };
    send(y.arg(1), {guard(y.arg(0), y.arg(2)), adjoint.value});
    send(y.arg(2), {guard(~y.arg(0), y.arg(1)), adjoint.value});
  }

  void visit_call(Term y, Adjoint adjoint) {
    Scope& function = scope_of(y);
    for (const auto& [argument, partial] : owner_.inner_partials(function, inner_term(y))) {
      if (!argument.is(Op::variable)) continue;
      send_scaled(item(y->args, argument->position), adjoint, call(function, partial, y->args));
    }
  }

  void visit_loop(Term y, Adjoint adjoint) {
    if (!looks_up_inputs(y)) {
      for (const auto& [x, partial] : owner_.loop_partials(y)) send_scaled(x, adjoint, partial);
      return;
    }
    const Repeat again = repeat_loop(scope_of(y), inner_term(y));
    again.loop.parent = std::max({again.loop.parent, adjoint.guard->scope, adjoint.value->scope});
    Sweep step(owner_, &again.loop, is_exact_);
    step.run(again.term, adjoint);
    for (const auto& [x, partial] : step.leaves) {
      if (x->scope != again.loop.id) send(x, {adjoint.guard, total(again.loop, partial)});
    }
    for (Contribution& contribution : step.contributions) {
      contribution.loops.insert(contribution.loops.begin(), &again.loop);
      contributions.push_back(std::move(contribution));
    }
  }

  Differentiator& owner_;
  const Scope* boundary_;
  bool is_exact_;
  std::map<Term, Adjoints> pending_;
};

Gradient Differentiator::gradient(Term y) {
  Sweep sweep(*this, nullptr, is_exact_);
  sweep.run(y, {y->ir->mask(true), number(y, 1)});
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
    sweep.run(term, {term->ir->mask(true), number(term, 1)});
    inner_partials_[key] = std::move(sweep.leaves);
  }
  return inner_partials_[key];
}

void Differentiator::find_sources(const Scope& loop, const Terms& variables) {
  auto& sources = tangents_[loop.id].sources;
  Terms fresh;
  for (const Term variable : variables) {
    if (!variable->active || !sources.emplace(variable, std::set<Term>()).second) continue;
    fresh.push_back(variable);
    const Term initial = initial_of(variable);
    if (initial->active) sources[variable].insert(initial);
  }
  for (bool grew = true; grew;) {
    grew = false;
    for (const Term variable : fresh) {
      std::set<Term>& mine = sources[variable];
      const std::size_t before = mine.size();
      for (const auto& [x, partial] : inner_partials(loop, next_of(variable))) {
        if (x->scope != loop.id) {
          mine.insert(x);
        } else if (x != variable) {
          mine.insert(sources[x].begin(), sources[x].end());
        }
      }
      grew = grew || mine.size() > before;
    }
  }
}

Term Differentiator::tangent(Scope& loop, Term variable, Term source) {
  Tangents& tangents = tangents_[loop.id];
  if (tangents.sources[variable].count(source) == 0) return number(source, 0);
  Term& carried = tangents.carried[{variable, source}];
  if (!carried.exists()) {
    carried = add_variable(loop, number(source, initial_of(variable) == source ? 1 : 0));
    tangents.unfinished.emplace_back(variable, source);
  }
  return carried;
}

// A step's partials are zero where it skips a variable, and that variable's tangent may be NaN. So
// in a loop that can leave early, products are always exact.
Term Differentiator::through_tangents(Scope& loop, Term term, Term source) {
  Term sum = number(source, 0);
  for (const auto& [x, partial] : inner_partials(loop, term)) {
    if (x == source) sum = accumulate(sum, partial);
    if (x->scope != loop.id) continue;
    sum = accumulate(
        sum, chain_product(partial, tangent(loop, x, source), is_exact_ || loop.goes_on.exists()));
  }
  return sum;
}

Differentiator::Partials Differentiator::loop_partials(Term result) {
  if (const auto known = loop_partials_.find(result); known != loop_partials_.end())
    return known->second;
  Scope& loop = scope_of(result);
  const Term inner = inner_term(result);
  find_sources(loop, slice_of(loop, {inner}).variables);

  Tangents& tangents = tangents_[loop.id];
  std::set<Term> sources;
  for (const auto& [x, partial] : inner_partials(loop, inner)) {
    if (x->scope != loop.id) sources.insert(x);
    if (x->scope == loop.id) sources.insert(tangents.sources[x].begin(), tangents.sources[x].end());
  }

  Partials partials;
  for (const Term source : sources) partials[source] = through_tangents(loop, inner, source);
  while (!tangents.unfinished.empty()) {
    const auto [variable, source] = tangents.unfinished.back();
    tangents.unfinished.pop_back();
    next_of(tangents.carried[{variable, source}]) =
        through_tangents(loop, next_of(variable), source);
  }
  for (auto& [source, partial] : partials) {
    partial = result.is(Op::last) ? last_value(loop, partial) : total(loop, partial);
  }
  return loop_partials_[result] = partials;
}

}  // namespace rcudaenv::compiler
