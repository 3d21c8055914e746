#include "compiler/ir/unit.h"

#include <algorithm>
#include <utility>

#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {

double steps_of(const Loops& loops) {
  double steps = 1;
  for (const Scope* loop : loops) steps *= loop->count->number;
  return steps;
}

int Factors::include(Term term) {
  const auto position = std::find(terms.begin(), terms.end(), term) - terms.begin();
  if (position == count_of(terms)) terms.push_back(term);
  return static_cast<int>(position);
}

Term Factors::step(Ir& ir) const {
  Term step = ir.number(0);
  for (const Scope* loop : loops) step = accumulate(step * loop->count, to_real(loop->counter));
  return step;
}

std::vector<Effect> to_outputs(const Terms& values) {
  std::vector<Effect> effects;
  for (const Term x : values)
    effects.push_back({Sink::output, {}, x->ir->index(count_of(effects)), x});
  return effects;
}

std::optional<std::string> Unit::input_name(int input) const {
  for (const auto& [name, first, length] : names) {
    if (input < first || input >= first + length) continue;
    return length == 1 ? name : name + "[" + std::to_string(input - first + 1) + "]";
  }
  return std::nullopt;
}

std::tuple<Term, Term, Term> Unit::take_failure() {
  return {std::exchange(failed, {}), std::exchange(failure_site, {}),
          std::exchange(failure_detail, {})};
}

}  // namespace rcudaenv::compiler
