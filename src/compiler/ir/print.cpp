#include "compiler/ir/print.h"

#include <rcudaenv/core/bits.h>

#include <array>
#include <locale>
#include <sstream>

#include "compiler/ir/arrays.h"
#include "compiler/ir/schedule.h"
#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {
namespace {

using std::string;
using std::to_string;

// A line that sends a value somewhere: `target[slot] action value  # comment`.
struct Root {
  string target;
  bool has_slot;
  const char* action;
  Effect effect;
  string comment{};
};

using Roots = std::vector<Root>;

class Printer {
 public:
  explicit Printer(const Unit& unit) : unit_(unit) {}

  string run() {
    constexpr std::array titles = {"likelihood", "map", "kernel", "phase"};
    const string title = item(titles, static_cast<int>(unit_.kind));
    if (!unit_.has_rows()) {
      print_section(title, make_schedule(unit_));
      return text_;
    }
    Roots values;
    for (const Effect& effect : unit_.hoisted.values)
      values.push_back({input(unit_.parameters + count_of(values)), false, "=", effect});
    print_section("hoisted values", values);
    print_section("hoisted gradient", derivative_roots(unit_.hoisted.gradient));
    print_section("hoisted hessian", derivative_roots(unit_.hoisted.hessian));
    print_section("prepared columns", effect_roots(unit_.preparation));
    print_section("keys", effect_roots(unit_.key_effects));
    print_stages();
    print_section(title, row_roots());
    return text_;
  }

 private:
  string input(int position) const {
    if (position >= first_predictor) return "$predictor" + to_string(position - first_predictor);
    if (const auto name = unit_.input_name(position))
      return "$" + (name->empty() ? "input" + to_string(position) : *name);
    if (position < unit_.parameters)
      return "$direction" + to_string(position - unit_.parameters / 2);
    return "$hoisted" + to_string(position - unit_.parameters);
  }

  // What one of a likelihood's sums is.
  string sum(int slot) const {
    constexpr std::array first = {"value", "failure", "detail"};
    if (slot < derivatives_slot) return item(first, slot);
    if (slot - derivatives_slot < unit_.inputs())
      return "gradient[" + input(slot - derivatives_slot) + "]";
    const HessianEntry& entry = item(unit_.hessian, slot - unit_.hessian[0].slot);
    return "half_hessian[" + input(entry.row) + ", " + input(entry.column) + "]";
  }

  string axis(Axis x) const {
    if (x.kind == Axis::Kind::key) return "key" + to_string(x.which);
    return input(x.which + (x.kind == Axis::Kind::predictor ? first_predictor : 0));
  }

  void print_stages() {
    const Stages& stages = unit_.stages;
    if (!stages.exist()) return;
    numbers_.clear();
    open("stages");
    for (int k = 0; k < count_of(stages.predictors); ++k) {
      const auto& [design, coefficients] = item(stages.predictors, k);
      line(input(first_predictor + k) + " = design" + to_string(design) + " %*% (" +
           name(coefficients.front()) + " .. " + name(coefficients.back()) + ")");
    }
    for (const auto& [row, column, slot] : stages.sums) {
      const string target = column.kind == Axis::Kind::none
                                ? "gradient[" + axis(row)
                                : "half_hessian[" + axis(row) + ", " + axis(column);
      line(target + "] += tile[" + to_string(slot) + "]");
    }
    close();
  }

  Roots effect_roots(const std::vector<Effect>& effects) const {
    return transformed(effects, [&](const Effect& effect) { return root_for(effect); });
  }

  static Roots derivative_roots(const std::vector<Effect>& effects) {
    Roots roots;
    for (const Effect& effect : effects) roots.push_back({"out", true, "+=", effect});
    return roots;
  }

  Roots row_roots() const {
    Roots roots;
    const auto add = [&](const string& target, Term x, const Loops& loops = {}) {
      if (x.exists()) roots.push_back({target, false, "=", {Sink::output, loops, x, x}});
    };
    for (const Term x : unit_.results) add("result[" + to_string(roots.size()) + "]", x);
    add("objective", unit_.objective);
    if (unit_.failure.failed.exists() && !unit_.failure.failed.equals(0)) {
      add("failed", unit_.failure.failed);
      add("failure_site", unit_.failure.site);
      add("failure_detail", unit_.failure.detail);
    }
    for (const Contribution& x : unit_.contributions) {
      const bool varies = !x.slot.is_constant();
      const Effect effect{Sink::output, x.loops, x.slot, x.value};
      roots.push_back({varies ? "sum" : sum(x.first_slot), varies, "+=", effect});
    }
    for (int k = 0; k < count_of(unit_.products); ++k) {
      const auto& [across, down, wanted] = item(unit_.products, k);
      const string product = "product" + to_string(k);
      for (const Term x : across.terms) add(product + ".across[next]", x, across.loops);
      for (const Term x : down.terms) add(product + ".down[next]", x, down.loops);
    }
    append(roots, effect_roots(unit_.effects));
    return roots;
  }

