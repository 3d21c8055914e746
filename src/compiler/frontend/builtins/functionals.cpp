// The intrinsics that call an R function, on which the library builds.

#include "compiler/autodiff/differentiator.h"
#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/builtins/lists.h"
#include "compiler/frontend/builtins/selection.h"
#include "compiler/ir/arrays.h"
#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {
namespace {

using Work = Lowering::Work;

// cumsum() and its kin, which start from `neutral`.
Value running(const Call& call) {
  Lowering& lowering = call.lowering;
  const Value x = call.numbers(1);
  const auto combine = [&lowering, function = call[0]](Term before, Term element) {
    return lowering.call(function, {{"", make_scalar(before)}, {"", make_scalar(element)}})->at(0);
  };
  const Term neutral = call[2]->at(0);
  if (!x->has_fixed_length()) return lowering.dialect.cumulate(lowering, x, neutral, combine);
  if (lowering.suits_array(x) && !x->is_listed() && !is_invariant(x->at(x->size() - 1))) {
    const auto step = [&](const Terms& state, Term element, Term position) {
      const Term result = combine(state[0], element);
      return Terms{result, replaced(state[1], position, result)};
    };
    const Terms end = lowering.fold_in_loop(x, {neutral, call.ir.zeros(x->size())}, step);
    return with_names(with_array(without_shape(x), end[1]), x->names);
  }
  Terms items = lowering.items(x);
  for (std::size_t i = 1; i < items.size(); ++i) items[i] = combine(items[i - 1], items[i]);
  return with_names(make_vector(call.ir, items, x->kind), x->names);
}

// f(1) + ... + f(n) in a loop, however few they are.
Value sum_in_loop(const Call& call) {
  Lowering& lowering = call.lowering;
  const Term n = call.length(0);
  const Value numbers = make_view(n, Kind::integer, [](Term i) { return i + 1; });
  return make_scalar(
      lowering.fold_in_loop(numbers, {number(n, 0)}, [&](const Terms& sum, Term i, Term) {
        const Value term = lowering.call(call[1], {{"", make_scalar(i, Kind::integer)}});
        return Terms{sum[0] + lowering.scalar(term, "Each term")};
      })[0]);
}

Value elementwise(const Call& call) {
  std::vector<Value> args;
  for (const Argument& argument : call.dots) args.push_back(call.lowering.numeric(argument.value));
  const auto apply_to = [&lowering = call.lowering, function = call[0],
                         dots = call.dots](const Terms& x) {
    Arguments arguments;
    for (std::size_t i = 0; i < x.size(); ++i)
      arguments.push_back({dots[i].name, make_scalar(x[i], dots[i].value->kind)});
    return lowering.scalar(lowering.call(function, arguments), "The result");
  };
  return call.lowering.map(args, Kind::real, apply_to, Work::runs_code);
}

// x[i] for the positions i that `f` gives for 1:n, without the checks of a subscript.
Value rearrange(const Call& call) {
  Lowering& lowering = call.lowering;
  const Term length = call.length(1);
  const auto position = [&lowering, function = call[2]](Term i) {
    return lowering.call(function, {{"", make_scalar(i + 1)}})->at(0) - 1;
  };
  if (call[0]->kind == Kind::list) {
    const auto index = [=](Term i) { return position(i) + 1; };
    return sublist(lowering, call[0], {{"", make_view(length, Kind::integer, index)}});
  }
  const Value x = call[0]->is_vector() ? call[0] : call.numbers(0);
  const auto element = [=](Term i) { return x->at(position(i)); };
  const Value elements = like(lowering.generate(length, x->kind, element, Work::runs_code), x);
  const Value result = with_names(
      elements, chosen_names(lowering, x->names, make_view(length, Kind::integer, position)));
  return x->is_listed() && result->has_fixed_length() && result->size() <= x->size()
             ? lowering.listed(result)
             : result;
}

Value slope_beside(const Call& call) {
  const Term value = call[0]->at(0);
  if (call.lowering.policy.ties == nullptr) return make_scalar(number(value, 0));
  const Term slope = Differentiator(true).along_any_direction(value, call[1]->at(0)->scope);
  return make_scalar(apply(Op::stop_gradient, slope));
}

}  // namespace

Value as_function(Lowering& lowering, const Value& x) {
  const std::optional<std::string> name = constant_text(x);
  return name ? lowering.callers_function(*name) : x;
}

Builtins functional_builtins() {
  return {
      {"elementwise", "f, ...", elementwise},
      {"sum_in_loop", "n, f", sum_in_loop},
      {"slope_beside", "value, point", slope_beside},
      {"running", "f, x, neutral", running},
      {"as_function", "f", [](const Call& call) { return as_function(call.lowering, call[0]); }},
      {"rearrange", "x, n, f", rearrange},
  };
}

}  // namespace rcudaenv::compiler
