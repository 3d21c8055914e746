#include "compiler/codegen/emit_row.h"

#include <rcudaenv/reduce/plan.h>

#include "compiler/codegen/step_writer.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

using std::string;
using std::to_string;

class RowEmitter : protected StepWriter {
 public:
  RowEmitter(const Unit& unit, const std::vector<Effect>& effects, Schedule schedule,
             bool has_groups)
      : StepWriter(unit.ir, std::move(schedule)), unit_(unit), has_groups_(has_groups) {
    for (const Effect& effect : effects) {
      row_.outputs += effect.sink == Sink::output ? 1 : 0;
      row_.has_accumulator =
          row_.has_accumulator || effect.sink == Sink::accumulator || effect.sink == Sink::outer;
      factors_ = std::max(factors_, effect.across + effect.down);
      row_.has_scatter = row_.has_scatter || effect.sink == Sink::scatter;
    }
  }

  RowFunction run() {
    const string functions = take_functions(1);
    write_head();
    declare(schedule_.buffers);
    write(schedule_.main);
    write_run();
    code_.close();
    place_tables();
    row_.helpers = tables_.text() + functions;
    row_.members = code_.text();
    row_.steps = schedule_.size;
    row_.cost = 1 + cost_of(schedule_.main, schedule_);
    if (has_groups_) row_.group_cost = GroupCost(schedule_);
    return std::move(row_);
  }

 protected:
  virtual void write_head() {
    code_.line("static constexpr int outputs = " + to_string(row_.outputs) + ";");
    code_.line("");
    code_.open("RCUDAENV_INLINE void operator()(const double* invariants, const Rows& " +
               string(ir_.has_groups() ? "strip" : "rows") + ", double (&out)[outputs][lanes])");
    if (ir_.has_groups()) {
      code_.line("const Team team(memory.team, memory.exchange_slots);");
      code_.line("const Rows rows = team.groups_of(strip);");
      code_.line("const Group group(memory, rows);");
    }
    if (row_.has_accumulator) code_.line("Accumulator sums(memory.accumulators);");
    if (factors_ > 0) code_.line("Real factors[" + to_string(factors_) + "];");
  }

  void place_tables() {
    code_.line("");
    row_.parameters = count_of(row_.invariants);
    for (std::size_t i = 0; i < row_.tables.size(); ++i) {
      code_.line("static constexpr int table" + to_string(i) + " = " + to_string(row_.parameters) +
                 ";");
      row_.parameters += ir_.table(row_.tables[i]).length;
    }
  }

  // Asks the host for the terms, side by side. Returns the position of the first.
  string take_from_host(const Terms& terms) {
    const auto [entry, is_new] = invariants_at_.emplace(terms, row_.invariants.size());
    if (is_new) append(row_.invariants, terms);
    return to_string(entry->second);
  }

  void write_invariant(Term x) override {
    const string value = "invariants[" + take_from_host({x}) + "]";
    define(x, x->type == Type::mask ? "mask(" + value + " != 0)" : broadcast(x, value),
           x.is(Op::input) ? unit_.input_name(x->position).value_or("from the parameters") : "");
  }

  void write_term(Term x) override {
    if (x.is(Op::column) && x->owner == weight_column) {
      define(x, ir_.has_groups() ? "group_weight(rows)" : "weight(rows)");
    } else if (x.is(Op::size)) {
      define(x, "group.size()");
    } else if (x.is(Op::column)) {
      const ColumnSource& column = item(unit_.columns, x->owner);
      const string rows = ir_.has_groups() ? "group.row(" + name(x.arg(1)) + ")" : "rows";
      define(x,
             "load<" + string(column.element) + ">(" + to_string(x->owner) + ", " + name(x.arg(0)) +
                 ", " + rows + ")",
             column.name);
    } else if (x.is(Op::pair_weight)) {
      define(x, "pair_weight(" + names(x->args) + ")");
    } else if (x.is(Op::input)) {
      define(x, "predictor(" + to_string(x->position - first_predictor) + ", rows)");
    } else if (x.is(Op::lookup) && ir_.table(x->owner).first >= first_predictor) {
      const string first = to_string(ir_.table(x->owner).first - first_predictor);
      define(x, "predictor(" + first + " + " + name(x.arg(0)) + ", rows)");
    } else if (x.is(Op::lookup)) {
      write_lookup(x, "invariants");
    } else if (x.is(Op::pick) && !picks_constants(x) && !is_in_function_ &&
               all_of(choices_of(x), is_invariant)) {
      const string place = name(x.arg(0));
      define(x, "lookup(invariants + " + take_from_host(choices_of(x)) + ", " + place + ")");
    } else {
      write_operation(x);
    }
  }

  void write_lookup(Term x, const string& tables) {
    const int position = find_or_add(row_.tables, x->owner);
    define(x, "lookup(" + tables + " + table" + to_string(position) + ", " + name(x.arg(0)) + ")");
  }

