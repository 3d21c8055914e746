#include "compiler/interpret/interpret.h"

#include "compiler/ir/scopes.h"
#include "support/host.h"

namespace rcudaenv::compiler {

Interpreter::Interpreter(const Ir& ir, const std::vector<Effect>& effects)
    : ir_(&ir), schedule_(std::make_shared<Schedule>(make_schedule(effects))) {
  std::map<int, int> functions;
  translate(schedule_->main, functions);
  if (effects.empty()) return;
  values_.reserve(ir.size());
  for (const Node& node : ir.nodes()) values_.push_back(node.number);
}

void Interpreter::run(const double* inputs, const double* seeds, double* out) {
  inputs_ = inputs;
  seeds_ = seeds;
  out_ = out;
  run_block(count_of(blocks_) - 1);
}

int Interpreter::translate(const Block& block, std::map<int, int>& functions) {
  std::vector<Instruction> code;
  for (const Step& step : block) {
    Instruction& made = code.emplace_back(Instruction{nullptr, 0, {}, &step, 0});
    if (step.kind == Step::Kind::loop) made.body = translate(step.body, functions);
    if (step.kind == Step::Kind::call) {
      const int id = step.results[0]->owner;
      if (functions.count(id) == 0)
        functions[id] = translate(schedule_->functions.at(id).body, functions);
      made.body = functions[id];
    }
    if (step.kind != Step::Kind::term) continue;
    const Term x = step.results[0];
    made.evaluate = operation_of(x->op).evaluate;
    made.result = x->id;
    for (std::size_t i = 0; made.evaluate != nullptr && i < x->args.size(); ++i)
      made.args[i] = x.arg(i)->id;
  }
  blocks_.push_back(std::move(code));
  return count_of(blocks_) - 1;
}

void Interpreter::run_block(int block) {
  steps_ += item(blocks_, block).size() + 1;
  if (polls_ && steps_ > std::size_t{1} << 20) {
    steps_ = 0;
    host::check_interrupt();
  }
  double* values = values_.data();
  for (const auto& [evaluate, result, args, step, body] : item(blocks_, block)) {
    if (evaluate == nullptr) {
      run_step(*step, body);
    } else {
      const std::array<double, 3> numbers = {values[args[0]], values[args[1]], values[args[2]]};
      values[result] = evaluate(numbers.data());
    }
  }
}

void Interpreter::run_step(const Step& step, int body) {
  if (step.kind == Step::Kind::call) {
    run_call(step, body);
  } else if (step.kind == Step::Kind::loop) {
    run_loop(step, body);
  } else if (step.kind == Step::Kind::effect) {
    out_[static_cast<i64>(value(step.effect.slot))] += value(step.effect.value);
  } else {
    value(step.results[0]) = read(step.results[0]);
  }
}

double Interpreter::read(Term x) {
  if (x.is(Op::input)) return inputs_[x->position];
  if (x.is(Op::seed)) return seeds_[x->position];
  if (x.is(Op::pick)) return value(item(x->args, static_cast<int>(value(x.arg(0))) + 1));
  const Table& table = ir_->table(x->owner);
  const auto at = static_cast<int>(value(x.arg(0)));
  return table.constants.empty() ? inputs_[table.first + at] : item(table.constants, at);
}

void Interpreter::run_call(const Step& step, int body) {
  const Term first = step.results[0];
  const Scope& function = scope_of(first);
  for (const Term argument : function.variables)
    value(argument) = value(item(first->args, argument->position));
  run_block(body);
  for (const Term result : step.results) value(result) = value(inner_term(result));
}

void Interpreter::run_loop(const Step& step, int body) {
  const Scope& loop = *step.loop;
  for (const Term variable : step.variables)
    value(variable) = value(item(loop.initial, variable->position));
  for (const Term result : step.results) value(result) = 0;

  const auto goes_on = [&] { return !loop.goes_on.exists() || value(loop.goes_on) != 0; };
  std::vector<double> next(step.variables.size());
  for (value(loop.counter) = 0; value(loop.counter) < value(loop.count) && goes_on();
       ++value(loop.counter)) {
    run_block(body);
    for (const Term result : step.results) {
      if (result.is(Op::total)) value(result) += value(inner_term(result));
    }
    for (std::size_t i = 0; i < next.size(); ++i)
      next[i] = value(item(loop.next, step.variables[i]->position));
    for (std::size_t i = 0; i < next.size(); ++i) value(step.variables[i]) = next[i];
  }
  if (loop.is_unbounded && goes_on()) throw EndlessLoop();
  for (const Term result : step.results) {
    if (result.is(Op::last)) value(result) = value(inner_term(result));
  }
}

Term fold_fully(Term x) {
  if (x.is_constant() || x->rate != Rate::constant || x->scope != 0) return x;
  double result = -0.0;
  Interpreter(*x->ir, to_outputs({x})).run(nullptr, nullptr, &result);
  return x->ir->number(result);
}

}  // namespace rcudaenv::compiler
