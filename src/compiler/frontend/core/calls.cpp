// Lowers calls, by inlining the function's body.

#include "compiler/frontend/core/names.h"
#include "compiler/frontend/core/times.h"

namespace rcudaenv::compiler {
namespace {

// Stands for an argument that wasn't given. `name` is what the user knows it by.
Value placeholder(const NamedExpr& formal, const std::string& name) {
  ValueData data{formal.expr ? Kind::promise : Kind::missing};
  data.code = formal.expr.get();
  data.problem = name.empty() ? formal.name : name;
  return make_value(std::move(data));
}

bool is_sparse(const Argument& x) { return holds_sparse(x.value); }

}  // namespace

// From the argument `first` on. With `copies`, references to arrays are replaced by their elements,
// since a later argument may write to the array.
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
      append(arguments, *owner->dots);
      continue;
    }
    // A missing argument may be passed on.
    const auto local = is_symbol ? frame().variables.find(expr->name) : frame().variables.end();
    const bool is_missing =
        local != frame().variables.end() && local->second->kind == Kind::missing;
    arguments.push_back({args[i].name,
                         expr == nullptr || is_missing ? nullptr : evaluate_for_use(*expr),
                         is_missing ? local->second->problem : ""});
    if (copies) arguments.back().value = dereference(arguments.back().value);
  }
  return arguments;
}

// The function that is being compiled may be in a package of the user's own.
bool Lowering::is_in_users_code() const {
  const std::string& package = frame().closure->package;
  return !is_in_library() && (package.empty() || package == state_.at.calls[0]->closure->package);
}

Value Lowering::evaluate_call(const Expr& expr) {
  const Restore origin(state_.at.origin, is_in_users_code() ? expr.origin : state_.at.origin);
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
  if (function->builtin == nullptr && !function->frame->closure->is_library) {
    Value result = call_users(function, std::move(arguments));
    dialect.watch_result(result);
    return result;
  }
  const std::string name =
      function->builtin != nullptr ? function->builtin->name : function->frame->closure->name;
  if (name == "[" && !arguments.empty() && is_sparse(arguments[0]))
    arguments[0].value = call_code(library_function("as_ordinary"), {{"", arguments[0].value}});
  if (any_of(arguments, is_sparse) &&
      !is_one_of(name, {"", "(", "holds_sparse", "identity", "is.null", "list"}) &&
      (function->builtin != nullptr || function->frame->function == nullptr)) {
    arguments.insert(arguments.begin(), {{".name", make_text(ir, {name})}, {".f", function}});
    return call_code(library_function("call_on_sparse"), std::move(arguments));
  }
  if (is_in_library()) return call_bare(function, std::move(arguments));

  // Built-ins and the library work on bare numbers, so times and names are followed here.
  arguments = in_common_units(*this, name, std::move(arguments));
  const Value result = dialect.watch_call(name, arguments, at().origin,
                                          [&] { return call_bare(function, arguments); });
  return following_names(*this, name, arguments, with_time(*this, name, arguments, result));
}

Value Lowering::call_bare(const Value& function, Arguments arguments) {
  return function->builtin != nullptr ? call_builtin(*this, *function->builtin, arguments)
                                      : call_code(function, std::move(arguments));
}

// Calls a pure function for the rows in `is_wanted`, whatever branch lowering is in.
Value Lowering::call_where(Term is_wanted, const Value& function, Arguments arguments) {
  const Restore context(state_.at.context, is_wanted);
  const Restore path(state_.at.path, ir.mask(true));
  return call_bare(function, std::move(arguments));
}

// A function that takes another, as sapply() does, may be entered again by way of that one. That
// isn't recursion, so some depth is allowed.
void Lowering::refuse_recursion(const Value& function, const Arguments& arguments) const {
  const auto depth =
      std::count_if(state_.at.calls.begin(), state_.at.calls.end(),
                    [&](const Frame* caller) { return caller->function == function->code; });
  const bool takes_code =
      function->frame->closure->is_library || any_of(arguments, [](const Argument& argument) {
        return argument.value && argument.value->kind == Kind::function;
      });
  if (depth > (takes_code ? 16 : 0))
    refuse("Recursion isn't supported inside a kernel. Use a loop.");
}

Value Lowering::call_code(const Value& function, Arguments arguments) {
  refuse_recursion(function, arguments);
  // The user's helpers get arrays by reference, except for those that must act as R's values do.
  for (Argument& argument : arguments) {
    const KernelArray* array = argument.value ? argument.value->array() : nullptr;
    if (array == nullptr) continue;
    const bool is_for_value = state_.at.consumer != nullptr && array != state_.at.receiver;
    if (function->frame->closure->is_library || array->is_local() ||
        (array->is_number && is_for_value))
      argument.value = dereference(argument.value);
  }
  const Expr& code = *function->code;
  Frame& callee = frames_.emplace_back(Frame{function->frame, function->frame->closure, &code});

  Strings formals;
  for (const NamedExpr& formal : code.args) formals.push_back(formal.name);
  const std::vector<std::size_t> matches = match_arguments(*this, formals, arguments);
  if (contains(formals, "...")) callee.dots.emplace();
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

  return run_body(callee, *code.head);
}

Value Lowering::evaluate_among(Variables variables, const Expr& code) {
  return run_body(
      frames_.emplace_back(Frame{&frame(), frame().closure, nullptr, std::move(variables)}), code);
}

Value Lowering::library_function(const std::string& name) {
  Object arguments;
  arguments.kind = Kind::list;
  Object& text = arguments.fields.emplace_back();
  text.kind = Kind::text;
  text.numbers = {1};
  text.labels = {name};
  return from_object(*frame().closure->environment->compute("library_function", arguments));
}

Value Lowering::callers_function(const std::string& name) {
  const Restore calls(state_.at.calls);
  while (is_in_library() && state_.at.calls.size() > 1) state_.at.calls.pop_back();
  return function_named(name);
}

Value Lowering::run_body(Frame& callee, const Expr& body) {
  const Region region(state_, false);
  state_.at.calls.push_back(&callee);
  if (std::optional<Exit> end = follow([&] { return evaluate(body); })) {
    state_.jumps.returns.push_back(std::move(*end));
  }
  if (state_.jumps.returns.empty()) throw Abandoned();
  Exit exit = join(std::move(state_.jumps.returns));
  callee.variables = std::move(exit.variables);
  return exit.value;
}

}  // namespace rcudaenv::compiler
