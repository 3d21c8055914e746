#include "compiler/emit.h"

#include <rcudaenv/reduce_plan.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "compiler/code_writer.h"
#include "compiler/compile_error.h"
#include "compiler/scopes.h"
#include "compiler/stage.h"

namespace rcudaenv::compiler {
namespace {

using std::string;
using std::to_string;

constexpr std::size_t max_kernel_steps = 100000;

// A loop that may cost more than this checks for Ctrl-C.
constexpr double unwatched_cost = 1e5;

string type_name(Term x) {
  constexpr std::array names = {"Mask", "int", "Real", "Single"};
  return item(names, static_cast<int>(x->type));
}

// A double in every lane, in the type of x.
string spread(Term x, const string& number) {
  return x->type == Type::single ? "narrow(real(" + number + "))" : "real(" + number + ")";
}

template <class Items, class F>
string joined(const Items& items, const F& text_of) {
  string text;
  for (const auto& x : items) text += (text.empty() ? "" : ", ") + text_of(x);
  return text;
}

class Emitter {
 public:
  Emitter(Graph& graph, const std::vector<Effect>& effects, const RowInputs& inputs)
      : graph_(graph), inputs_(inputs), schedule_(make_schedule(effects, is_given)) {
    if (schedule_.size > max_kernel_steps)
      throw TooLarge("Its kernel has over 100,000 operations.");
    for (const Effect& effect : effects) {
      row_.outputs += effect.sink == Sink::output ? 1 : 0;
      row_.has_tally = row_.has_tally || effect.sink == Sink::tally || effect.sink == Sink::outer;
      factors_ = std::max(factors_, effect.across + effect.down);
      row_.has_scatter = row_.has_scatter || effect.sink == Sink::scatter;
    }
  }

  RowFunction run() {
    for (const auto& [id, function] : schedule_.functions) code_.line(signature(id) + ";");
    for (const auto& [id, function] : schedule_.functions) write_function(id, function);
    const string functions = std::exchange(code_, CodeWriter(1)).text();
    write_row();
    row_.helpers = tables_.text() + functions;
    row_.members = code_.text();
    row_.steps = schedule_.size;
    row_.cost = 1 + cost_of(schedule_.main, schedule_);
    return std::move(row_);
  }

 private:
  static bool is_given(Term x) { return is_shared(x) && !x.is_constant(); }

  // Names count up in order of use, so that equal programs have equal text.
  string name(Term x) {
    if (x.is_constant()) {
      if (x->type == Type::index) return to_string(static_cast<int>(x->number));
      if (x->type == Type::mask) return x.equals(1) ? "mask(true)" : "mask(false)";
      return spread(x, literal(x->number));
    }
    const char* prefix = x->type == Type::index ? "i" : (x->type == Type::mask ? "m" : "x");
    return prefix + to_string(numbers_.emplace(x, numbers_.size() + 1).first->second);
  }

  string names(const Terms& terms) {
    return joined(terms, [&](Term x) { return name(x); });
  }

  void define(Term x, const string& value, const string& comment = "") {
    code_.line("const " + type_name(x) + " " + name(x) + " = " + value + ";", comment);
  }

  string function_name(int id) {
    return "f" +
           to_string(std::distance(schedule_.functions.begin(), schedule_.functions.find(id)) + 1);
  }

  string signature(int id) {
    const auto declare = [&](Term x) { return type_name(x) + " " + name(x); };
    return "RCUDAENV_OUTLINE Results<" + to_string(schedule_.functions.at(id).results.size()) +
           "> " + function_name(id) + "(" + joined(graph_.scope(id).variables, declare) + ")";
  }

  void write_function(int id, const Function& function) {
    code_.line("");
    code_.open(signature(id));
    is_in_function_ = true;
    write(function.body);
    is_in_function_ = false;
    code_.line("return {{" + names(function.results) + "}};");
    code_.close();
  }

  void write_row() {
    code_.line("static constexpr int outputs = " + to_string(row_.outputs) + ";");
    code_.line("");
    code_.open(
        "RCUDAENV_INLINE void operator()(const double* given, const Rows& rows, double "
        "(&out)[outputs][lanes])");
    if (row_.has_tally) code_.line("Tally sums(memory.tallies);");
    if (factors_ > 0) code_.line("Real factors[" + to_string(factors_) + "];");
    write(schedule_.main);
    write_run();
    code_.close();

    code_.line("");
    row_.parameters = count_of(row_.given);
    for (std::size_t i = 0; i < row_.tables.size(); ++i) {
      code_.line("static constexpr int table" + to_string(i) + " = " + to_string(row_.parameters) +
                 ";");
      row_.parameters += graph_.table(row_.tables[i]).length;
    }
  }

