#include "compiler/frontend/core/builtin.h"

#include "compiler/frontend/core/lowering.h"

namespace rcudaenv::compiler {

Formals::Formals(const char* text) {
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find(", "));
    is_optional.push_back(word.back() == '?');
    names.emplace_back(word.substr(0, word.find('?')));
    rest.remove_prefix(std::min(rest.size(), word.size() + 2));
  }
}

Value Call::numbers(std::size_t i) const { return lowering.numeric(args[i]); }

Term Call::length(std::size_t i, const std::string& what) const {
  return lowering.count(lowering.scalar(numbers(i), what));
}

std::vector<std::size_t> match_arguments(const Lowering& lowering, const Strings& formals,
                                         const Arguments& arguments) {
  const std::size_t none = formals.size();
  const auto dots = static_cast<std::size_t>(index_of(formals, "..."));
  std::vector<std::size_t> matches(arguments.size(), none);
  std::vector<bool> is_taken(formals.size());

  for (const bool is_exact : {true, false}) {
    const std::vector<bool> was_taken = is_taken;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const std::string& name = arguments[i].name;
      if (name.empty() || matches[i] != none) continue;
      for (std::size_t formal = 0; formal < (is_exact ? none : dots); ++formal) {
        const bool fits = is_exact ? formals[formal] == name : formals[formal].rfind(name, 0) == 0;
        if (!fits || was_taken[formal]) continue;
        if (matches[i] != none) lowering.refuse("`" + name + "` matches more than one argument.");
        if (is_taken[formal])
          lowering.refuse("The argument `" + formals[formal] + "` is given twice.");
        matches[i] = formal;
        is_taken[formal] = true;
      }
    }
  }

  std::size_t next = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (matches[i] != none) continue;
    const std::string& name = arguments[i].name;
    while (next < dots && is_taken[next]) ++next;
    matches[i] = name.empty() && next < dots ? next++ : dots;
    if (matches[i] != none) continue;
    lowering.refuse(name.empty() ? "It has more arguments than the function takes in a kernel."
                                 : "The function has no argument `" + name + "` in a kernel.");
  }
  return matches;
}

Value call_builtin(Lowering& lowering, const Builtin& builtin, const Arguments& arguments) {
  const std::string name = "`" + std::string(builtin.name) + "()`";
  if (builtin.form != nullptr) lowering.refuse(name + " must be called directly.");
  const auto& [formals, is_optional] = builtin.formals;
  const std::vector<std::size_t> matches = match_arguments(lowering, formals, arguments);

  Call call{lowering, lowering.ir, {}, {}};
  for (std::size_t formal = 0; formal < formals.size(); ++formal) {
    const bool is_dots = formals[formal] == "...";
    if (!is_dots) call.args.emplace_back();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (matches[i] != formal) continue;
      const bool is_reference = formal == 0 && builtin.takes_reference;
      const Value value =
          is_reference ? arguments[i].value : lowering.dereference(arguments[i].value);
      const bool is_empty = !value || value->kind == Kind::missing;
      const bool is_operand = builtin.name[0] == '+' || builtin.name[0] == '-';
      const bool may_miss = builtin.name[0] == '[' || (is_optional[formal] && !is_operand);
      if (!arguments[i].missing.empty() && !may_miss)
        lowering.refuse("The argument `" + arguments[i].missing + "` is missing, with no default.");
      if (is_dots && is_empty && builtin.name[0] != '[')
        lowering.refuse("An argument of " + name + " is empty.");
      const bool is_only_kept = !is_empty && value->is_undecided() && name == "`list()`";
      if (!is_empty && value->kind == Kind::unusable && !is_only_kept)
        lowering.refuse(value->problem);
      if (is_dots) call.dots.push_back({arguments[i].name, is_empty ? nullptr : value});
      if (!is_dots && !is_empty) call.args.back() = value;
    }
    if (!is_dots && !call.args.back() && !is_optional[formal]) {
      lowering.refuse("The argument `" + formals[formal] + "` of " + name + " is missing.");
    }
  }
  return builtin.implementation(call);
}

}  // namespace rcudaenv::compiler
