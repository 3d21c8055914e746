// Finds the partials of a loop's results by carrying tangents beside its variables.
#include "compiler/autodiff/differentiator.h"
#include "compiler/ir/arrays.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {

// Tangents need no memory and no second pass, but there is one for each pair of a variable and a
// source. A loop that has some keeps to them, since its second derivatives share them.
bool Differentiator::prefers_tangents(Term result) {
  constexpr std::size_t most_tangents = 96;
  const Scope& loop = scope_of(result);
  if (is_array(result) || any_of(active_args(result), is_array) || looks_up_inputs(result))
    return false;
  const Terms variables = active_variables(loop, {inner_term(result)});
  if (any_of(variables, is_array)) return false;
  if (variables.empty() || !tangents_[loop.id].carried.empty()) return true;
  const Terms sources = slice_of(loop, variables).free;
  const auto count =
      std::count_if(sources.begin(), sources.end(), [](Term x) { return x->active; });
  return variables.size() * static_cast<std::size_t>(count) <= most_tangents;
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
