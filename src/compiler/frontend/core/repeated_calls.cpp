// Compiles one of the user's functions once, if inlining all of its calls would make too much code.
//
// Inlining lets work on the parameters leave the rows, and lets formulas be rewritten across calls.
// So it goes on until repeats of large functions have used up a budget. After that, a call becomes
// a function of the IR, whose arguments are the numbers in the call's own arguments and in the
// variables that it reads from enclosing functions.
#include "compiler/frontend/core/lowering.h"
#include "compiler/frontend/core/names.h"
#include "compiler/frontend/numerics/stabilise.h"
#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {
namespace {

constexpr std::size_t large_function = 100;  // nodes
constexpr std::size_t inlining_budget = 5000;

// A function is differentiated in each argument for each result.
constexpr std::size_t max_arguments = 128;
constexpr std::size_t max_results = 32;

using Captures = std::set<std::pair<Frame*, std::string>>;

void add_captures(const Value& x, Captures& captures);

void add_captures(const Expr& code, Frame* frame, Captures& captures) {
  Frame* owner = frame;
  while (owner != nullptr && owner->variables.count(code.name) == 0) owner = owner->parent;
  if (owner != nullptr && captures.emplace(owner, code.name).second)
    add_captures(owner->variables[code.name], captures);
  if (code.head) add_captures(*code.head, frame, captures);
  for (const NamedExpr& arg : code.args) {
    if (arg.expr) add_captures(*arg.expr, frame, captures);
  }
}

// The variables of enclosing calls that the functions in `x` may read.
void add_captures(const Value& x, Captures& captures) {
  if (x->kind == Kind::function && x->code != nullptr) add_captures(*x->code, x->frame, captures);
  for (const Value& field : x->fields) add_captures(field, captures);
}

bool has_dots_around(const Frame* frame) {
  return frame != nullptr && (frame->dots || has_dots_around(frame->parent));
}

// `x`, with `f(term)` for each of its numbers that isn't a constant. Null if they can't be listed.
Value with_terms(const Value& x, const std::function<Term(Term)>& f) {
  const bool is_function = x->kind == Kind::function && !has_dots_around(x->frame);
  if (x->is_assigned.exists() || x->is_first.exists()) return nullptr;
  if (is_function) return x;
  if (x->kind == Kind::list) {
    const auto fields = transformed(x->fields, [&](const Value& y) { return with_terms(y, f); });
    return contains(fields, nullptr) ? nullptr : with(x, [&](ValueData& y) { y.fields = fields; });
  }
  if (!x->is_vector() || !x->has_fixed_length() || x->size() > static_cast<int>(max_arguments))
    return nullptr;
  Terms items;
  for (int i = 0; i < x->size(); ++i) {
    const Term item = x->at(i);
    items.push_back(item.is_constant() ? item : f(item));
  }
  return with_numbers(x, make_vector(*x->length->ir, items, x->kind));
}

// Whether listed values differ only in numbers that aren't constants.
bool have_same_form(const Value& x, const Value& y) {
  const auto fit = [](Term a, Term b) {
    return a.is_constant() || b.is_constant() ? a == b : a->approximate == b->approximate;
  };
  const auto all_match = [](const auto& a, const auto& b, const auto& match) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(), match);
  };
  return x->kind == y->kind && x->code == y->code && x->builtin == y->builtin &&
         x->frame == y->frame && x->dim == y->dim && x->is_array == y->is_array &&
         x->labels == y->labels && x->time == y->time && x->sample_shape == y->sample_shape &&
         x->has_lost_names == y->has_lost_names && have_same_names(x, y) &&
         all_match(x->fields, y->fields, have_same_form) &&
         (!x->is_vector() || all_match(x->elements->items, y->elements->items, fit));
}

