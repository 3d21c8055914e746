#include "compiler/interpret/interpret.h"

#include "compiler/ir/arrays.h"
#include "compiler/ir/scopes.h"
#include "support/host.h"

namespace rcudaenv::compiler {

Interpreter::Interpreter(const Ir& ir, const std::vector<Effect>& effects)
    : ir_(&ir), schedule_(std::make_shared<Schedule>(make_schedule(effects))) {
  for (const auto& [id, function] : schedule_->functions) {
    const int buffers = add_buffers(function.buffers);
    functions_[id] = {translate(function.body, buffers), buffers};
  }
  translate(schedule_->main, add_buffers(schedule_->buffers));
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

int Interpreter::add_buffers(const Buffers& buffers) {
  const int first = count_of(buffers_);
  for (const int length : buffers.lengths) buffers_.emplace_back(length);
  return first;
}

int Interpreter::translate(const Block& block, int buffers) {
  std::vector<Instruction> code;
  for (const Step& step : block) {
    Instruction& made = code.emplace_back(Instruction{nullptr, 0, {}, &step, 0, buffers});
    if (step.kind == Step::Kind::loop || step.kind == Step::Kind::branch)
      made.body = translate(step.body, buffers);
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
  for (const Instruction& x : item(blocks_, block)) {
    if (x.evaluate == nullptr) {
      run_step(x);
    } else {
      const std::array numbers = {values[x.args[0]], values[x.args[1]], values[x.args[2]]};
      values[x.result] = x.evaluate(numbers.data());
    }
  }
}

void Interpreter::run_step(const Instruction& instruction) {
  const Step& step = *instruction.step;
  if (step.kind == Step::Kind::call) {
    run_call(instruction);
  } else if (step.kind == Step::Kind::loop) {
    run_loop(step, instruction.body);
  } else if (step.kind == Step::Kind::branch) {
    if ((value(step.guard) == 0) == step.is_else) return run_block(instruction.body);
    for (const Term x : step.results) value(x) = x->low;
  } else if (step.kind == Step::Kind::move) {
    run_move(step.move, instruction.buffers);
  } else if (step.kind == Step::Kind::effect) {
    out_[static_cast<i64>(value(step.effect.slot))] += value(step.effect.value);
  } else if (const Term x = step.results[0]; x.is(Op::element)) {
    value(x) = item(item(buffers_, instruction.buffers + step.buffers[0]),
                    static_cast<int>(value(x.arg(1))));
  } else {
    value(x) = read(x);
  }
}

void Interpreter::run_move(const Move& move, int buffers) {
  double* to = item(buffers_, buffers + move.to).data();
  if (move.place.exists()) {
    double& x = to[static_cast<int>(value(move.place))];
    x = move.kind == Move::Kind::store ? value(move.value) : x + value(move.value);
    return;
  }
  if (move.mask.exists() && value(move.mask) == 0) return;
  steps_ += static_cast<std::size_t>(move.length);
  if (move.from == Move::zeros) return static_cast<void>(std::fill_n(to, move.length, 0));
  const double* from = item(buffers_, buffers + move.from).data();
  for (int i = 0; i < move.length; ++i)
    to[i] = move.kind == Move::Kind::copy ? from[i] : to[i] + from[i];
}

double Interpreter::read(Term x) {
  if (x.is(Op::input)) return inputs_[x->position];
  if (x.is(Op::seed)) return seeds_[x->position];
  if (x.is(Op::pair_weight))
    return pairs.at(static_cast<int>(value(x.arg(0))), static_cast<int>(value(x.arg(1))));
  if (x.is(Op::pick)) return value(item(x->args, static_cast<int>(value(x.arg(0))) + 1));
  const Table& table = ir_->table(x->owner);
  const auto at = static_cast<int>(value(x.arg(0)));
  return table.constants.empty() ? inputs_[table.first + at] : item(table.constants, at);
}

// Arrays are copied in and out.
void Interpreter::run_call(const Instruction& instruction) {
  const Step& step = *instruction.step;
  const int id = step.results[0]->owner;
  if (ir_->scope(id).is_routine()) return run_routine(instruction);
  const Terms& arguments = schedule_->functions.at(id).arguments;
  const auto [body, buffers] = functions_.at(id);
  const auto theirs = [&, first = buffers ](int i) -> auto& { return item(buffers_, first + i); };
  const auto ours = [&](int i) {
    return item(buffers_, instruction.buffers + item(step.buffers, i)).begin();
  };
  int arrays = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    value(arguments[i]) = value(step.arguments[i]);
    if (!is_array(arguments[i])) continue;
    std::copy_n(ours(arrays), arguments[i]->length, theirs(arrays).begin());
    ++arrays;
  }
  run_block(body);
  for (const Term result : step.results) value(result) = value(inner_term(result));
  if (is_array(step.results[0]))
    std::copy(theirs(arrays).begin(), theirs(arrays).end(), ours(arrays));
}

// The routine's operands are constants, or arguments of its function.
void Interpreter::run_routine(const Instruction& instruction) {
  const Step& step = *instruction.step;
  const Term result = step.results[0];
  const Terms& variables = schedule_->functions.at(result->owner).arguments;
  int arrays = 0;
  const auto place_of = [&](Term x) {
    return is_array(x) ? item(buffers_, instruction.buffers + item(step.buffers, arrays++)).data()
                       : &value(x);
  };
  const std::vector<double*> places = transformed(step.arguments, place_of);
  const Term routine = inner_term(result);
  const std::vector<Numbers> arguments = transformed(routine->args, [&](Term x) {
    return Numbers{x.is_constant() ? &x->number : item(places, index_of(variables, x)),
                   std::max(x->length, 1)};
  });
  steps_ += static_cast<std::size_t>(arguments[0].length);
  item(ir_->routines, routine->owner)(arguments, place_of(result));
}

void Interpreter::run_loop(const Step& step, int body) {
  const Scope& loop = *step.loop;
  for (const Term variable : step.variables)
    value(variable) = value(item(loop.initial, variable->position));
  for (const Term result : step.results) value(result) = 0;

  const auto goes_on = [&] { return !loop.goes_on.exists() || value(loop.goes_on) != 0; };
  std::vector<double> next(step.variables.size());
  for (int taken = 0; taken < value(loop.count) && goes_on(); ++taken) {
    value(loop.counter) = loop.is_reversed ? value(loop.count) - 1 - taken : taken;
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
  if (x.is_constant() || !is_known(x)) return x;
  double result = -0.0;
  Interpreter(*x->ir, to_outputs({x})).run(nullptr, nullptr, &result);
  return x->ir->number(result);
}

Terms fold_elements(Term array) {
  std::vector<double> results(static_cast<std::size_t>(array->length), -0.0);
  Interpreter(*array->ir, to_outputs(unpack(array))).run(nullptr, nullptr, results.data());
  return transformed(results, [&](double x) { return array->ir->number(x); });
}

}  // namespace rcudaenv::compiler
