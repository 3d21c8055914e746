#include "compiler/interpret.h"

#include <array>

#include "compiler/scopes.h"

namespace rcudaenv::compiler {
namespace {

std::vector<Effect> in_slots(Graph& graph, const Terms& terms) {
  std::vector<Effect> effects;
  for (const Term x : terms)
    effects.push_back({Sink::output, {}, graph.index(count_of(effects)), x});
  return effects;
}

}  // namespace

Interpreter::Interpreter(Graph& graph, const std::vector<Effect>& effects)
    : graph_(&graph), schedule_(make_schedule(effects, [](Term) { return false; })) {
  values_.reserve(graph.size());
  for (const Node& node : graph.nodes()) values_.push_back(node.number);
}

Interpreter::Interpreter(Graph& graph, const Terms& terms)
    : Interpreter(graph, in_slots(graph, terms)) {}

void Interpreter::run(const double* inputs, const double* seeds, double* out) {
  inputs_ = inputs;
  seeds_ = seeds;
  out_ = out;
  run(schedule_.main);
}

void Interpreter::run(const Block& block) {
  steps_ += block.size() + 1;
  if (polls_ && steps_ > std::size_t{1} << 20) {
    steps_ = 0;
    graph_->poll();
  }
  for (const Step& step : block) {
    if (step.kind == Step::Kind::call) {
      run_call(step);
    } else if (step.kind == Step::Kind::loop) {
      run_loop(step);
    } else if (step.kind == Step::Kind::effect) {
      out_[static_cast<i64>(value(step.effect.slot))] += value(step.effect.value);
    } else {
      value(step.terms[0]) = compute(step.terms[0]);
    }
  }
}

double Interpreter::compute(Term x) {
  if (x.is(Op::input)) return inputs_[x->position];
  if (x.is(Op::seed)) return seeds_[x->position];
  if (x.is(Op::pick)) return value(item(x->args, static_cast<int>(value(x.arg(0))) + 1));
  if (x.is(Op::lookup)) {
    const Table& table = graph_->table(x->owner);
    const auto at = static_cast<int>(value(x.arg(0)));
    return table.constants.empty() ? inputs_[table.first + at] : item(table.constants, at);
  }
  std::array<double, 3> args{};
  for (std::size_t i = 0; i < x->args.size(); ++i) args[i] = value(x.arg(i));
  return operation_of(x->op).evaluate(args.data());
}

void Interpreter::run_call(const Step& step) {
  const Term first = step.terms[0];
  const Scope& function = scope_of(first);
  for (const Term argument : function.variables)
    value(argument) = value(item(first->args, argument->position));
  run(schedule_.functions.at(function.id).body);
  for (const Term result : step.terms) value(result) = value(inner_term(result));
}

void Interpreter::run_loop(const Step& step) {
  const Scope& loop = *step.loop;
  for (const Term variable : step.variables)
    value(variable) = value(item(loop.initial, variable->position));
  for (const Term result : step.terms) value(result) = 0;

  const auto goes_on = [&] { return !loop.goes_on.exists() || value(loop.goes_on) != 0; };
  std::vector<double> next(step.variables.size());
  for (value(loop.counter) = 0; value(loop.counter) < value(loop.count) && goes_on();
       ++value(loop.counter)) {
    run(step.body);
    for (const Term result : step.terms) {
      if (result.is(Op::total)) value(result) += value(inner_term(result));
    }
    for (std::size_t i = 0; i < next.size(); ++i)
      next[i] = value(item(loop.next, step.variables[i]->position));
    for (std::size_t i = 0; i < next.size(); ++i) value(step.variables[i]) = next[i];
  }
  if (loop.is_unbounded && goes_on()) throw EndlessLoop();
  for (const Term result : step.terms) {
    if (result.is(Op::last)) value(result) = value(inner_term(result));
  }
}

Term fold_fully(Term x) {
  if (x.is_constant() || x->rate != Rate::constant || x->scope != 0) return x;
  double result = -0.0;
  Interpreter(*x->graph, Terms{x}).run(nullptr, nullptr, &result);
  return x->graph->number(result);
}

}  // namespace rcudaenv::compiler