  void write(const Block& block) {
    for (const Step& step : block) {
      switch (step.kind) {
        case Step::Kind::term:
          write_term(step.terms[0]);
          break;
        case Step::Kind::given:
          write_given(step.terms[0]);
          break;
        case Step::Kind::call:
          write_call(step.terms);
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

  // The position of the first of `terms`, which are given side by side.
  string give(const Terms& terms) {
    const auto [entry, is_new] = given_at_.emplace(terms, row_.given.size());
    if (is_new) row_.given.insert(row_.given.end(), terms.begin(), terms.end());
    return to_string(entry->second);
  }

  void write_given(Term x) {
    const string value = "given[" + give({x}) + "]";
    define(x, x->type == Type::mask ? "mask(" + value + " != 0)" : spread(x, value),
           x.is(Op::input) ? inputs_.input_name(x->position) : "");
  }

  void write_term(Term x) {
    const string code = operation_of(x->op).code;
    if (x.is(Op::column) && x->owner == weight_column) {
      define(x, "weight(rows)");
    } else if (x.is(Op::column)) {
      const ColumnSource& column = item(inputs_.columns, x->owner);
      define(x,
             "load<" + string(column.element) + ">(" + to_string(x->owner) + ", " + name(x.arg(0)) +
                 ", rows)",
             column.name);
    } else if (x.is(Op::lookup)) {
      auto& tables = row_.tables;
      const auto position = std::find(tables.begin(), tables.end(), x->owner) - tables.begin();
      if (position == count_of(tables)) tables.push_back(x->owner);
      define(x, "lookup(given + table" + to_string(position) + ", " + name(x.arg(0)) + ")");
    } else if (x.is(Op::pick)) {
      write_pick(x);
    } else if (!code.empty() && code[0] == ' ') {
      define(x, name(x.arg(0)) + code + name(x.arg(1)));
    } else {
      define(x, code + "(" + names(x->args) + ")");
    }
  }

  void write_pick(Term x) {
    const Terms choices(x->args.begin() + 1, x->args.end());
    const string place = name(x.arg(0));
    if (std::all_of(choices.begin(), choices.end(),
                    [](Term y) { return y.is_constant() && is_finite(y->number); })) {
      const string table = "constants" + to_string(++constant_tables_);
      tables_.line("RCUDAENV_TABLE double " + table + "[] = {" +
                   joined(choices, [](Term y) { return literal(y->number); }) + "};");
      define(x, "lookup(" + table + ", " + place + ")");
    } else if (!is_in_function_ && std::all_of(choices.begin(), choices.end(), is_shared)) {
      define(x, "lookup(given + " + give(choices) + ", " + place + ")");
    } else {
      code_.line("Real " + name(x) + " = " + name(choices[0]) + ";");
      for (std::size_t i = 1; i < choices.size(); ++i) {
        code_.line(name(x) + " = " + place + " == " + to_string(i) + " ? " + name(choices[i]) +
                   " : " + name(x) + ";");
      }
    }
  }

  void write_call(const Terms& results) {
    const int id = results[0]->owner;
    const string all = name(results[0]) + "_all";
    code_.line("const auto " + all + " = " + function_name(id) + "(" + names(results[0]->args) +
               ");");
    const Terms& returned = schedule_.functions.at(id).results;
    for (const Term x : results) {
      const auto position =
          std::find(returned.begin(), returned.end(), inner_term(x)) - returned.begin();
      define(x, all + ".at[" + to_string(position) + "]");
    }
  }

  // The mask of the lanes that take this step, or "" if all take every step.
  string open_loop(const Step& step) {
    const Scope& loop = *step.loop;
    const string i = name(loop.counter);
    const double cost = std::min(2 + cost_of(step.body, schedule_), 1e9);
    const bool is_fixed = loop.has_fixed_steps();
    const bool cooperates = step.has_effects && row_.has_tally && is_fixed && running_.empty();
    const bool is_watched =
        !is_in_function_ && (!is_fixed || cost * loop.count->number > unwatched_cost);
    row_.has_watched_loops = row_.has_watched_loops || is_watched;

    string condition =
        i + " < " +
        to_string(static_cast<int>(loop.count.is_constant() ? loop.count->number : max_steps));
    const string allows = cooperates ? "allows_all" : "allows";
    if (is_watched)
      condition += " && memory.watch." + allows + "(" + to_string(static_cast<int>(cost)) + ")";
    code_.open("for (int " + i + " = 0; " + condition + "; ++" + i + ")");
    if (is_fixed) return "";

    string runs = loop.goes_on.exists() ? name(loop.goes_on) : "";
    if (!loop.count.is_constant())
      runs += (runs.empty() ? "(real(" : " & (real(") + i + ") < " + name(loop.count) + ")";
    if (!running_.empty()) runs += " & " + running_;
    code_.line("const Mask " + i + "_runs = " + runs + ";");
    code_.line("if (!any_lane(" + i + "_runs)) break;");
    return i + "_runs";
  }

  // Whether it only tallies one value at each of a fixed number of steps, as X'w does.
  static bool is_tally_loop(const Step& step) {
    const auto is_work = [](const Step& x) {
      return x.kind == Step::Kind::term || x.kind == Step::Kind::given;
    };
    return step.has_effects && step.variables.empty() &&
           step.body.back().kind == Step::Kind::effect &&
           step.body.back().effect.sink == Sink::tally &&
           std::all_of(step.body.begin(), step.body.end() - 1, is_work);
  }

  void write_tally_loop(const Step& step) {
    const string i = name(step.loop->counter);
    const string count = to_string(static_cast<int>(step.loop->count->number));
    code_.line("sums.flush();");
    code_.open("for (int " + i + "_start = 0; " + i + "_start < " + count + "; " + i +
               "_start += 32)");
    code_.line("RCUDAENV_UNROLL_BY_8");
    code_.open("for (int " + i + " = " + i + "_start; " + i + " < lesser(" + i + "_start + 32, " +
               count + "); ++" + i + ")");
    write({step.body.begin(), step.body.end() - 1});
    code_.line("sums.hold(" + names({step.body.back().effect.slot, step.body.back().effect.value}) +
               ");");
    code_.close();
    code_.line("sums.flush();");
    code_.close();
  }

  void write_loop(const Step& step) {
    if (is_tally_loop(step)) return write_tally_loop(step);
    const Scope& loop = *step.loop;
    for (const Term x : step.terms) code_.line(type_name(x) + " " + name(x) + "{};");
    code_.open("");
    for (const Term x : step.variables) {
      code_.line(type_name(x) + " " + name(x) + " = " + name(item(loop.initial, x->position)) +
                 ";");
    }

    const string outer = running_;
    const string runs = open_loop(step);
    if (!runs.empty()) running_ = runs;
    write(step.body);
    running_ = outer;
    const auto if_running = [&](const string& yes, const string& no) {
      return runs.empty() ? yes : "select(" + runs + ", " + yes + ", " + no + ")";
    };
    for (const Term x : step.terms) {
      if (x.is(Op::total))
        code_.line(name(x) + " += " + if_running(name(inner_term(x)), "real(0)") + ";");
    }
    for (const Term x : step.variables) {
      code_.line("const auto " + name(x) +
                 "_next = " + if_running(name(item(loop.next, x->position)), name(x)) + ";");
    }
    for (const Term x : step.variables) code_.line(name(x) + " = " + name(x) + "_next;");
    code_.close();

    if (loop.is_unbounded && !is_in_function_) {
      code_.line("memory.watch.report(" + name(loop.goes_on) +
                 (outer.empty() ? "" : " & " + outer) + ", rows);");
    }
    for (const Term x : step.terms) {
      if (x.is(Op::last)) code_.line(name(x) + " = " + name(inner_term(x)) + ";");
    }
    code_.close();
  }

  void write_run() {
    if (run_.empty()) return;
    code_.line("sums.add_run(" + to_string(run_start_) + ", {" + names(run_) + "});");
    run_.clear();
  }

  void write_effect(const Effect& effect) {
    const string slot = name(effect.slot);
    string value = name(effect.value);
    if (!running_.empty()) value = "select(" + running_ + ", " + value + ", real(0))";
    if (effect.sink == Sink::output) {
      code_.line("put(out[" + slot + "], " + value + ");");
    } else if (effect.sink == Sink::factor) {
      code_.line("factors[" + slot + "] = " + value + ";");
    } else if (effect.sink == Sink::outer) {
      const string across = to_string(effect.across);
      code_.line("sums.add_outer<" + across + ", " + to_string(effect.down) + ">(" + slot +
                 ", factors, factors + " + across + ");");
    } else if (effect.sink == Sink::tally && effect.loops.empty()) {
      const auto at = static_cast<int>(effect.slot->number);
      if (at != run_start_ + count_of(run_)) write_run();
      if (run_.empty()) run_start_ = at;
      run_.push_back(effect.value);
      if (count_of(run_) == warp_threads) write_run();
    } else if (effect.sink == Sink::tally) {
      code_.line("sums.add(" + slot + ", " + value + ");");
    } else {
      code_.line((effect.sink == Sink::scatter ? "scatter(" : "store(") + slot + ", " + value +
                 ", rows);");
    }
  }

  Graph& graph_;
  const RowInputs& inputs_;
  Schedule schedule_;
  RowFunction row_;
  CodeWriter tables_;
  CodeWriter code_;
  std::map<Term, std::size_t> numbers_;
  std::map<Terms, std::size_t> given_at_;
  string running_;  // the mask of the lanes that are still in the enclosing loops
  Terms run_;       // the values of tallies in neighbouring slots, yet to be written
  int run_start_ = 0;
  int factors_ = 0;  // of the largest outer product
  int constant_tables_ = 0;
  bool is_in_function_ = false;
};

}  // namespace

RowFunction emit_row(Graph& graph, const std::vector<Effect>& effects, const RowInputs& inputs) {
  return Emitter(graph, effects, inputs).run();
}

}  // namespace rcudaenv::compiler
