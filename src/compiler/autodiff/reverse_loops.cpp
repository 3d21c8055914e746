// Reverse mode through a loop's steps.
#include "compiler/autodiff/checkpoints.h"
#include "compiler/autodiff/sweep.h"
#include "compiler/ir/arrays.h"
#include "compiler/ir/purpose.h"
#include "compiler/ir/rewrite.h"
#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {
namespace {

// The derivatives in a table up to this long can be added up in a local array.
constexpr int max_gathered = 1024;

using TableAdjoints = std::map<std::pair<int, int>, Term>;  // by first and last slot

// Takes the contributions to short tables that are `wanted`, as an array for each table.
template <class Wanted>
TableAdjoints gather(std::vector<Contribution>& contributions, const Wanted& is_wanted) {
  TableAdjoints tables;
  const auto is_short = [&](const Contribution& x) {
    return x.last_slot - x.first_slot < max_gathered && is_wanted(x);
  };
  for (const Contribution& x : contributions) {
    if (!is_short(x)) continue;
    Term sum = one_hot(x.slot - x.first_slot, x.value, x.last_slot - x.first_slot + 1);
    for (auto loop = x.loops.rbegin(); loop != x.loops.rend(); ++loop)
      sum = total(sum->ir->scope((*loop)->id), sum);
    Term& table =
        tables.emplace(std::pair(x.first_slot, x.last_slot), zero_like(sum)).first->second;
    table = accumulate(table, sum);
  }
  remove_where(contributions, is_short);
  return tables;
}

// A contribution for each element of a table's adjoint.
Contribution spread(int first_slot, Term adjoint, Term guard) {
  Scope& loop = open_loop(number(guard, adjoint->length));
  loop.parent = std::max(adjoint->scope, guard->scope);
  const Term i = to_real(loop.counter);
  return {{&loop},
          accumulate(i, number(i, first_slot)),
          first_slot,
          first_slot + adjoint->length - 1,
          select(guard, element(adjoint, i), 0)};
}

}  // namespace

// A loop is swept once for all of its results. They are all younger than its counter, so it waits
// under that.
void Differentiator::Sweep::visit_loop(Term y, Adjoint adjoint) {
  if (owner_.prefers_tangents(y)) {
    for (const auto& [x, partial] : owner_.loop_partials(y)) send_scaled(x, adjoint, partial);
    return;
  }
  const Term counter = scope_of(y).counter;
  pending_[counter];
  const auto [seed, is_new] = waiting_loops_[counter].emplace(y, adjoint);
  if (!is_new)
    seed->second = {seed->second.guard | adjoint.guard,
                    accumulate(seed->second.plain(), adjoint.plain())};
}

// The sweep is of a copy of the loop, which may use the seeds.
void Differentiator::Sweep::sweep_steps(const Scope& loop, const Seeds& seeds) {
  Ir& ir = *loop.count->ir;
  Rewriter copy([&](Term x) { return x->scope < loop.id ? x : Term(); });
  Scope& steps = copy.copy_loop(loop, loop.counter);
  Sweep step(owner_, &steps, is_exact_ || loop.goes_on.exists());
  Term guard = ir.mask(false);
  Terms inner;
  Partials last_adjoints;
  for (const auto& [result, seed] : seeds) {
    steps.parent = std::max({steps.parent, seed.guard->scope, seed.value->scope});
    guard = guard | seed.guard;
    inner.push_back(copy(inner_term(result)));
    if (result.is(Op::last)) last_adjoints[inner.back()] = seed.plain();
    if (result.is(Op::total)) step.send(inner.back(), seed);
  }

  const Terms state = active_variables(steps, inner);
  Terms adjoints;
  for (const Term x : state) {
    const Term seed = last_adjoints.emplace(x, zero_like(x)).first->second;
    step.send(next_of(x), adjoints.emplace_back(add_variable(steps, seed)));
  }
  step.run();
  if (state.empty()) return add_up(steps, step, guard);

  if (loop.goes_on.exists()) {
    steps.count = total(ir.scope(loop.id), ir.number(1));
    steps.goes_on = {};
    steps.is_unbounded = false;
  }
  go_backwards(steps, state, adjoints, step, guard);
}

// Independent steps can be run again in any order. If their count varies and each reads a whole
// table, as in `X %*% beta` for a group, an array saves scattering every element at every step.
void Differentiator::Sweep::add_up(Scope& steps, Sweep& step, Term guard) {
  const auto reads_table = [&](const Contribution& x) {
    return !guard->ir->needs_teams && !steps.has_fixed_steps() && have_fixed_steps(x.loops) &&
           steps_of(x.loops) > most_unrolled && to_index(x.slot)->type == Type::index;
  };
  for (const auto& [slots, adjoint] : gather(step.contributions, reads_table))
    contributions.push_back(spread(slots.first, total(steps, adjoint), guard));
  for (const auto& [x, partial] : step.leaves) {
    if (x->scope != steps.id) send(x, {guard, total(steps, partial)});
  }
  for (Contribution& x : step.contributions) {
    x.loops.insert(x.loops.begin(), &steps);
    contributions.push_back(std::move(x));
  }
}

void Differentiator::Sweep::go_backwards(Scope& steps, const Terms& state, const Terms& adjoints,
                                         Sweep& step, Term guard) {
  const TableAdjoints tables = gather(step.contributions, [](const Contribution&) { return true; });
  Backwards each{{}, {}, std::move(step.contributions)};
  for (const Term x : state)
    each.adjoints.push_back(step.leaves.emplace(x, zero_like(x)).first->second);
  Terms sources;
  for (const auto& [x, partial] : step.leaves) {
    if (x->scope == steps.id) continue;
    sources.push_back(x);
    each.sums.push_back(partial);
  }
  for (const auto& [slots, adjoint] : tables) each.sums.push_back(adjoint);

  owner_.has_checkpoints_ = true;
  Backwards all = run_backwards(steps, adjoints, each);
  for (std::size_t i = 0; i < state.size(); ++i)
    send(initial_of(state[i]), guarded(guard, all.adjoints[i]));
  auto sum = all.sums.begin();
  for (const Term x : sources) send(x, guarded(guard, *sum++));
  for (const auto& [slots, adjoint] : tables)
    contributions.push_back(spread(slots.first, *sum++, guard));
  for (Contribution& x : all.contributions) {
    x.value = select(guard, x.value, 0);
    contributions.push_back(std::move(x));
  }
}

}  // namespace rcudaenv::compiler
