#include "agents/emit_block.h"

#include <map>

#include "compiler/codegen/code_writer.h"

namespace rcudaenv::agents {
namespace {

using compiler::c_name_of;
using compiler::PhaseParameter;
using std::string;
using std::to_string;
using Use = PhaseParameter::Use;

string name(FieldId field) { return "f" + to_string(field); }

string names(const FieldIds& fields) {
  string text;
  for (const FieldId field : fields) text += ", " + name(field);
  return text;
}

class BlockEmitter {
 public:
  BlockEmitter(const Model& model, const BlockPlan& plan) : model_(model), plan_(plan) {}

  BlockSource run() {
    const string threads = to_string(plan_.threads);
    code_.open("RCUDAENV_ENV_KERNEL(" + threads + ", " + to_string(plan_.fields.size()) + ")");
    code_.line("Block<" + to_string(plan_.envs) + ", " + threads + "> block(launch, block_index);");
    for (int i = 0; i < count_of(plan_.fields); ++i) declare(i);
    string clock;
    for (const FieldId id : model_.clock) clock += (clock.empty() ? "" : ", ") + name(id) + ".data";
    code_.line("block.clock = {" + clock + "};");

    code_.open("while (block.takes_step())");
    for (stage_ = 0; stage_ < count_of(model_.stages); ++stage_) {
      const Stage& each = item(model_.stages, stage_);
      // A block skips to the next step when none of its environments is selected.
      const bool is_skippable = !std::holds_alternative<stage::CopyUnselected>(each);
      code_.open((is_skippable ? "if (block.enters(" : "if (block.launch_has(") +
                 to_string(stage_) + "))");
      std::visit([&](const auto& typed) { write(typed); }, each);
      code_.close();
    }
    code_.close();

    for (int i = 0; i < count_of(plan_.fields); ++i) {
      const PlacedField& field = item(plan_.fields, i);
      if (field.is_shared && field.kind == Field::Kind::state)
        code_.line("block.copy_all(" + name(i) + ", " + in_memory(i) + ");");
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

  string type_of(FieldId id) const {
    const PlacedField& field = item(plan_.fields, id);
    string text = field.kind == Field::Kind::common ? "Common<" : "Field<";
    text += c_name_of(field.type);
    for (const int extent : field.dim) text += ", " + to_string(extent);
    return text + ">";
  }

  static string address(FieldId id) { return "addresses.at[" + to_string(id) + "]"; }

  string in_memory(FieldId id) const {
    return "block.part_of<" + type_of(id) + ">(" + address(id) + ")";
  }

  void declare(FieldId id) {
    const PlacedField& field = item(plan_.fields, id);
    const string start = "const " + type_of(id) + " " + name(id);
    if (!field.is_used) return;
    if (field.kind == Field::Kind::common) {
      return code_.line(start + "{static_cast<" + c_name_of(field.type) + "*>(" + address(id) +
                        ")};");
    }
    if (!field.is_shared) return code_.line(start + " = " + in_memory(id) + ";");
    code_.line(string("alignas(16) RCUDAENV_SHARED ") + c_name_of(field.type) + " s" +
               to_string(id) + "[" + to_string(field.size() * plan_.envs) + "];");
    code_.line(start + "{s" + to_string(id) + "};");
    if (field.kind == Field::Kind::state)
      code_.line("block.copy_all(" + in_memory(id) + ", " + name(id) + ");");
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

  static string argument(const Phase& phase, const PhaseParameter& parameter, FieldId target) {
    const string columns = to_string(phase.columns);
    if (parameter.use == Use::row) return "item / " + columns;
    if (parameter.use == Use::column) return "item % " + columns;
    if (parameter.use == Use::result) return "row";
    const bool is_addition = parameter.use >= Use::position;
    const int own = is_addition ? 1 : item(phase.own, parameter.field);
    const bool is_whole = parameter.use == Use::read || phase.items() == 1;
    return name(target) + (is_whole ? ".view(env)" : ".of(env) + item * " + to_string(own));
  }

  // Writes a statement that starts with `head`, and ends in a lambda that calls the phase.
  void write_call(const stage::Call& s, const string& head, const string& more_parameters) {
    const Phase& phase = *s.phase;
    const FieldIds& targets = item(plan_.targets, stage_);
    const Compiled& function = compiled(phase);
    string arguments;
    for (std::size_t i = 0; i < targets.size(); ++i)
      arguments += ", " + argument(phase, phase.lowered.parameters[i], targets[i]);
    code_.open(head + "[&](int env, int item" + more_parameters + ") RCUDAENV_LAMBDA");
    code_.open("block.call(" + to_string(s.stream) + ", " + to_string(function.first_site) +
               ", env, item, [&](PhaseReporter& reporter, Draws& draws) RCUDAENV_LAMBDA");
    code_.line(function.function + "(reporter, draws" + arguments + ");");
    code_.close("});");
    code_.close("});");
  }

  // Writes a call of one of the functions in agents/stages.h or agents/tag.h.
  void call(const string& function, const FieldIds& fields = {}) {
    code_.line(function + "(block" + names(fields) + ");");
  }

  void write(const stage::SelectRunning& s) {
    call(s.auto_reset ? "select_running<true>" : "select_running<false>");
  }
  void write(stage::BeginStep /*s*/) { call("begin_step", {model_.rewards}); }
  void write(stage::AddRewards /*s*/) { call("add_rewards", {model_.rewards, model_.returns}); }
  void write(stage::SelectFinished /*s*/) { call("select_finished"); }
  void write(stage::KeepReturns /*s*/) { call("keep_returns", {model_.returns}); }
  void write(stage::BeginEpisode /*s*/) { call("begin_episode", {model_.returns}); }
  void write(stage::UserKernel /*s*/) {}
  void write(const stage::Copy& s) { call("copy", {s.from, s.to}); }
  void write(const stage::CopyUnselected& s) { call("copy_unselected", {s.from, s.to}); }
  void write(const stage::Clear& s) { call("fill<0>", {s.field}); }

  void write(const stage::Log& s) {
    code_.line((s.after_step ? "write_log<true>(block, " : "write_log<false>(block, ") +
               name(s.slots) + names(s.fields) + ");");
  }

  void write(const stage::ObserveTag& s) {
    code_.line((s.neighbours > 0 ? "observe_nearest(block, " : "observe_all_others(block, ") +
               name(s.to) + names(plan_.tag_scratch) + names(s.state) + ");");
  }

  void write(const stage::Record& s) {
    const string width = to_string(s.phase->lowered.kinds.size());
    write_call(s, "write_record<" + width + ">(block, ", ", double* row");
  }

  void write(const stage::WriteRows& s) {
    const string tile = to_string(s.to == plan_.tiled ? plan_.tile : 0);
    const string type = c_name_of(item(plan_.fields, s.to).type);
    write_call(s, "write_rows<" + tile + ">(block, " + name(s.to) + ", ", ", " + type + "* row");
  }

  // New values that others could see wait in scratch until all are known. Additions come last.
  void write(const stage::RunPhase& s) {
    const std::vector<PhaseParameter>& parameters = s.phase->lowered.parameters;
    const FieldIds& targets = item(plan_.targets, stage_);
    std::vector<FieldIds> copies;
    std::vector<FieldIds> additions;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const FieldId field = parameters[i].field;
      if (parameters[i].use == Use::position) {
        call("fill<-1>", {targets[i]});
        additions.push_back({targets[i], targets[i + 1], field});
      }
      if (parameters[i].is_in_place) continue;
      if (parameters[i].is_partial) call("copy", {field, targets[i]});
      copies.push_back({targets[i], field});
    }
    write_call(s, "block.each_selected<" + to_string(s.phase->items()) + ">(", "");
    code_.line("block.sync();");
    for (const FieldIds& fields : copies) call("copy", fields);
    for (const FieldIds& fields : additions) call("add_in_order", fields);
  }

  const Model& model_;
  const BlockPlan& plan_;
  int stage_ = 0;  // the one that is being written
  BlockSource source_;
  compiler::CodeWriter code_;
  string functions_;
  std::map<const Phase*, Compiled> phases_;
};

}  // namespace

BlockSource emit_block(const Model& model, const BlockPlan& plan) {
  return BlockEmitter(model, plan).run();
}

}  // namespace rcudaenv::agents