// Whether the caller's arithmetic may need to look inside a result, to keep a tail's digits or to
// keep a logarithm from underflow.
bool must_stay_visible(const Lowering& lowering, const Value& x) {
  const auto is_so = [&](Term y) {
    return lowering.tails.is_probability(y) || (!lowering.is_quick() && has_exponential(y));
  };
  return (x->is_listed() && any_of(x->elements->items, is_so)) ||
         any_of(x->fields, [&](const Value& field) { return must_stay_visible(lowering, field); });
}

// `x`, which stands for `model` on the other side of a call.
Term as_approximate_as(Term model, Term x) { return model->approximate ? apply(Op::quick, x) : x; }

// One list of a call's function, its arguments, and the variables that those capture.
Value inputs_of(Ir& ir, const Value& function, const Arguments& arguments,
                const Captures& captures) {
  ValueData inputs{Kind::list, ir.number(0)};
  Strings names = {""};
  inputs.fields = {function};
  for (const Argument& x : arguments) {
    names.push_back(x.name);
    inputs.fields.push_back(x.value);
  }
  for (const auto& [frame, name] : captures) inputs.fields.push_back(frame->variables[name]);
  inputs.names = std::make_shared<Strings>(names);
  return make_value(std::move(inputs));
}

}  // namespace

Value Lowering::call_users(const Value& function, Arguments arguments) {
  const bool is_repeat = large_functions_.count(function->code) > 0;
  if (is_repeat && state_.repeated_nodes > inlining_budget && !policy.has_effects) {
    if (Value result = call_shared(function, arguments)) return result;
  }
  const std::size_t repeated = state_.repeated_nodes;
  const std::size_t before = ir.size();
  Value result = call_code(function, std::move(arguments));
  const std::size_t nodes = ir.size() - before;
  if (nodes >= large_function && !must_stay_visible(*this, result))
    large_functions_.insert(function->code);
  if (is_repeat) state_.repeated_nodes = repeated + nodes;
  return result;
}

// Null if the call must be inlined.
Value Lowering::call_shared(const Value& function, const Arguments& arguments) {
  if (any_of(arguments, [](const Argument& x) { return !x.value; })) return nullptr;
  Captures captures;
  add_captures(function, captures);
  for (const Argument& x : arguments) add_captures(x.value, captures);
  Terms actual = {mask() & ~state_.failure.failed};
  const Value inputs = with_terms(inputs_of(ir, function, arguments, captures),
                                  [&](Term x) { return actual.emplace_back(to_real(x)); });
  if (!inputs || actual.size() == 1 || actual.size() > max_arguments) return nullptr;

  const auto share = [&](Shared& shared) {
    const Value own = with_terms(inputs, [&](Term x) {
      return as_approximate_as(x, add_argument(ir, *shared.scope, Type::real));
    });
    auto field = own->fields.begin() + 1;
    Arguments given = arguments;
    for (Argument& x : given) x.value = *field++;
    std::deque<Restore<Value>> rebound;
    for (const auto& [frame, name] : captures)
      rebound.emplace_back(frame->variables[name], *field++);

    std::size_t results = 0;
    const Value value = call_code(function, given);
    const Value listed = with_terms(value, [&](Term x) { return ++results, to_real(x); });
    Captures escaping;
    add_captures(value, escaping);
    if (results <= max_results && escaping.empty()) shared.value = listed;
    shared.failure = state_.failure;
  };

  std::deque<Shared>& known = shared_[function->code];
  auto shared = std::find_if(known.begin(), known.end(),
                             [&](const Shared& x) { return have_same_form(x.inputs, inputs); });
  if (shared == known.end()) {
    Shared made{inputs, &ir.add_scope()};
    succeeds([&] { in_function(*made.scope, [&] { share(made); }); });
    shared = known.insert(known.end(), made);
  }
  if (!shared->value) return nullptr;

  const auto result = [&](Term x) {
    return as_approximate_as(x, compiler::call(*shared->scope, x, actual));
  };
  const Failure& failure = shared->failure;
  add_failure({less(ir.number(0), result(logical(failure.failed))), result(failure.site),
               result(failure.detail)});
  return with_terms(shared->value, result);
}

}  // namespace rcudaenv::compiler
