#include "agents/emit_plan.h"

#include <map>

#include "compiler/codegen/code_writer.h"

namespace rcudaenv::agents {
namespace {

using compiler::c_name_of;
using compiler::count_of;
using compiler::item;
using compiler::PhaseParameter;
using std::string;
using std::to_string;
using Use = PhaseParameter::Use;

string name(int field) { return "f" + to_string(field); }

string names(const std::vector<int>& fields) {
  string text;
  for (const int field : fields) text += ", " + name(field);
  return text;
}

class PlanEmitter {
 public:
  explicit PlanEmitter(const Plan& plan) : plan_(plan) {}

  PlanSource run() {
    const string threads = to_string(plan_.threads);
    code_.open("RCUDAENV_ENV_KERNEL(" + threads + ", " + to_string(plan_.fields.size()) + ")");
    code_.line("Block<" + to_string(plan_.envs) + ", " + threads + "> block(launch, block_index);");
    for (int i = 0; i < count_of(plan_.fields); ++i) declare(i);
    string clock;
    for (int i = 0; i < clock_fields; ++i) clock += (i > 0 ? ", " : "") + name(i) + ".data";
    code_.line("block.clock = {" + clock + "};");

    code_.open("while (block.takes_step())");
    for (int i = 0; i < count_of(plan_.stages); ++i) {
      code_.open("if (block.enters(" + to_string(i) + "))");
      write_stage(item(plan_.stages, i));
      code_.close();
    }
    code_.close();

    for (int i = 0; i < count_of(plan_.fields); ++i) {
      const Field& field = item(plan_.fields, i);
      if (field.is_shared && field.storage == Field::Storage::state)
        code_.line("block.transfer(" + name(i) + ", " + in_memory(i) + ");");
    }
    code_.close();
    source_.code =
        "#include <rcudaenv/agents/stages.h>\n#include <rcudaenv/agents/tag.h>\n"
        "#include <rcudaenv/math/functions.h>\n"
        "using namespace rcudaenv;\nusing namespace rcudaenv::env;\n" +
        functions_ + code_.text();
    return source_;
  }

 private:
  struct Compiled {
    string function;
    std::size_t first_site;
  };

  string type_of(int number) const {
    const Field& field = item(plan_.fields, number);
    string text = field.storage == Field::Storage::common ? "Common<" : "Field<";
    text += c_name_of(field.type);
    for (const int extent : field.dim) text += ", " + to_string(extent);
    return text + ">";
  }

  static string address(int number) { return "addresses.at[" + to_string(number) + "]"; }

  string in_memory(int number) const {
    return "block.part_of<" + type_of(number) + ">(" + address(number) + ")";
  }

  void declare_shared(ElementType type, const string& array, i64 length) {
    code_.line(string("alignas(16) RCUDAENV_SHARED ") + c_name_of(type) + " " + array + "[" +
               to_string(length) + "];");
  }

  void declare(int number) {
    const Field& field = item(plan_.fields, number);
    const string start = "const " + type_of(number) + " " + name(number);
    if (!field.is_used) return;
    if (field.storage == Field::Storage::common) {
      return code_.line(start + "{static_cast<" + c_name_of(field.type) + "*>(" + address(number) +
                        ")};");
    }
    if (!field.is_shared) return code_.line(start + " = " + in_memory(number) + ";");
    declare_shared(field.type, "s" + to_string(number), field.size() * plan_.envs);
    code_.line(start + "{s" + to_string(number) + "};");
    if (field.storage == Field::Storage::state)
      code_.line("block.transfer(" + in_memory(number) + ", " + name(number) + ");");
  }

  const Compiled& compiled(const Phase& phase) {
    const string space = "phase" + to_string(phases_.size() + 1);
    const auto [entry, is_new] =
        phases_.emplace(&phase, Compiled{space + "::run", source_.sites.size()});
    if (is_new) {
      functions_ += "\nnamespace " + space + " {\n" + phase.source.code + "}\n\n";
      source_.sites.insert(source_.sites.end(), phase.sites.begin(), phase.sites.end());
    }
    return entry->second;
  }

  static string argument(const Phase& phase, const PhaseParameter& parameter, int target) {
    const string columns = to_string(phase.columns);
    if (parameter.use == Use::row) return "item / " + columns;
    if (parameter.use == Use::column) return "item % " + columns;
    if (parameter.use == Use::result) return "row";
    const bool is_addition = parameter.use >= Use::position;
    const int own = is_addition ? 1 : item(phase.own, parameter.field);
    const bool is_whole = parameter.use == Use::read || phase.items() == 1;
    return name(target) + (is_whole ? ".view(env)" : ".of(env) + item * " + to_string(own));
  }

  // A statement that starts with `head`, and ends in a function that calls the phase.
  void write_call(const Stage& stage, const string& head, const string& more_parameters) {
    const Phase& phase = *stage.phase;
    const Compiled& function = compiled(phase);
    string arguments;
    for (std::size_t i = 0; i < stage.targets.size(); ++i)
      arguments += ", " + argument(phase, phase.lowered.parameters[i], stage.targets[i]);
    code_.open(head + "[&](int env, int item" + more_parameters + ") RCUDAENV_LAMBDA");
    code_.open("block.call(" + to_string(stage.stream) + ", " + to_string(function.first_site) +
               ", env, item, [&](PhaseReporter& reporter, Draws& draws) RCUDAENV_LAMBDA");
    code_.line(function.function + "(reporter, draws" + arguments + ");");
    code_.close("});");
    code_.close("});");
  }

  // New values that others could see wait in scratch until all are known. Additions come last.
  void write_change(const Stage& stage) {
    const std::vector<PhaseParameter>& parameters = stage.phase->lowered.parameters;
    compiler::Strings copies;
    compiler::Strings additions;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const int field = parameters[i].field;
      const int target = stage.targets[i];
      if (parameters[i].use == Use::position) {
        code_.line("fill<-1>(block, " + name(target) + ");");
        additions.push_back("add_in_order(block" + names({target, stage.targets[i + 1], field}));
      }
      if (parameters[i].is_in_place) continue;
      if (parameters[i].is_partial) code_.line("copy(block" + names({field, target}) + ");");
      copies.push_back("copy(block" + names({target, field}));
    }
    write_call(stage, "block.each_selected<" + to_string(stage.phase->items()) + ">(", "");
    code_.line("block.sync();");
    for (const compiler::Strings& calls : {copies, additions}) {
      for (const string& call : calls) code_.line(call + ");");
    }
  }

  void write_stage(const Stage& stage) {
    if (stage.phase == nullptr)
      return code_.line(stage.routine + "(block" + names(stage.fields) + ");");
    if (stage.routine == "change") return write_change(stage);
    if (stage.routine == "record") {
      const string width = to_string(stage.phase->lowered.kinds.size());
      return write_call(stage, "write_record<" + width + ">(block, ", ", double* row");
    }
    const string type = c_name_of(item(plan_.fields, stage.fields[0]).type);
    write_call(stage,
               "write_rows<" + to_string(stage.routine == "observe" ? plan_.tile : 0) + ">(block" +
                   names(stage.fields) + ", ",
               ", " + type + "* row");
  }

  const Plan& plan_;
  PlanSource source_;
  compiler::CodeWriter code_;
  string functions_;
  std::map<const Phase*, Compiled> phases_;
};

}  // namespace

PlanSource emit_plan(const Plan& plan) { return PlanEmitter(plan).run(); }

}  // namespace rcudaenv::agents
