#include "compiler/ir/schedule.h"

#include <set>

#include "compiler/ir/arrays.h"
#include "compiler/ir/branches.h"
#include "compiler/ir/buffers.h"
#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {
namespace {

using EffectList = std::vector<Effect>;

class Scheduler {
 public:
  explicit Scheduler(bool takes_invariants) : takes_invariants_(takes_invariants) {}

  Schedule run(const EffectList& effects) {
    Terms roots;
    for (const Effect& effect : effects) {
      append(roots, {effect.slot, effect.value});
      for (const Scope* loop : effect.loops) append(roots, controls_of(*loop));
    }
    find_siblings(roots);
    place_effects(effects.begin(), effects.end(), 0, schedule_.main);
    return finish();
  }

  Schedule run(const Statements& statements) {
    Terms roots;
    add_roots(statements, roots);
    const Terms used = find_siblings(roots);
    used_.insert(used.begin(), used.end());
    for (const Term x : used) unplaced_[x->scope].insert(x);
    place_statements(statements, 0, schedule_.main);
    return finish();
  }

 private:
  Schedule finish() {
    for (auto& [id, function] : schedule_.functions) {
      visible_.clear();
      if (!function.results[0].is(Op::routine)) place(function.results, function.body);
    }
    find_branches(schedule_);
    assign_buffers(schedule_);
    return std::move(schedule_);
  }

  static std::pair<int, Terms> family_of(Term result) {
    return {result->owner, result.is(Op::call) ? result->args : Terms()};
  }

  static void add_roots(const Statements& statements, Terms& roots) {
    for (const Statement& statement : statements) {
      if (!statement.term.is(Op::load)) roots.push_back(statement.term);
      if (statement.loop != nullptr) append(roots, controls_of(*statement.loop));
      add_roots(statement.body, roots);
    }
  }

  // The results of one loop, or one call, are computed together. Returns all that the roots need.
  Terms find_siblings(const Terms& roots) {
    Terms used = post_order(roots, [&](Term x) {
      if (is_from_host(x)) return Terms();
      Terms children = x->args;
      if (x.is(Op::variable) && scope_of(x).is_loop()) children = {initial_of(x), next_of(x)};
      if (!is_loop_result(x) && !x.is(Op::call)) return children;

      siblings_[family_of(x)].push_back(x);
      children.push_back(inner_term(x));
      if (scope_of(x).goes_on.exists()) children.push_back(scope_of(x).goes_on);
      if (x.is(Op::call)) find_or_add(schedule_.functions[x->owner].results, inner_term(x));
      return children;
    });
    for (auto& [id, function] : schedule_.functions) {
      function.arguments = slice_of(roots[0]->ir->scope(id), function.results).variables;
      std::sort(function.arguments.begin(), function.arguments.end());
    }
    return used;
  }

  Terms arguments_of(Term call) const {
    return transformed(schedule_.functions.at(call->owner).arguments,
                       [&](Term x) { return item(call->args, x->position); });
  }

  bool is_from_host(Term x) const {
    return takes_invariants_ && is_invariant(x) && !x.is_constant() && !is_array(x);
  }

  bool is_available(Term x) const {
    return x.is_constant() || x.is(Op::variable) || x.is(Op::counter) || visible_.count(x) > 0;
  }

  Terms needs(Term x) {
    if (is_available(x) || is_from_host(x)) return {};
    const auto is_in_table = [&](Term y) { return y.is_constant() || is_from_host(y); };
    if (x.is(Op::pick) && all_of(choices_of(x), is_in_table)) return {x.arg(0)};
    if (!is_loop_result(x)) return x.is(Op::call) ? arguments_of(x) : x->args;
    Terms all;
    if (!expanded_.insert(x->owner).second) return x->args;
    for (const Term sibling : siblings_[family_of(x)]) append(all, sibling->args);
    return all;
  }

  void place(const Terms& roots, Block& block) {
    expanded_.clear();
    for (const Term x : post_order(roots, [&](Term y) { return needs(y); })) {
      if (is_available(x)) continue;
      Step step{Step::Kind::term, {x}};
      if (is_from_host(x)) {
        step.kind = Step::Kind::invariant;
      } else if (x.is(Op::call)) {
        step = {Step::Kind::call, siblings_[family_of(x)]};
        step.arguments = arguments_of(x);
      } else if (is_loop_result(x)) {
        step = loop_for(siblings_[family_of(x)]);
      }
      add(std::move(step), block);
    }
  }

  void add(Step step, Block& block) {
    for (const Term made : step.results) {
      if (visible_.insert(made).second) shown_.push_back(made);
    }
    ++schedule_.size;
    block.push_back(std::move(step));
  }

