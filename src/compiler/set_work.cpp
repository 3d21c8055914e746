#include "compiler/set_work.h"

#include <cmath>

#include "compiler/ir/compile_error.h"

namespace rcudaenv::compiler {
namespace {

using std::string;
using std::to_string;
using Area = SetPlace::Area;

// The time to compile grows about as the square of the steps, and is 40 s for 16,000. A sampler
// would interpret the work some 20,000 times, at about 10 ns for each unit of `cost`.
bool is_worth_compiling(std::size_t steps, double cost) {
  const double seconds = 40 * std::pow(static_cast<double>(steps) / 16000, 2);
  return seconds < std::max(5.0, 2e-4 * cost);
}

class SetCompiler {
 public:
  void add(const CompiledLikelihood& program) {
    unit_ = &program.unit;
    hoisted_ = reserve(count_of(unit_->hoisted.values));
    SetWork::Part& part = work_.parts.emplace_back();
    if (program.interpreter) {
      const int stored = unit_->layout.stored.size();
      sums_ = part.sums = reserve(stored);
      return add_function(before_, unit_->effects, to_string(sums_), stored);
    }
    sums_ = part.sums = reserve(count_of(unit_->hoisted.values));
    add_function(before_, unit_->hoisted.values, to_string(hoisted_));
    add_invariants(program.row, part.packed);
    for (const Predictor& predictor : unit_->stages.predictors) {
      for (const Term x : predictor.coefficients)
        part.coefficients.push_back(x.is(Op::input) ? input(x->position) : constant(x->number));
    }
    std::vector<Effect> chain_rule = unit_->hoisted.gradient;
    for (Effect& effect : chain_rule) effect.sink = Sink::store;
    add_function(after_, chain_rule, "in_gradient");
  }

  std::optional<SetWork> finish(int sets) {
    if (!is_worth_compiling(steps_, sets * (before_.cost + after_.cost))) return std::nullopt;
    work_.code = "#include <rcudaenv/reduce/sets.h>\nusing namespace rcudaenv;\n\n" + functions_ +
                 entry_point("before", before_) + entry_point("after", after_);
    work_.cost_before = before_.cost;
    work_.cost_after = after_.cost;
    return std::move(work_);
  }

 private:
  struct Calls {
    Strings functions;
    double cost = 0;
  };

  static string entry_point(const string& name, const Calls& calls) {
    if (calls.functions.empty()) return "";
    const string functions = joined(calls.functions, [](const string& x) { return x; });
    return "RCUDAENV_SET_KERNEL(" + name + ", " + functions + ")\n";
  }

  int reserve(int count) { return std::exchange(work_.size, work_.size + count); }

  SetPlace input(int position) const {
    if (position < unit_->parameters) return {Area::parameters, position};
    return {Area::work, hoisted_ + position - unit_->parameters};
  }

  SetPlace constant(double x) {
    work_.constants.push_back(x);
    return {Area::constants, count_of(work_.constants) - 1};
  }

  void add_invariants(const RowFunction& row, std::vector<SetPlace>& packed) {
    const int first = work_.size;
    Terms computed;
    for (const Term x : row.invariants) {
      if (!x.is(Op::input)) computed.push_back(x);
      packed.push_back(x.is(Op::input) ? input(x->position) : SetPlace{Area::work, reserve(1)});
    }
    add_function(before_, to_outputs(computed), to_string(first));
    for (const int id : row.tables) {
      const Table& table = unit_->ir.table(id);
      for (int i = 0; i < table.length; ++i) {
        packed.push_back(table.constants.empty() ? input(table.first + i)
                                                 : constant(item(table.constants, i)));
      }
    }
  }

  // Each has a namespace, since their helpers have the same names.
  void add_function(Calls& calls, const std::vector<Effect>& effects, const string& results,
                    int cleared = 0) {
    if (effects.empty()) return;
    const RowFunction function = emit_set_function(*unit_, effects);
    const string name = "part" + to_string(before_.functions.size() + after_.functions.size() + 1);
    const string base = "SetFunction<" + to_string(unit_->parameters) + ", " + to_string(hoisted_) +
                        ", " + to_string(sums_) + ", " + results + ", " + to_string(cleared) +
                        ", " + to_string(work_.constants.size()) + ">";
    functions_ += "namespace " + name + " {\n" + function.helpers + "\nstruct Function : " + base +
                  " {\n" + function.members + "};\n}\n\n";
    for (const int id : function.tables) append(work_.constants, unit_->ir.table(id).constants);
    calls.functions.push_back(name + "::Function");
    calls.cost += function.cost;
    steps_ += function.steps;
  }

  SetWork work_;
  string functions_;
  Calls before_;
  Calls after_;
  std::size_t steps_ = 0;

  // Of the program that is being added.
  const Unit* unit_ = nullptr;
  int hoisted_ = 0;
  int sums_ = 0;
};

}  // namespace

std::optional<SetWork> compile_set_work(const std::vector<const CompiledLikelihood*>& programs,
                                        int sets) {
  SetCompiler compiler;
  try {
    for (const CompiledLikelihood* program : programs) {
      if (!program->unit.ir.routines.empty()) return std::nullopt;
      const auto unmetered = program->unit.ir.unmetered();
      compiler.add(*program);
    }
  } catch (const TooLarge&) {
    return std::nullopt;
  }
  return compiler.finish(sets);
}

}  // namespace rcudaenv::compiler
