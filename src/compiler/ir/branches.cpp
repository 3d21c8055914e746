#include "compiler/ir/branches.h"

#include <cmath>
#include <numeric>
#include <optional>

#include "compiler/ir/arrays.h"
#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {
namespace {

// Less work than this takes about as long as a mispredicted branch.
constexpr double worth_a_branch = 200;

// A mask, and whether it holds.
using Condition = std::pair<Term, bool>;

// Conditions that all hold wherever a value is needed. Leaving one out is always safe.
using Demand = std::vector<Condition>;

// An invariant mask comes whole from the host, so the kernel doesn't have its parts.
void add_condition(Demand& demand, Term mask, bool holds, int depth = 0) {
  constexpr int most = 8;
  const bool splits = depth < most && !is_invariant(mask);
  if (splits && mask.is(Op::negation)) return add_condition(demand, mask.arg(0), !holds, depth);
  if (splits && mask.is(holds ? Op::both : Op::either)) {
    for (const Term part : mask->args) add_condition(demand, part, holds, depth + 1);
    return;
  }
  // The other side of an inner branch is known as !(outer & inner).
  for (std::size_t i = 0; i < 2 && !holds && splits && mask.is(Op::both); ++i) {
    Demand given = demand;
    add_condition(given, mask.arg(i), true, depth + 1);
    if (given == demand) return add_condition(demand, mask.arg(1 - i), false, depth + 1);
  }
  if (mask.is_constant()) return;
  find_or_add(demand, Condition(mask, holds));
  if (count_of(demand) > most) demand.erase(demand.begin());
}

// A select of NaN is a check, which nearly always passes.
bool is_check(Term x) {
  return any_of(choices_of(x), [](Term y) { return y.is_constant() && std::isnan(y->number); });
}

// Where the term `x`, which is needed under `demand`, needs its operand `i`.
Demand demand_on_operand(Term x, std::size_t i, Demand demand) {
  const bool has_mask = x.is(Op::select) ? !is_check(x) : x.is(Op::both) || has_effect(x->op);
  if (has_mask && i > 0) add_condition(demand, x.arg(0), !x.is(Op::select) || i == 1);
  return demand;
}

// Arranges one block.
class Brancher {
 public:
  // `ends` are needed after the block.
  Brancher(Block steps, const Terms& ends, const Schedule& schedule) : steps_(std::move(steps)) {
    for (const Step& step : steps_) {
      const bool may_be_long = step.loop != nullptr && !step.loop->has_fixed_steps();
      facts_.push_back({std::max(cost_of(step, schedule), may_be_long ? worth_a_branch : 0)});
      for (const Term x : step.results) makers_[x] = count_of(facts_) - 1;
    }
    for (const Term x : ends) note_use(x, count_of(steps_), {});
    for (int i = count_of(steps_) - 1; i >= 0; --i) note_reads(i);
  }

  Block run() {
    Positions all(steps_.size());
    std::iota(all.begin(), all.end(), 0);
    return arrange(all);
  }

 private:
  using Positions = std::vector<int>;  // of steps, in order

  struct Facts {
    double cost;
    std::optional<Demand> demand{};
    Positions operands{};
    bool is_placed = false;
  };

  // The steps of one call of arrange() that are waiting for a branch, and the block so far.
  struct Arrangement {
    std::map<Condition, Positions> waiting;
    std::map<int, Condition> conditions;  // of the waiting steps
    Block block;
  };

  void note_use(Term x, int user, const Demand& demand) {
    const auto maker = makers_.find(x);
    if (maker == makers_.end() || maker->second >= user) return;
    users_[x].push_back(user);
    if (user < count_of(facts_)) item(facts_, user).operands.push_back(maker->second);
    std::optional<Demand>& known = item(facts_, maker->second).demand;
    if (!known) known = demand;
    remove_where(*known, [&](Condition condition) { return !contains(demand, condition); });
  }