  Root root_for(const Effect& effect) const {
    constexpr std::array sinks = {"output",  "accumulator", "factor", "accumulator",
                                  "scatter", "tile",        "tile"};
    const bool sets = effect.sink == Sink::factor || effect.sink == Sink::stage;
    Root root{item(sinks, static_cast<int>(effect.sink)), true, sets ? "=" : "+=", effect};
    if (effect.sink == Sink::output && !unit_.layout.outputs.empty())
      root.comment = sum(item(unit_.layout.outputs, static_cast<i64>(effect.slot->number)));
    return root;
  }

  void print_section(const string& title, const Roots& roots) {
    if (roots.empty()) return;
    std::vector<Effect> effects;
    for (const Root& root : roots) effects.push_back(root.effect);
    next_root_ = roots.data();  // a schedule keeps the effects in order
    print_section(title, make_schedule(effects));
  }

  void print_section(const string& title, const Schedule& schedule) {
    numbers_.clear();
    schedule_ = &schedule;

    open(title);
    print(schedule.main);
    for (const auto& [id, function] : schedule.functions) {
      open("function " + schedule.function_name(id) + "(" +
           operands(function.arguments, function.results, function.buffers.borrowed_ones()) + ")");
      print(function.body);
      if (!is_array(function.results[0])) line("return " + names(function.results));
      close();
    }
    close();
  }

  void line(const string& text) { text_.append(2 * depth_, ' ').append(text) += '\n'; }

  void open(const string& head) {
    line(head + " {");
    ++depth_;
  }

  void close() {
    --depth_;
    line("}");
  }

  string name(Term x) {
    if (x.is(Op::input)) return input(x->position);
    if (x.is_constant()) {
      if (x->type == Type::mask) return x.equals(0) ? "false" : "true";
      if (x->type == Type::index) return to_string(static_cast<i64>(x->number));
      return literal(x->number) + (x->type == Type::single ? "f" : "");
    }
    const std::size_t number = numbers_.emplace(x, numbers_.size() + 1).first->second;
    return "mixs"[static_cast<int>(x->type)] + to_string(number);
  }

  string names(const Terms& terms) {
    return joined(terms, [&](Term x) { return name(x); });
  }

  string operands(const Terms& arguments, const Terms& results, const std::vector<int>& buffers) {
    return call_operands(arguments, results, buffers, [&](Term x) { return name(x); });
  }

  // What the node's `owner` and `position` stand for, if anything.
  string subject(Term x) const {
    constexpr std::array places = {"thread", "block", "threads", "blocks"};
    const string owner = to_string(x->owner);
    if (x.is(Op::seed)) return input(unit_.parameters + x->position);
    if (x.is(Op::argument) || (x.is(Op::column) && !unit_.has_rows())) return "p" + owner;
    const auto or_number = [&](const string& name) { return name.empty() ? "#" + owner : name; };
    if (x.is(Op::column))
      return x->owner == weight_column ? "weight" : or_number(item(unit_.columns, x->owner).name);
    if (x.is(Op::place)) return item(places, x->owner) + string(".") + "xyz"[x->position];
    if (x.is(Op::barrier) || x.is(Op::check)) return "site " + owner;
    if (x.is(Op::print)) return "format " + owner;
    if (touches_array(x->op)) return or_number(item(unit_.body.arrays, x->owner).name);
    if (!x.is(Op::lookup)) return "";
    const Table& table = unit_.ir.table(x->owner);
    if (!table.constants.empty())
      return to_string(table.length) + " constants from " + literal(table.constants[0]);
    return input(table.first) + " .. " + input(table.first + table.length - 1);
  }

  void print_term(Term x) {
    if (x.is(Op::input)) return;
    const bool has_value =
        !x.is(Op::store) && !x.is(Op::barrier) && !x.is(Op::check) && !x.is(Op::print);
    const string defined = has_value ? name(x) + " = " : "";
    const string about = subject(x);
    line(defined + operation_of(x->op).name + (about.empty() ? "" : "<" + about + ">") + "(" +
         names(x->args) + ")");
  }