  // The part of a team that works together here.
  string partners() const { return split_.draws ? "team.rows" : "team.whole"; }

  // Writes the loop's head, and returns the mask of the lanes that take the step, or "" if all
  // lanes take every step. `way` is the dimension of the team that splits the steps, or "".
  string open_loop(const Step& step, const string& way) {
    const Scope& loop = *step.loop;
    const string i = name(loop.counter);
    const double cost = std::min(2 + cost_of(step.body, schedule_), 1e9);
    const bool is_fixed = loop.has_fixed_steps();
    const bool cooperates = step.has_effects && row_.has_accumulator && is_fixed &&
                            running_.empty() && split_ == LoopSplit();
    const bool is_uniform = loop.has_uniform_steps();
    const bool is_watched =
        !is_in_function_ && (!is_uniform || cost * (loop.counter->high + 1) > unwatched_cost);
    row_.has_watched_loops = row_.has_watched_loops || is_watched;

    string end = to_string(static_cast<int>(max_steps));
    if (is_uniform || loop.count.is_constant()) {
      end = name(to_index(loop.count));
    } else if (loop.is_reversed) {
      end = "most_steps(" + name(loop.count) + (running_.empty() ? ")" : ", " + running_ + ")");
    }
    string condition = loop.is_reversed ? i + " >= 0" : i + " < " + end;
    string allows = "memory.watch." + string(cooperates ? "allows_all(" : "allows(") +
                    to_string(static_cast<int>(cost)) + ")";
    if (has_teams() && has_team_reductions(step.body, split_, schedule_))
      allows = partners() + ".agree(" + allows + ", memory.watch)";
    if (is_watched) condition += " && " + allows;
    limit_unrolling(step);
    if (loop.is_reversed) {
      code_.open("for (int " + i + " = " + end + " - 1; " + condition + "; --" + i + ")");
    } else {
      code_.open("for (int " + i + " = " + (way.empty() ? "0" : way + ".member()") + "; " +
                 condition + "; " + (way.empty() ? "++" + i : i + " += " + way + ".size") + ")");
    }
    if (is_uniform) return "";

    string runs = loop.goes_on.exists() ? name(loop.goes_on) : "";
    if (!loop.count.is_constant())
      runs += (runs.empty() ? "(real(" : " & (real(") + i + ") < " + name(loop.count) + ")";
    if (!running_.empty()) runs += " & " + running_;
    code_.line("const Mask " + i + "_runs = " + runs + ";");
    code_.line("if (!any_lane(" + i + "_runs)) break;");
    return i + "_runs";
  }

  // Whether it only accumulates one value at each of a fixed number of steps, as X'w does.
  static bool is_accumulator_loop(const Step& step) {
    const auto is_work = [](const Step& x) {
      return x.kind == Step::Kind::term || x.kind == Step::Kind::invariant;
    };
    return step.has_effects && step.variables.empty() && !step.builds_arrays &&
           step.body.back().kind == Step::Kind::effect &&
           step.body.back().effect.sink == Sink::accumulator &&
           std::all_of(step.body.begin(), step.body.end() - 1, is_work);
  }

  void write_accumulator_loop(const Step& step) {
    const string i = name(step.loop->counter);
    const string count = to_string(static_cast<int>(step.loop->count->number));
    code_.line("sums.flush();");
    code_.open("for (int " + i + "_start = 0; " + i + "_start < " + count + "; " + i +
               "_start += 32)");
    code_.line("RCUDAENV_UNROLL_BY_8");
    code_.open("for (int " + i + " = " + i + "_start; " + i + " < lesser(" + i + "_start + 32, " +
               count + "); ++" + i + ")");
    write({step.body.begin(), step.body.end() - 1});
    const Effect& effect = step.body.back().effect;
    code_.line("sums.hold(" + name(effect.slot) + ", " + counted(effect.value) + ");");
    code_.close();
    code_.line("sums.flush();");
    code_.close();
  }

  void write_loop(const Step& step) override {
    if (is_accumulator_loop(step)) return write_accumulator_loop(step);
    const Scope& loop = *step.loop;
    start_loop(step, "");
    row_.most_carried =
        std::max(row_.most_carried, count_of(step.variables) + count_of(step.results));
    const string outer = running_;
    const LoopSplit around = split_;
    if (has_teams()) split_ = split_within(step, around, schedule_);
    const string way = split_ == around ? "" : (split_.rows ? "team.rows" : "team.draws");
    const string runs = open_loop(step, way);
    if (!runs.empty()) running_ = runs;
    write(step.body);
    running_ = outer;
    split_ = around;
    end_step(step, runs);
    if (loop.is_unbounded && !is_in_function_) {
      code_.line("memory.watch.report(" + name(loop.goes_on) +
                 (outer.empty() ? "" : " & " + outer) + ", rows);");
    }
    if (!way.empty()) write_team_reduction(step, way);
    end_loop(step);
  }

