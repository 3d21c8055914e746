#include "compiler/ir/unit.h"

#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {

double steps_of(const Loops& loops) {
  double steps = 1;
  for (const Scope* loop : loops) steps *= loop->count->number;
  return steps;
}

Term step_of(Ir& ir, const Loops& loops) {
  Term step = ir.number(0);
  for (const Scope* loop : loops) step = accumulate(step * loop->count, to_real(loop->counter));
  return step;
}

bool have_fixed_steps(const Loops& loops) {
  return all_of(loops, [](const Scope* loop) { return loop->has_fixed_steps(); });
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

}  // namespace rcudaenv::compiler
