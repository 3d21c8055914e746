// Lowers a function of the library once, as a function of the IR, instead of inlining each call.
#include "compiler/frontend/core/lowering.h"
#include "compiler/interpret/interpret.h"
#include "compiler/ir/arrays.h"
#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {
namespace {

bool is_flag(const Value& x) {
  return x->kind == Kind::logical && x->is_scalar() && x->at(0).is_constant();
}

bool is_long(const Value& x) { return x->has_fixed_length() && x->size() > 1; }

// The value of the term `x`, with the dimensions of `model` if it is an array.
Value shaped_like(const Value& model, Term x) {
  if (!is_array(x)) return make_scalar(x);
  ValueData shape{Kind::real, model->length};
  shape.dim = model->dim;
  return with_array(make_value(std::move(shape)), x);
}

Value as_argument(Scope& function, const Value& x) {
  if (is_flag(x)) return x;
  Ir& ir = *x->length->ir;
  return shaped_like(x, is_long(x) ? add_argument(ir, function, Type::array, x->size())
                                   : add_argument(ir, function, Type::real));
}

}  // namespace

Term Lowering::as_one_term(const Value& x, const std::string& what) {
  return is_long(numeric(x)) ? array_of(x) : scalar(x, what);
}

// Lowers `code` as the body of a function of the IR. Its first argument is the mask of the rows
// that want it, so that its loops don't run on the numbers of a branch not taken.
void Lowering::in_function(Scope& scope, const std::function<void()>& code) {
  const Restore failure(state_.failure, no_failure(ir));
  const Restore location(state_.at);
  state_.at.function_scope = scope.id;
  state_.at.context = add_argument(ir, scope, Type::mask);
  state_.at.path = ir.mask(true);
  code();
}

// Runs `finish` on the function's value.
void Lowering::outline(Scope& scope, const Value& function, Arguments arguments,
                       const std::function<void(const Value&)>& finish) {
  in_function(scope, [&] {
    state_.at.is_outlined = true;
    for (Argument& x : arguments) x.value = as_argument(scope, x.value);
    finish(call(function, std::move(arguments)));
  });
}

// `pullback` takes the arguments, the value and its adjoint, and lists the adjoints of the first
// arguments. It may call the function itself.
void Lowering::declare_pullback(const Outlined& outlined, const Value& pullback,
                                Arguments arguments) {
  Scope& rule = ir.add_scope();
  const std::size_t inputs = outlined.scope->variables.size();
  arguments.insert(arguments.end(), 2, {"", outlined.shape});
  outline(rule, pullback, arguments, [&](const Value& adjoints) {
    rule.results = {ir.number(0)};
    for (const Value& x : adjoints->fields) rule.results.push_back(as_one_term(x, "An adjoint"));
    while (rule.results.size() < inputs)
      rule.results.push_back(zero_like(rule.variables[rule.results.size()]));
  });
  outlined.scope->pullback = rule.id;
}

// There is one function for each set of shapes and constant flags.
Value Lowering::call_outlined(const Value& function, const Arguments& arguments,
                              const Value& pullback) {
  std::vector<Terms> shapes;
  Terms actual = {ir.mask(true)};
  for (const Argument& argument : arguments) {
    const Value& x = argument.value;
    const Term term = as_one_term(x, "An argument");
    shapes.push_back(is_flag(x) ? Terms{term} : (is_long(x) ? extents_of(x) : Terms()));
    if (is_long(x)) shapes.back().push_back(ir.index(x->size()));
    if (!is_flag(x)) actual.push_back(term);
  }

  const std::pair key(function->code, shapes);
  if (outlined_.count(key) == 0) {
    Scope& scope = ir.add_scope();
    outline(scope, function, arguments, [&](const Value& value) {
      const Term result = as_one_term(value, "The result");
      const Terms used = slice_of(scope, {result}).variables;
      outlined_[key] = {&scope, result, shaped_like(value, result),
                        contains(used, scope.variables[0])};
    });
    if (pullback) declare_pullback(outlined_[key], pullback, arguments);
  }

  const Outlined& outlined = outlined_[key];
  const bool is_constant = all_of(actual, [](Term x) { return x.is_constant(); });
  if (outlined.uses_mask && !is_constant) actual[0] = mask();
  const Term result = compiler::call(*outlined.scope, outlined.result, actual);
  return shaped_like(outlined.shape,
                     is_constant && !is_array(result) ? fold_fully(result) : result);
}

}  // namespace rcudaenv::compiler
