// Calls: matching arguments, and running a function's body in place.
#include <algorithm>
#include <sstream>

#include "compiler/frontend/builtins.h"
#include "compiler/frontend/times.h"
#include "compiler/frontend/whole_sample.h"
#include "compiler/interpret/interpret.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

struct Signature {
  Strings formals;
  std::vector<bool> is_optional;
};

struct Entry {
  Builtin builtin;
  Signature signature;
};

Signature parse(const char* text) {
  Signature signature;
  std::istringstream words(text);
  for (std::string word; std::getline(words >> std::ws, word, ',');) {
    signature.is_optional.push_back(word.back() == '?');
    signature.formals.push_back(word.substr(0, word.find('?')));
  }
  return signature;
}

const std::map<std::string, Entry>& entries() {
  static const auto table = [] {
    std::map<std::string, Entry> all;
    for (const Builtins& group :
         {form_builtins(), label_builtins(), math_builtins(), subscript_builtins(),
          summary_builtins(), thread_builtins(), vector_builtins()}) {
      for (const Builtin& builtin : group) all[builtin.name] = {builtin, parse(builtin.signature)};
    }
    return all;
  }();
  return table;
}

Strings names_of(const Arguments& arguments) {
  Strings names;
  for (const Argument& argument : arguments) names.push_back(argument.name);
  return names;
}

Value call_builtin(Lowering& lowering, const Builtin& builtin, const Arguments& arguments) {
  const std::string name = "`" + std::string(builtin.name) + "()`";
  if (builtin.form != nullptr) lowering.refuse(name + " must be called directly.");
  const auto& [formals, is_optional] = entries().at(builtin.name).signature;
  const std::vector<std::size_t> matches = match_arguments(lowering, formals, names_of(arguments));

  Call call{lowering, lowering.ir, {}, {}};
  for (std::size_t formal = 0; formal < formals.size(); ++formal) {
    const bool is_dots = formals[formal] == "...";
    if (!is_dots) call.args.emplace_back();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (matches[i] != formal) continue;
      const bool is_reference = formal == 0 && builtin.takes_reference;
      const Value value = is_reference ? arguments[i].value : lowering.snapshot(arguments[i].value);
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

// Stands for an argument that wasn't given. `name` is what the user knows it by.
Value placeholder(const NamedExpr& formal, const std::string& name) {
  ValueData data{formal.expr ? Kind::promise : Kind::missing};
  data.code = formal.expr.get();
  data.problem = name.empty() ? formal.name : name;
  return make_value(std::move(data));
}

}  // namespace

const Builtin* find_builtin(const std::string& name) {
  const auto found = entries().find(name);
  return found != entries().end() ? &found->second.builtin : nullptr;
}

Strings builtin_names() {
  Strings names;
  for (const auto& [name, entry] : entries()) names.push_back(name);
  return names;
}

std::vector<std::size_t> match_arguments(const Lowering& lowering, const Strings& formals,
                                         const Strings& names) {
  const std::size_t none = formals.size();
  const auto dots =
      static_cast<std::size_t>(std::find(formals.begin(), formals.end(), "...") - formals.begin());
  std::vector<std::size_t> matches(names.size(), none);
  std::vector<bool> is_taken(formals.size());

  for (const bool is_exact : {true, false}) {
    const std::vector<bool> was_taken = is_taken;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (names[i].empty() || matches[i] != none) continue;
      for (std::size_t formal = 0; formal < (is_exact ? none : dots); ++formal) {
        const bool fits =
            is_exact ? formals[formal] == names[i] : formals[formal].rfind(names[i], 0) == 0;
        if (!fits || was_taken[formal]) continue;
        if (matches[i] != none)
          lowering.refuse("`" + names[i] + "` matches more than one argument.");
        if (is_taken[formal])
          lowering.refuse("The argument `" + formals[formal] + "` is given twice.");
        matches[i] = formal;
        is_taken[formal] = true;
      }
    }
  }

  std::size_t next = 0;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (matches[i] != none) continue;
    while (next < dots && is_taken[next]) ++next;
    matches[i] = names[i].empty() && next < dots ? next++ : dots;
    if (matches[i] != none) continue;
    lowering.refuse(names[i].empty()
                        ? "It has more arguments than the function takes in a kernel."
                        : "The function has no argument `" + names[i] + "` in a kernel.");
  }
  return matches;
}

