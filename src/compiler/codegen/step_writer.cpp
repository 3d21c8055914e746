#include "compiler/codegen/step_writer.h"

#include <array>

#include "compiler/analysis/kernel_size.h"
#include "compiler/ir/arrays.h"
#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {
namespace {

bool uses_buffers(const Step& step) {
  return step.kind == Step::Kind::move || !step.buffers.empty() || any_of(step.body, uses_buffers);
}

}  // namespace

using std::string;
using std::to_string;

StepWriter::StepWriter(const Ir& ir, Schedule schedule)
    : ir_(ir), schedule_(std::move(schedule)), in_memory_(check_kernel_size(ir, schedule_)) {}

string StepWriter::declaration(Term x) {
  const bool is_kept = x->type != Type::single && in_memory_.count(x) > 0;
  return (is_kept ? "RCUDAENV_IN_MEMORY " : "") + type_name(x) + " " + name(x);
}

string StepWriter::type_name(Term x) {
  constexpr std::array names = {"Mask", "int", "Real", "Single"};
  const bool is_long = x->type == Type::index && std::max(-x->low, x->high) >= 0x1p31;
  return is_long ? "Long" : item(names, static_cast<int>(x->type));
}

string StepWriter::broadcast(Term x, const string& number) {
  return x->type == Type::single ? "narrow(real(" + number + "))" : "real(" + number + ")";
}

string StepWriter::name(Term x) {
  if (x.is_constant()) {
    if (x->type == Type::index) return to_string(static_cast<i64>(x->number));
    if (x->type == Type::mask) return x.equals(1) ? "mask(true)" : "mask(false)";
    return broadcast(x, literal(x->number));
  }
  const char* prefix = x->type == Type::index ? "i" : (x->type == Type::mask ? "m" : "x");
  return prefix + to_string(numbers_.emplace(x, numbers_.size() + 1).first->second);
}

string StepWriter::names(const Terms& terms) {
  return joined(terms, [&](Term x) { return name(x); });
}

void StepWriter::define(Term x, const string& value, const string& comment) {
  code_.line("const " + declaration(x) + " = " + value + ";", comment);
}

string StepWriter::signature(int id) {
  const Function& function = schedule_.functions.at(id);
  int arrays = 0;
  string parameters = joined(function.arguments, [&](Term x) {
    return is_array(x) ? "const Real* " + buffer_name(arrays++) : type_name(x) + " " + name(x);
  });
  const bool gives_array = is_array(function.results[0]);
  if (gives_array) parameters += (parameters.empty() ? "Real* " : ", Real* ") + buffer_name(arrays);
  return "RCUDAENV_OUTLINE " +
         (gives_array ? "void " : "Results<" + to_string(function.results.size()) + "> ") +
         schedule_.function_name(id) + "(" + parameters + ")";
}

void StepWriter::declare(const Buffers& buffers) {
  for (int i = buffers.borrowed; i < count_of(buffers.lengths); ++i)
    code_.line("Real " + buffer_name(i) + "[" + to_string(item(buffers.lengths, i)) + "];");
}

string StepWriter::take_functions(std::size_t depth) {
  for (const auto& [id, function] : schedule_.functions) code_.line(signature(id) + ";");
  is_in_function_ = true;
  for (const auto& [id, function] : schedule_.functions) {
    code_.line("");
    code_.open(signature(id));
    declare(function.buffers);
    write(function.body);
    if (!is_array(function.results[0])) code_.line("return {{" + names(function.results) + "}};");
    code_.close();
  }
  is_in_function_ = false;
  return std::exchange(code_, CodeWriter(depth)).text();
}

void StepWriter::write(const Block& block) {
  for (const Step& step : block) {
    switch (step.kind) {
      case Step::Kind::term:
        if (const Term x = step.results[0]; x.is(Op::element)) {
          define(x, "element(" + buffer_name(step.buffers[0]) + ", " + name(x.arg(1)) + ")");
        } else {
          write_term(x);
        }
        break;
      case Step::Kind::invariant:
        write_invariant(step.results[0]);
        break;
      case Step::Kind::call:
        write_call(step);
        break;
      case Step::Kind::branch:
        write_branch(step);
        break;
      case Step::Kind::move:
        write_move(step.move);
        break;
      case Step::Kind::loop:
        write_loop(step);
        break;
      case Step::Kind::effect:
        write_effect(step.effect);
        break;
    }
  }
}

void StepWriter::write_operation(Term x) {
  const string& code = operation_of(x->op).code;
  if (x.is(Op::pick)) return write_pick(x);
  const bool is_infix = !code.empty() && code[0] == ' ';
  define(x, is_infix ? name(x.arg(0)) + code + name(x.arg(1)) : code + "(" + names(x->args) + ")");
}

