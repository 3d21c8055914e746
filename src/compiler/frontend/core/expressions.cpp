// Lowers constants, names and assignments.

#include "compiler/frontend/core/lowering.h"

namespace rcudaenv::compiler {
namespace {

// Longer vectors go to a kernel as tables, not as text.
constexpr int max_listed_constants = 256;

std::string not_found(const std::string& name) { return "`" + name + "` isn't found."; }

}  // namespace

Value Lowering::evaluate(const Expr& expr) {
  check_stack();
  spend(1);

  if (expr.form == Expr::Form::constant) return from_object(*expr.constant);
  if (expr.form == Expr::Form::symbol) return read(expr.name);
  if (expr.form == Expr::Form::call) return evaluate_call(expr);
  ValueData function{Kind::function};
  function.code = &expr;
  function.frame = &frame();
  return make_value(std::move(function));
}

// For an argument, or for the right side of an assignment to the name `receiver`.
Value Lowering::evaluate_for_use(const Expr& expr, const std::string& receiver) {
  if (state_.at.consumer != nullptr) return evaluate(expr);
  const auto named = frame().variables.find(receiver);
  const Restore<const Frame*> consumer(state_.at.consumer, &frame());
  const Restore<const KernelArray*> array(
      state_.at.receiver, named != frame().variables.end() ? named->second->array() : nullptr);
  return evaluate(expr);
}

Value Lowering::from_object(const Object& object) {
  if (const auto known = objects_.find(&object); known != objects_.end()) return known->second;

  ValueData x{object.kind};
  if (x.is_vector()) {
    const int length = count_of(object.numbers);
    Terms numbers;
    if (length <= max_listed_constants) {
      for (const double number : object.numbers) numbers.push_back(ir.number(number));
      x = *make_vector(ir, numbers, object.kind);
    } else {
      const int table = ir.add_table({0, length, object.numbers});
      x = *make_view(ir.number(length), object.kind, [=](Term position) {
        return ir.make(Op::lookup, {place_within(position, length)}, table);
      });
      x.elements->constants = &object.numbers;
    }
    x.time = object.time;
    if (object.likeness != Likeness::none)
      x.sample_shape = {SampleShape::Of::outside, nullptr, object.likeness};
    if (!x.is_numeric()) x.labels = std::make_shared<Strings>(object.labels);
  } else if (object.kind == Kind::list) {
    x.length = ir.number(count_of(object.fields));
    for (const Object& field : object.fields) x.fields.push_back(from_object(field));
  } else if (object.closure != nullptr) {
    x.code = object.closure->function.get();
    x.frame = &frames_.emplace_back(Frame{nullptr, object.closure});
  } else if (object.kind == Kind::function) {
    x.builtin = &policy.builtins.at(object.text);
  } else {
    x.problem = object.text;
  }
  x.is_array = object.dim.size() == 1;
  if (!x.is_array) x.dim = object.dim;
  if (!object.names.empty()) x.names = std::make_shared<Strings>(object.names);
  if (!object.row_names.empty()) x.row_names = std::make_shared<Strings>(object.row_names);
  if (!object.column_names.empty()) x.column_names = std::make_shared<Strings>(object.column_names);
  return objects_[&object] = make_value(std::move(x));
}

Value Lowering::force(Frame& owner, const std::string& name) {
  Value promise = owner.variables[name];
  if (promise->kind != Kind::promise) return promise;
  owner.variables[name] = make_unusable("The default of `" + name + "` depends on itself.");
  const Restore calls(state_.at.calls);
  state_.at.calls.push_back(&owner);
  return owner.variables[name] = evaluate(*promise->code);
}

void Lowering::force_promises(const std::set<std::string>& names) {
  for (const std::string& name : names) {
    if (frame().variables.count(name) > 0) force(frame(), name);
  }
}

// Looks from the frame `start` outwards, and then among the free variables. Null if there is none.
Value Lowering::find(const std::string& name, bool must_be_function, Frame* start) {
  for (Frame* owner = start; owner != nullptr; owner = owner->parent) {
    if (owner->variables.count(name) == 0) continue;
    // `log(x)` in a function with the argument `log = FALSE` needn't wait for that default.
    const Value& held = owner->variables[name];
    if (must_be_function && held->kind == Kind::promise && held->code->form == Expr::Form::constant)
      continue;
    Value value = force(*owner, name);
    if (!must_be_function || value->kind == Kind::function || value->kind == Kind::unusable)
      return value;
  }
  const Object* object = frame().closure->environment->find(name, must_be_function);
  return object != nullptr ? from_object(*object) : nullptr;
}

Value Lowering::read(const std::string& name) {
  Value value = find(name);
  if (!value) refuse(not_found(name));
  if (value->kind == Kind::unusable && !value->is_undecided()) refuse(value->problem);
  if (value->kind == Kind::missing)
    refuse("The argument `" + value->problem + "` is missing, with no default.");
  if (!value->is_assigned.exists()) return value;
  fail(~value->is_assigned, not_found(name));
  return with(value, [](ValueData& x) { x.is_assigned = {}; });
}

Value Lowering::function_named(const std::string& name) {
  Value function = find(name, true, &frame());
  if (name == "<<-") {
    refuse(std::string("A function can't change variables outside itself. Return the value") +
           (policy.has_effects ? ", or assign to an array's element with `<-`." : "."));
  }
  if (!function) refuse("The function " + not_found(name));
  if (function->kind == Kind::unusable) refuse(function->problem);
  return function;
}

// `f(x, i) <- value` is `x <- "f<-"(x, i, value = value)`.
Value Lowering::assign(const Expr& target, const Value& value, bool is_write_back) {
  const bool is_quoted_name = target.form == Expr::Form::constant && !target.name.empty();
  if (target.form == Expr::Form::symbol || is_quoted_name) {
    KernelArray* array = value->array();
    if (array != nullptr && array->name.empty()) array->name = target.name;
    const bool is_copied =
        array != nullptr && (array->is_number || array->is_local()) && !is_write_back;
    frame().missing.erase(target.name);
    return frame().variables[target.name] = is_copied ? dereference(value) : value;
  }
  if (target.form != Expr::Form::call || target.name.empty() || target.args.empty() ||
      !target.args[0].expr) {
    refuse("The left side of an assignment must be a name, or a part of one.");
  }
  const bool is_field = target.name == "$" && target.args.size() == 2 && target.args[1].expr;
  const Value replace = function_named(is_field ? "[[<-" : target.name + "<-");
  Arguments arguments = {{"", evaluate(*target.args[0].expr)}};
  append(arguments, is_field ? Arguments{{"", make_text(ir, {target.args[1].expr->name})}}
                             : evaluate_arguments(target.args, 1));
  arguments.push_back({"value", value});
  assign(*target.args[0].expr, call(replace, std::move(arguments)), true);
  return value;
}

}  // namespace rcudaenv::compiler