Arguments Lowering::evaluate_arguments(const std::vector<NamedExpr>& args, std::size_t first,
                                       bool copies) {
  Arguments arguments;
  for (std::size_t i = first; i < args.size(); ++i) {
    const Expr* expr = args[i].expr.get();
    const bool is_symbol = expr != nullptr && expr->form == Expr::Form::symbol;
    if (is_symbol && expr->name == "...") {
      const Frame* owner = &frame();
      while (owner != nullptr && !owner->dots) owner = owner->parent;
      if (owner == nullptr) refuse("`...` is used in a function that has none.");
      arguments.insert(arguments.end(), owner->dots->begin(), owner->dots->end());
      continue;
    }
    // A missing argument may be passed on.
    const auto local = is_symbol ? frame().variables.find(expr->name) : frame().variables.end();
    const bool is_missing =
        local != frame().variables.end() && local->second->kind == Kind::missing;
    arguments.push_back({args[i].name,
                         expr == nullptr || is_missing ? nullptr : evaluate_for_use(*expr),
                         is_missing ? local->second->problem : ""});
    // A later argument may write to a kernel's array.
    if (copies) arguments.back().value = snapshot(arguments.back().value);
  }
  return arguments;
}

// The function that is being compiled may be in a package of the user's own.
bool Lowering::is_in_users_code() const {
  const std::string& package = frame().home->package;
  return !is_in_library() && (package.empty() || package == state_.calls[0]->home->package);
}

Value Lowering::evaluate_call(const Expr& expr) {
  const Restore origin(state_.origin, is_in_users_code() ? expr.origin : state_.origin);
  const Value function = expr.name.empty() ? evaluate(*expr.head) : function_named(expr.name);
  if (function->builtin != nullptr && function->builtin->form != nullptr) {
    return function->builtin->form(*this, expr);
  }
  const bool copies = function->builtin != nullptr && !function->builtin->takes_reference;
  return call(function, evaluate_arguments(expr.args, 0, copies));
}

Value Lowering::call(const Value& function, Arguments arguments) {
  if (function->kind == Kind::unusable) refuse(function->problem);
  if (function->kind != Kind::function)
    refuse("Only a function can be called, not " + describe(function) + ".");
  if (function->is_first.exists()) {
    return branch(
        function->is_first, [&] { return call(function->fields[0], arguments); },
        [&] { return call(function->fields[1], arguments); });
  }
  if (function->builtin == nullptr && !function->frame->home->is_library) {
    Value result = call_code(function, std::move(arguments));
    returned_ = wider(returned_, result->reach);
    return result;
  }
  if (is_in_library()) return call_bare(function, std::move(arguments));
  return call_for_user(
      function->builtin != nullptr ? function->builtin->name : function->frame->home->name,
      function, std::move(arguments));
}

Value Lowering::call_bare(const Value& function, Arguments arguments) {
  return function->builtin != nullptr ? call_builtin(*this, *function->builtin, arguments)
                                      : call_code(function, std::move(arguments));
}

// R's functions are written for bare numbers. What those stand for is followed here.
Value Lowering::call_for_user(const std::string& name, const Value& function, Arguments arguments) {
  arguments = in_common_units(*this, name, std::move(arguments));
  const Restore returned(returned_, {});
  const Value result = call_bare(function, arguments);
  const Reach reach =
      reach_of({name, arguments, returned_, state_.origin}, result, warnings_.signs);
  return with_time(*this, name, arguments, with_reach(result, reach));
}

// For a function that does nothing but compute.
Value Lowering::call_where(Term is_wanted, const Value& function, Arguments arguments) {
  const Restore context(state_.context, is_wanted);
  const Restore path(state_.path, ir.mask(true));
  return call_bare(function, std::move(arguments));
}