bool picks_constants(Term pick) {
  return all_of(choices_of(pick), [](Term x) { return x.is_constant() && is_finite(x->number); });
}

void StepWriter::write_pick(Term x) {
  const Terms choices = choices_of(x);
  const string place = name(x.arg(0));
  if (picks_constants(x)) {
    const string table = "constants" + to_string(++constant_tables_);
    tables_.line("RCUDAENV_TABLE double " + table + "[] = {" +
                 joined(choices, [](Term y) { return literal(y->number); }) + "};");
    return define(x, "lookup(" + table + ", " + place + ")");
  }
  code_.line("Real " + name(x) + " = " + name(choices[0]) + ";");
  for (std::size_t i = 1; i < choices.size(); ++i) {
    code_.line(name(x) + " = " + place + " == " + to_string(i) + " ? " + name(choices[i]) + " : " +
               name(x) + ";");
  }
}

void StepWriter::write_call(const Step& step) {
  const Terms& results = step.results;
  const int id = results[0]->owner;
  const string all = name(results[0]) + "_all";
  const string call =
      schedule_.function_name(id) + "(" +
      call_operands(step.arguments, results, step.buffers, [&](Term x) { return name(x); }) + ");";
  if (is_array(results[0])) return code_.line(call);
  code_.line("const auto " + all + " = " + call);
  const Terms& returned = schedule_.functions.at(id).results;
  for (const Term x : results)
    define(x, all + ".at[" + to_string(index_of(returned, inner_term(x))) + "]");
}

// If the branch is skipped its results are zero, except that an index must stay in its range.
void StepWriter::write_branch(const Step& step) {
  if (!may_skip(step.body)) return write(step.body);
  const auto outside = [&, suffix = "_if" + to_string(++branches_)](Term x) {
    return name(x) + suffix;
  };
  for (const Term x : step.results) {
    const string least = x->type == Type::index ? to_string(static_cast<i64>(x->low)) : "";
    code_.line(type_name(x) + " " + outside(x) + "{" + least + "};");
  }
  const string mask = step.is_else ? "negation(" + name(step.guard) + ")" : name(step.guard);
  code_.open("if (any_lane(" + (running_.empty() ? mask : mask + " & " + running_) + "))");
  write(step.body);
  for (const Term x : step.results) code_.line(outside(x) + " = " + name(x) + ";");
  code_.close();
  for (const Term x : step.results) define(x, outside(x));
}

void StepWriter::write_move(const Move& move) {
  constexpr std::array functions = {"copy_array(", "add_array(", "set_element(", "add_element("};
  string line = item(functions, static_cast<int>(move.kind)) + buffer_name(move.to) + ", ";
  if (move.place.exists()) {
    line += names({move.place, move.value});
  } else {
    line += (move.from == Move::zeros ? "Zeros()" : buffer_name(move.from)) + ", " +
            to_string(move.length);
  }
  if (move.mask.exists()) line += ", " + name(move.mask);
  if (!running_.empty()) line += (move.mask.exists() ? " & " : ", ") + running_;
  code_.line(line + ");");
}

void StepWriter::start_loop(const Step& step, const string& head) {
  for (const Term x : step.results) code_.line(type_name(x) + " " + name(x) + "{};");
  code_.open(head);
  for (const Term x : step.variables) {
    code_.line(declaration(x) + " = " + name(initial_of(x)) + ";");
  }
}

// NVRTC would unroll whole nests of loops, in the hope of keeping their arrays in registers.
void StepWriter::limit_unrolling(const Step& step) {
  constexpr double short_step = 40;
  if (!uses_buffers(step)) return;
  const auto is_loop = [](const Step& x) { return x.kind == Step::Kind::loop; };
  const bool is_short = !any_of(step.body, is_loop) && cost_of(step.body, schedule_) <= short_step;
  code_.line(is_short ? "RCUDAENV_UNROLL_BY_4" : "RCUDAENV_NO_UNROLL");
}

void StepWriter::end_step(const Step& step, const string& runs) {
  const auto if_running = [&](const string& yes, const string& no) {
    return runs.empty() ? yes : "select(" + runs + ", " + yes + ", " + no + ")";
  };
  for (const Term x : step.results) {
    if (x.is(Op::total))
      code_.line(name(x) + " += " + if_running(name(inner_term(x)), "real(0)") + ";");
  }
  for (const Term x : step.variables) {
    code_.line("const auto " + name(x) + "_next = " + if_running(name(next_of(x)), name(x)) + ";");
  }
  for (const Term x : step.variables) code_.line(name(x) + " = " + name(x) + "_next;");
  code_.close();
}

void StepWriter::end_loop(const Step& step) {
  for (const Term x : step.results) {
    if (x.is(Op::last)) code_.line(name(x) + " = " + name(inner_term(x)) + ";");
  }
  code_.close();
}

}  // namespace rcudaenv::compiler
