// The built-ins for values that are known while compiling, on which R itself can be run.
#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/builtins/lists.h"
#include "compiler/interpret/interpret.h"

namespace rcudaenv::compiler {
namespace {

constexpr int max_known = 200000;

Value run_in_r(Lowering& lowering, const std::string& name, const Arguments& given) {
  Object arguments;
  arguments.kind = Kind::list;
  for (const Argument& x : given) {
    arguments.names.push_back(x.name);
    arguments.fields.push_back(
        to_object(lowering, x.value, x.name.empty() ? "An argument" : "`" + x.name + "`"));
  }
  Environment& library = *lowering.frame().closure->environment;
  const Object* result = library.compute(name, arguments);
  if (result->kind == Kind::unusable) lowering.refuse(result->text);
  return lowering.from_object(*result);
}

// R can't be given a date or a time, so the library takes one as unknown.
bool has_time(const Value& x) {
  return x->time.form != Time::Form::none || any_of(x->fields, has_time);
}

// The choices are the default of the argument, unless they are given.
Value match_arg(Lowering& lowering, const Expr& call) {
  std::vector<const Expr*> args = match_code(lowering, {"arg", "choices", "several.ok"}, call);
  if (args[0] == nullptr) lowering.refuse("An argument is missing.");
  if (const Expr* function = lowering.frame().function; args[1] == nullptr && function != nullptr) {
    for (const NamedExpr& formal : function->args) {
      if (args[0]->form == Expr::Form::symbol && formal.name == args[0]->name)
        args[1] = formal.expr.get();
    }
  }
  if (args[1] == nullptr) lowering.refuse("It needs `choices`, or an argument with a default.");
  Arguments arguments;
  for (const Expr* arg : args) {
    if (arg != nullptr) arguments.push_back({"", lowering.evaluate(*arg)});
  }
  return run_in_r(lowering, "match.arg", arguments);
}

Value internal(Lowering& lowering, const Expr& call) {
  Arguments names;
  for (const NamedExpr& arg : call.args)
    names.push_back({"", make_text(lowering.ir, {arg.expr ? arg.expr->name : ""})});
  return run_in_r(lowering, ":::", names);
}

}  // namespace

bool is_known(Lowering& lowering, const Value& x) {
  if (x->kind == Kind::list)
    return all_of(x->fields, [&](const Value& field) { return is_known(lowering, field); });
  if (!x->is_vector() || !x->has_fixed_length() || x->size() > max_known) return false;
  for (int i = 0; i < x->size(); ++i) {
    if (!fold_fully(x->at(i)).is_constant()) return false;
  }
  return true;
}

Object to_object(Lowering& lowering, const Value& x, const std::string& what) {
  if (x->kind == Kind::unusable) lowering.refuse(x->problem);
  if (x->kind == Kind::function) lowering.refuse(what + " can't be a function.");
  if (x->time.form != Time::Form::none) lowering.refuse(what + " can't be a date or a time.");
  Object object;
  object.kind = x->kind;
  if (has_names(x)) object.names = *x->names;
  for (const Value& field : x->fields) object.fields.push_back(to_object(lowering, field, what));
  if (x->kind == Kind::list) return object;
  if (const auto* table = x->elements->constants; table && x->length.equals(count_of(*table))) {
    object.numbers = *table;
  } else if (is_known(lowering, x)) {
    for (const Term item : lowering.items(x)) object.numbers.push_back(fold_fully(item)->number);
  } else {
    lowering.refuse(what + " can't depend on the data, the parameters or a long loop.");
  }
  if (x->has_labels()) object.labels = *x->labels;
  object.dim = x->dim;
  return object;
}

Builtins constant_builtins() {
  return {
      {"computed_in_r", "what, ...",
       [](const Call& call) {
         return run_in_r(call.lowering, constant_text(call[0]).value_or(""), call.dots);
       }},
      {"is_known", "x",
       [](const Call& call) {
         return answer(call, !has_time(call[0]) && is_known(call.lowering, call[0]));
       }},
      form("match.arg", match_arg),
      form(":::", internal),
  };
}

}  // namespace rcudaenv::compiler