// A function that is handed another may be entered again by way of that one, without recurring.
void Lowering::refuse_recursion(const Value& function, const Arguments& arguments) const {
  const auto depth =
      std::count_if(state_.calls.begin(), state_.calls.end(),
                    [&](const Frame* caller) { return caller->function == function->code; });
  const bool takes_code =
      function->frame->home->is_library ||
      std::any_of(arguments.begin(), arguments.end(), [](const Argument& argument) {
        return argument.value && argument.value->kind == Kind::function;
      });
  if (depth > (takes_code ? 16 : 0))
    refuse("Recursion isn't supported inside a kernel. Use a loop.");
}

Value Lowering::call_code(const Value& function, Arguments arguments) {
  refuse_recursion(function, arguments);
  for (Argument& argument : arguments) {
    const KernelArray* array = argument.value ? argument.value->array() : nullptr;
    if (array == nullptr) continue;
    const bool is_for_value = state_.user != nullptr && array != state_.receiver;
    if (function->frame->home->is_library || array->is_local() ||
        (array->is_number && is_for_value))
      argument.value = snapshot(argument.value);
  }
  const Expr& code = *function->code;
  Frame& callee = frames_.emplace_back(Frame{function->frame, function->frame->home, &code});

  Strings formals;
  for (const NamedExpr& formal : code.args) formals.push_back(formal.name);
  const std::vector<std::size_t> matches = match_arguments(*this, formals, names_of(arguments));
  if (std::count(formals.begin(), formals.end(), "...") > 0) callee.dots.emplace();
  std::map<std::string, std::string> passed_on;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (formals[matches[i]] == "...") {
      callee.dots->push_back(std::move(arguments[i]));
    } else if (arguments[i].value) {
      callee.variables[formals[matches[i]]] = arguments[i].value;
    } else {
      passed_on[formals[matches[i]]] = arguments[i].missing;
    }
  }
  for (const NamedExpr& formal : code.args) {
    if (formal.name == "..." || callee.variables.count(formal.name) > 0) continue;
    callee.missing.insert(formal.name);
    callee.variables[formal.name] = placeholder(formal, passed_on[formal.name]);
  }

  const Term context = mask();
  const Restore state(state_);
  const Restore jumps(jumps_, {});
  const Restore ended(paths_ended_);
  state_.context = context;
  state_.path = ir.mask(true);
  state_.calls.push_back(&callee);
  if (std::optional<Exit> end = attempt([&] { return evaluate(*code.head); })) {
    jumps_.returns.push_back(std::move(*end));
  }
  if (jumps_.returns.empty()) throw Abandoned();
  Exit exit = join(std::move(jumps_.returns));
  callee.variables = std::move(exit.variables);
  return exit.value;
}

// The function's first argument is the mask of the rows that want it, so that its loops don't run
// on the numbers of a branch not taken.
Value Lowering::call_outlined(const Value& function, const Arguments& arguments) {
  Terms flags;
  Terms actual = {ir.mask(true)};
  for (const Argument& argument : arguments) {
    const Term x = scalar(numeric(argument.value), "An argument");
    const bool is_flag = argument.value->kind == Kind::logical && x.is_constant();
    flags.push_back(is_flag ? x : ir.mask(false));
    if (!is_flag) actual.push_back(x);
  }

  const std::pair key(function->code, flags);
  if (outlined_.count(key) == 0) {
    Scope& scope = ir.add_scope();
    const Restore function_scope(function_scope_, scope.id);
    const Restore failure(failure_, no_failure());
    const Restore state(state_);
    state_.context = add_argument(ir, scope, Type::mask);
    state_.path = ir.mask(true);
    Arguments formal = arguments;
    for (std::size_t i = 0; i < flags.size(); ++i) {
      if (flags[i]->type == Type::mask)
        formal[i].value = make_scalar(add_argument(ir, scope, Type::real));
    }
    const Term result = scalar(call(function, formal), "The result");
    const Terms used = slice_of(scope, {result}).variables;
    outlined_[key] = {&scope, result, std::count(used.begin(), used.end(), scope.variables[0]) > 0};
  }

  const Outlined& outlined = outlined_[key];
  const bool is_constant =
      std::all_of(actual.begin(), actual.end(), [](Term x) { return x.is_constant(); });
  if (outlined.uses_mask && !is_constant) actual[0] = mask();
  const Term result = compiler::call(*outlined.scope, outlined.result, actual);
  return make_scalar(is_constant ? fold_fully(result) : result);
}

}  // namespace rcudaenv::compiler