  void note_reads(int i) {
    const Step& step = item(steps_, i);
    std::optional<Demand>& known = item(facts_, i).demand;
    if (!known || !is_pure(step) || step.kind == Step::Kind::invariant) known = Demand();
    for (const auto& [mask, holds] : *known) users_[mask].push_back(i);
    const Terms reads = reads_of(step);
    const bool is_term = step.kind == Step::Kind::term;
    for (std::size_t k = 0; k < reads.size(); ++k)
      note_use(reads[k], i, is_term ? demand_on_operand(step.results[0], k, *known) : *known);
  }

  Demand& demand_of(int i) { return *item(facts_, i).demand; }

  // Each step waits under the condition that guards the most work, until another step reads it.
  Block arrange(const Positions& positions) {
    std::map<Condition, double> work;
    for (const int i : positions) {
      for (const Condition& x : demand_of(i)) work[x] += item(facts_, i).cost;
    }
    const auto guards_less = [&](Condition x, Condition y) { return work[x] < work[y]; };

    Arrangement made;
    for (const int i : positions) {
      const Demand& demand = demand_of(i);
      const auto best = std::max_element(demand.begin(), demand.end(), guards_less);
      const bool waits = best != demand.end() && work[*best] >= worth_a_branch;
      for (const int operand : item(facts_, i).operands) {
        const auto found = made.conditions.find(operand);
        if (found != made.conditions.end() && !(waits && found->second == *best))
          release(found->second, made);
      }
      if (waits) {
        made.waiting[*best].push_back(i);
        made.conditions[i] = *best;
      } else {
        item(facts_, i).is_placed = true;
        made.block.push_back(std::move(item(steps_, i)));
      }
    }
    while (!made.waiting.empty()) release(made.waiting.begin()->first, made);
    return std::move(made.block);
  }

  // Whether the mask has been computed, after releasing it if it was waiting.
  bool provide(Term mask, Arrangement& made) {
    const auto maker = makers_.find(mask);
    if (maker == makers_.end()) return true;
    const auto found = made.conditions.find(maker->second);
    if (found != made.conditions.end()) release(found->second, made);
    return item(facts_, maker->second).is_placed;
  }

  // The values of a run of steps that other steps read.
  Terms results_of(const Positions& run) {
    const auto is_outside = [&](int i) { return !std::binary_search(run.begin(), run.end(), i); };
    Terms results;
    for (const int i : run) {
      for (const Term x : item(steps_, i).results) {
        if (any_of(users_[x], is_outside)) results.push_back(x);
      }
    }
    return results;
  }

  // A skipped branch gives zeros. To do that for an array would take as long as some branches do.
  void release(Condition condition, Arrangement& made) {
    const Positions run = std::move(made.waiting.extract(condition).mapped());
    double cost = 0;
    for (const int i : run) {
      made.conditions.erase(i);
      remove_where(demand_of(i), [&](Condition x) { return x == condition; });
      cost += item(facts_, i).cost;
    }
    Step branch{Step::Kind::branch, results_of(run)};
    branch.guard = condition.first;
    branch.is_else = !condition.second;
    const bool is_branch =
        cost >= worth_a_branch && !any_of(branch.results, is_array) && provide(branch.guard, made);
    branch.body = arrange(run);
    if (is_branch) return made.block.push_back(std::move(branch));
    std::move(branch.body.begin(), branch.body.end(), std::back_inserter(made.block));
  }

  Block steps_;
  std::vector<Facts> facts_;
  TermMap<int> makers_;
  TermMap<Positions> users_;
};

void find_in(Block& block, const Terms& ends, const Schedule& schedule) {
  if (cost_of(block, schedule) < worth_a_branch) return;
  for (Step& step : block) {
    if (step.kind == Step::Kind::loop) find_in(step.body, ends_of(step), schedule);
  }
  block = Brancher(std::move(block), ends, schedule).run();
}

}  // namespace

void find_branches(Schedule& schedule) {
  find_in(schedule.main, {}, schedule);
  for (auto& [id, function] : schedule.functions)
    find_in(function.body, function.results, schedule);
}

}  // namespace rcudaenv::compiler