  Step loop_for(const Terms& results) {
    const Scope& loop = scope_of(results[0]);
    Terms inner;
    for (const Term result : results) inner.push_back(inner_term(result));

    Step step{Step::Kind::loop, results, &loop, slice_of(loop, inner).variables};
    const std::size_t mark = shown_.size();
    place(inner, step.body);
    end_loop(step, mark);
    return step;
  }

  // Places the next values, and hides what the loop's body has computed, since later code can't see
  // that. `mark` is the length that `shown_` had at the start of the body.
  void end_loop(Step& step, std::size_t mark) {
    for (const Term variable : step.variables) place({next_of(variable)}, step.body);
    for (; shown_.size() > mark; shown_.pop_back()) visible_.erase(shown_.back());
  }

  Terms results_of(const Scope& loop) { return siblings_[{loop.id, {}}]; }

  // What a loop among the statements needs, from its own steps and from outside.
  Slice slice_of_statement(const Statement& outer) {
    Terms used;
    for (const Term result : results_of(*outer.loop)) used.push_back(inner_term(result));
    for (const Statement& statement : outer.body) {
      if (used_.count(statement.term) > 0) used.push_back(statement.term);
      if (statement.loop != nullptr) append(used, slice_of_statement(statement).free);
    }
    return slice_of(*outer.loop, used);
  }

  // Arithmetic keeps its place among the statements, so that loaded values have short lives.
  void place_up_to(Term last, int scope, Block& block) {
    std::set<Term>& waiting = unplaced_[scope];
    const auto end = waiting.upper_bound(last);
    place({waiting.begin(), end}, block);
    waiting.erase(waiting.begin(), end);
  }

  void place_statements(const Statements& statements, int scope, Block& block) {
    for (const Statement& statement : statements) {
      if (statement.loop == nullptr) {
        place_up_to(statement.term, scope, block);
        continue;
      }
      place({statement.term}, block);
      const Slice slice = slice_of_statement(statement);
      place(slice.free, block);

      Step step{Step::Kind::loop, results_of(*statement.loop), statement.loop, slice.variables};
      step.guard = statement.term;
      const std::size_t mark = shown_.size();
      place_statements(statement.body, statement.loop->id, step.body);
      place(transformed(step.results, inner_term), step.body);
      end_loop(step, mark);
      if (!step.body.empty() || !step.results.empty()) add(std::move(step), block);
    }
  }

  // Neighbouring effects share the loops that they have in common. `depth` of those are open.
  void place_effects(EffectList::const_iterator first, EffectList::const_iterator end,
                     std::size_t depth, Block& block) {
    while (first != end) {
      if (first->loops.size() == depth) {
        place({first->slot, first->value}, block);
        Step step{Step::Kind::effect};
        step.effect = *first++;
        add(std::move(step), block);
        continue;
      }
      const Scope& loop = *first->loops[depth];
      const auto last = std::find_if(first, end, [&](const Effect& effect) {
        return effect.loops.size() == depth || effect.loops[depth] != &loop;
      });
      Terms used;
      std::for_each(first, last, [&](const Effect& effect) { add_needs(effect, depth, used); });
      const Slice slice = slice_of(loop, used);
      place(slice.free, block);

      Step step{Step::Kind::loop, {}, &loop, slice.variables, {}, true};
      const std::size_t mark = shown_.size();
      place_effects(first, last, depth + 1, step.body);
      end_loop(step, mark);
      add(std::move(step), block);
      first = last;
    }
  }

  // What an effect needs from outside the loops below `depth`.
  static void add_needs(const Effect& effect, std::size_t depth, Terms& used) {
    Terms terms = {effect.slot, effect.value};
    for (std::size_t i = effect.loops.size() - 1; i > depth; --i) {
      terms = slice_of(*effect.loops[i], terms).free;
    }
    append(used, terms);
  }

  bool takes_invariants_;
  Schedule schedule_;
  std::map<std::pair<int, Terms>, Terms> siblings_;
  std::set<int> expanded_;  // the loops whose needs place() has listed
  TermSet visible_;
  Terms shown_;
  TermSet used_;                            // by a kernel's statements
  std::map<int, std::set<Term>> unplaced_;  // of those, by scope
};

}  // namespace

Schedule make_schedule(const Unit& unit) {
  return unit.has_rows() ? Scheduler(true).run(unit.effects)
                         : Scheduler(false).run(unit.body.statements);
}

Schedule make_schedule(const EffectList& effects) { return Scheduler(false).run(effects); }

}  // namespace rcudaenv::compiler