  // A call lists all that the function returns, with _ for what this caller doesn't use.
  void print_call(const Step& step) {
    const Terms& results = step.results;
    const int id = results[0]->owner;
    const string call =
        schedule_->function_name(id) + "(" + operands(step.arguments, results, step.buffers) + ")";
    if (is_array(results[0])) return line(call);
    const string defined = joined(schedule_->functions.at(id).results, [&](Term returned) {
      for (const Term x : results) {
        if (inner_term(x) == returned) return name(x);
      }
      return string("_");
    });
    line(defined + " = " + call);
  }

  void print_loop(const Step& step) {
    const Scope& loop = *step.loop;
    string head = "loop " + name(loop.counter);
    if (loop.step.exists()) head += " from " + name(loop.first) + " by " + name(loop.step);
    head += (loop.is_reversed ? " down from below " : " below ") + name(loop.count);
    if (loop.goes_on.exists()) head += " while " + name(loop.goes_on);
    if (step.guard.exists() && !step.guard.equals(1)) head += " if " + name(step.guard);
    open(head);
    for (const Term x : step.variables) line(name(x) + " = variable(" + name(initial_of(x)) + ")");
    print(step.body);
    for (const Term x : step.variables) line("next " + name(x) + " = " + name(next_of(x)));
    close();
    for (const Term x : step.results)
      line(name(x) + " = " + operation_of(x->op).name + "(" + name(inner_term(x)) + ")");
  }

  void print_move(const Move& move) {
    const bool adds = move.kind == Move::Kind::add || move.kind == Move::Kind::accumulate;
    const bool is_whole = !move.place.exists();
    const string from = move.from == Move::zeros ? "zeros" : buffer_name(move.from);
    line(buffer_name(move.to) + "[" + (is_whole ? ":" + to_string(move.length) : name(move.place)) +
         (adds ? "] += " : "] = ") + (is_whole ? from : name(move.value)) +
         (move.mask.exists() ? " where " + name(move.mask) : ""));
  }

  void print_root(const Root& root) {
    const Effect& effect = root.effect;
    const string target = root.target + (root.has_slot ? "[" + name(effect.slot) + "]" : "");
    const string value = effect.sink == Sink::outer ? "outer(" + to_string(effect.down) + " by " +
                                                          to_string(effect.across) + " factors)"
                                                    : name(effect.value);
    line(target + " " + root.action + " " + value +
         (root.comment.empty() ? "" : "  # " + root.comment));
  }

  void print(const Block& block) {
    for (const Step& step : block) {
      if (step.kind == Step::Kind::call) {
        print_call(step);
      } else if (step.kind == Step::Kind::branch) {
        open((step.is_else ? "unless " : "if ") + name(step.guard));
        print(step.body);
        close();
      } else if (step.kind == Step::Kind::move) {
        print_move(step.move);
      } else if (step.kind == Step::Kind::loop) {
        print_loop(step);
      } else if (step.kind == Step::Kind::effect) {
        print_root(*next_root_++);
      } else if (const Term x = step.results[0]; x.is(Op::element)) {
        const string place = name(x.arg(1));
        line(name(x) + " = " + buffer_name(step.buffers[0]) + "[" + place + "]");
      } else {
        print_term(x);
      }
    }
  }

  const Unit& unit_;
  string text_;
  std::size_t depth_ = 0;

  // These belong to the section that is being printed.
  const Schedule* schedule_ = nullptr;
  const Root* next_root_ = nullptr;
  std::map<Term, std::size_t> numbers_;
};

}  // namespace

string to_text(const Unit& unit) {
  const auto unmetered = unit.ir.unmetered();
  return Printer(unit).run();
}

string buffer_name(int buffer) { return "a" + to_string(buffer); }

string call_operands(Terms arguments, const Terms& results, const std::vector<int>& buffers,
                     const std::function<string(Term)>& name) {
  if (is_array(results[0])) arguments.push_back(results[0]);
  auto buffer = buffers.begin();
  return joined(arguments, [&](Term x) { return is_array(x) ? buffer_name(*buffer++) : name(x); });
}

string literal(double x) {
  if (!is_finite(x)) {
    if (is_nan(x)) return is_na(x) ? "na_real()" : "not_a_number()";
    return x < 0 ? "-infinity()" : "infinity()";
  }
  std::stringstream stream;
  stream.imbue(std::locale::classic());
  for (int digits = 15; digits <= 17; ++digits) {
    stream.str("");
    stream.clear();
    stream.precision(digits);
    double read = 0;
    if (stream << x && stream >> read && read == x) break;
  }
  const string text = stream.str();
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

}  // namespace rcudaenv::compiler
