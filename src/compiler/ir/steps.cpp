#include "compiler/ir/steps.h"

#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {
namespace {

// Statements and loops are written with the index itself, where they are given one as a real.
void add_with_indices(const Terms& terms, Terms& reads) {
  append(reads, terms);
  for (const Term x : terms) {
    if (x.is(Op::to_real)) reads.push_back(x.arg(0));
  }
}

void add_reads(const Step& step, Terms& reads) {
  if (step.kind == Step::Kind::term) {
    const Term x = step.results[0];
    has_effect(x->op) ? add_with_indices(x->args, reads) : append(reads, x->args);
  }
  append(reads, step.arguments);
  for (const Term x : {step.guard, step.effect.slot, step.effect.value, step.move.mask,
                       step.move.place, step.move.value}) {
    if (x.exists()) reads.push_back(x);
  }
  for (const Step& inner : step.body) add_reads(inner, reads);
  if (step.kind != Step::Kind::loop) return;
  add_with_indices(controls_of(*step.loop), reads);
  append(reads, transformed(step.variables, initial_of));
  append(reads, ends_of(step));
}

double cost_of(const Effect& effect) {
  if (effect.sink == Sink::outer) return static_cast<double>(effect.across) * effect.down;
  if (effect.sink == Sink::output || effect.sink == Sink::factor) return 1;
  if (effect.sink == Sink::stage) return 4;
  return effect.sink == Sink::scatter ? 200 : 12;
}

double typical_steps(const Scope& loop) {
  constexpr double few = 16;
  if (loop.has_fixed_steps()) return loop.count->number;
  return loop.has_uniform_steps() ? (loop.counter->high + 1) / 2
                                  : std::min(few, loop.counter->high + 1);
}

}  // namespace

Terms reads_of(const Step& step) {
  Terms reads;
  add_reads(step, reads);
  return reads;
}

Terms ends_of(const Step& loop) {
  Terms ends = transformed(loop.variables, next_of);
  for (const Term x : loop.results) {
    if (x.is(Op::total)) ends.push_back(inner_term(x));
  }
  return ends;
}

bool is_pure(const Step& step) {
  if (step.kind == Step::Kind::term) return !has_effect(step.results[0]->op);
  return step.kind != Step::Kind::effect && all_of(step.body, is_pure);
}

double cost_of(const Step& step, const Schedule& schedule) {
  switch (step.kind) {
    case Step::Kind::term:
      return operation_of(step.results[0]->op).cost;
    case Step::Kind::call:
      return cost_of(schedule.functions.at(step.results[0]->owner).body, schedule);
    case Step::Kind::loop:
      return typical_steps(*step.loop) * (2 + cost_of(step.body, schedule));
    case Step::Kind::branch:
      return cost_of(step.body, schedule);
    case Step::Kind::move:
      return 2 * std::max(step.move.length, 1);
    case Step::Kind::effect:
      return cost_of(step.effect);
    default:
      return 0;
  }
}

double cost_of(const Block& block, const Schedule& schedule) {
  double cost = 0;
  for (const Step& step : block) cost += cost_of(step, schedule);
  return cost;
}

}  // namespace rcudaenv::compiler