  // Combines the results of a split loop, so that each thread has those of the whole loop.
  void write_team_reduction(const Step& step, const string& way) {
    Terms totals = step.results;
    remove_where(totals, [](Term x) { return !x.is(Op::total); });
    if (!totals.empty()) code_.line(way + ".add_up(" + names(totals) + ");");
    if (step.variables.empty()) return;
    const Scope::Search& search = step.loop->search;
    code_.line(way + ".keep_extreme<" + (search.is_for_max ? "1>(" : "-1>(") + name(search.best) +
               (step.variables.size() > 1 ? ", " + name(search.position) : "") + ");");
  }

  // The teams of a block wait for each other.
  bool may_skip(const Block& block) const override {
    return !has_teams() || !has_team_reductions(block, split_, schedule_);
  }

  bool has_teams() const { return has_groups_ && !is_in_function_; }

  // Where several of a team's threads have the same value, this condition holds in one of them.
  string leads() const {
    const char* idle = split_.rows ? "team.draws" : (split_.draws ? "team.rows" : "team.whole");
    return split_.rows && split_.draws ? "true" : string(idle) + ".member() == 0";
  }

  string counted(Term value) {
    return has_teams() ? "select(mask(" + leads() + "), " + name(value) + ", real(0))"
                       : name(value);
  }

  void write_run() {
    if (run_.empty()) return;
    code_.line("sums.add_run(" + to_string(run_start_) + ", {" +
               joined(run_, [&](Term x) { return counted(x); }) + "});");
    run_.clear();
  }

  void write_effect(const Effect& effect) override {
    const string slot = name(effect.slot);
    const bool is_by_memory =
        effect.sink == Sink::scatter || effect.sink == Sink::store || effect.sink == Sink::stage;
    const string value = if_running(is_by_memory ? name(effect.value) : counted(effect.value));
    if (effect.sink == Sink::output) {
      code_.line("put(out[" + slot + "], " + value + ");");
    } else if (effect.sink == Sink::factor) {
      code_.line("factors[" + slot + "] = " + value + ";");
    } else if (effect.sink == Sink::outer) {
      const string across = to_string(effect.across);
      code_.line("sums.add_outer<" + across + ", " + to_string(effect.down) + ">(" + slot +
                 ", factors, factors + " + across + ");");
    } else if (effect.sink == Sink::accumulator && effect.loops.empty()) {
      const auto at = static_cast<int>(effect.slot->number);
      if (at != run_start_ + count_of(run_)) write_run();
      if (run_.empty()) run_start_ = at;
      run_.push_back(effect.value);
      if (count_of(run_) == warp_threads) write_run();
    } else if (effect.sink == Sink::accumulator) {
      code_.line("sums.add(" + slot + ", " + value + ");");
    } else {
      const char* call = effect.sink == Sink::scatter
                             ? "scatter("
                             : (effect.sink == Sink::store ? "store(" : "stage(");
      code_.line((has_teams() ? "if (" + leads() + ") " : "") + call + slot + ", " + value +
                 ", rows);");
    }
  }

  // The value of an effect, in the lanes that are running.
  string if_running(const string& value) const {
    return running_.empty() ? value : "select(" + running_ + ", " + value + ", real(0))";
  }

 private:
  const Unit& unit_;
  bool has_groups_;
  RowFunction row_;
  std::map<Terms, std::size_t> invariants_at_;
  Terms run_;  // the values of accumulators in neighbouring slots, yet to be written
  int run_start_ = 0;
  LoopSplit split_;
  int factors_ = 0;  // how many the largest outer product has
};

class SetEmitter final : public RowEmitter {
 public:
  SetEmitter(const Unit& unit, const std::vector<Effect>& effects)
      : RowEmitter(unit, effects, make_schedule(effects), false) {}

 protected:
  void write_head() override {
    code_.line("using SetFunction::SetFunction;");
    code_.line("");
    code_.open("RCUDAENV_INLINE void operator()(const Rows& rows)");
  }

  void write_term(Term x) override {
    if (x.is(Op::input) || x.is(Op::seed)) {
      define(x, (x.is(Op::input) ? "input(" : "seed(") + to_string(x->position) + ")");
    } else if (!x.is(Op::lookup)) {
      write_operation(x);
    } else if (const Table& table = ir_.table(x->owner); table.constants.empty()) {
      define(x, "lookup(inputs_from(" + to_string(table.first) + "), " + name(x.arg(0)) + ")");
    } else {
      write_lookup(x, "constants");
    }
  }

  void write_effect(const Effect& effect) override {
    code_.line((effect.sink == Sink::output ? "set(" : "add(") + name(effect.slot) + ", " +
               if_running(name(effect.value)) + ");");
  }
};

}  // namespace

RowFunction emit_row(const Unit& unit, Schedule schedule) {
  return RowEmitter(unit, unit.effects, std::move(schedule), unit.ir.has_groups()).run();
}

RowFunction emit_set_function(const Unit& unit, const std::vector<Effect>& effects) {
  return SetEmitter(unit, effects).run();
}

}  // namespace rcudaenv::compiler
