#include "compiler/frontend/builtins/builtins.h"

#include "compiler/frontend/lower.h"

namespace rcudaenv::compiler {
namespace {

void add_refused(BuiltinTable& table, const Builtins& group, const char* problem = nullptr) {
  for (Builtin builtin : group) {
    const std::string name = builtin.name;
    const std::string message =
        problem != nullptr ? problem : "`" + name + "()` works only in a `cuda_kernel()`.";
    builtin.implementation = [=](const Call& call) -> Value { call.lowering.refuse(message); };
    table.emplace(name, builtin);
  }
}

}  // namespace

BuiltinTable builtins_with(std::vector<Builtins> groups) {
  BuiltinTable table;
  append(groups, {apply_builtins(), constant_builtins(), form_builtins(), functional_builtins(),
                  label_builtins(), list_builtins(), math_builtins(), product_builtins(),
                  subscript_builtins(), summary_builtins(), type_builtins(), vector_builtins()});
  for (const Builtins& group : groups) {
    for (const Builtin& builtin : group) table.emplace(builtin.name, builtin);
  }

  // These leave the names that the table already has as they are.
  add_refused(table, grid_builtins());
  add_refused(table, print_builtins());
  add_refused(table, draw_builtins(),
              "Random numbers can be drawn only in an environment: see `?cuda_env_spec`. "
              "Elsewhere, pass them in.");
  return table;
}

Strings builtin_names() {
  Strings names;
  for (const auto& [name, builtin] : builtins_with({})) names.push_back(name);
  return names;
}

}  // namespace rcudaenv::compiler
