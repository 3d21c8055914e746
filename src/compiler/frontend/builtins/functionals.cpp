// The built-ins that call an R function: sapply(), and the intrinsics that the library builds on.

#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/builtins/selection.h"
#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {
namespace {

using Work = Lowering::Work;

Value as_function(Lowering& lowering, const Value& x) {
  const std::optional<std::string> name = constant_text(x);
  return name ? lowering.function_named(*name) : x;
}

// cumsum() and its kin, which start from `neutral`.
Value running(const Call& call) {
  Lowering& lowering = call.lowering;
  const Value x = call.numbers(1);
  const auto combine = [&lowering, function = call[0]](Term before, Term element) {
    return lowering.call(function, {{"", make_scalar(before)}, {"", make_scalar(element)}})->at(0);
  };
  if (Value result = lowering.dialect.cumulate(lowering, x, call[2]->at(0), combine)) return result;
  Terms items = lowering.items(x);
  for (std::size_t i = 1; i < items.size(); ++i) items[i] = combine(items[i - 1], items[i]);
  return with_names(make_vector(call.ir, items, x->kind), x->names);
}

// Whether `x` has more than a few elements, and `first`, the result for one of them, takes a pass
// over a group's rows. Such passes go in a loop, so that they are compiled once.
bool is_one_of_many_passes(const Value& x, Term first) {
  constexpr int few = 4;
  if (!first->ir->has_groups() || !x->has_fixed_length() || x->size() <= few) return false;
  const Terms parts = all_terms({first});
  return any_of(parts, is_loop_result);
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

// A table that one of the package's functions makes in R, from numbers that are known now.
Value computed_in_r(const Call& call) {
  std::vector<double> arguments;
  for (const Argument& x : call.dots)
    arguments.push_back(call.lowering.constant(x.value, "`" + x.name + "`"));
  Environment& library = *call.lowering.frame().closure->environment;
  return call.lowering.from_object(
      *library.compute(constant_text(call[0]).value_or(""), arguments));
}

// R's sapply(), for a function whose results all have one length.
Value apply_to_each(const Call& call) {
  Lowering& lowering = call.lowering;
  const Value& x = call[0];
  const Value function = as_function(lowering, call[1]);
  const auto apply_to = [&lowering, function, more = call.dots](const Value& element) {
    Arguments arguments = {{"", element}};
    append(arguments, more);
    return lowering.without_nulls(lowering.numeric(lowering.call(function, arguments)),
                                  lowering.ir.mask(true));
  };
  const auto element = [x](Term i) { return like(make_scalar(x->at(i)), x); };
  if (x->kind != Kind::list && !x->is_vector()) lowering.numeric(x);

  // Where the length varies, even the first element may not exist.
  Value first;
  const auto try_first = [&] {
    return first = apply_to(x->kind == Kind::list ? x->fields[0] : element(call.ir.number(0)));
  };
  lowering.branch(less(call.ir.number(0), x->length), try_first, [&] { return lowering.null(); });
  if (!first) return make_vector(call.ir, {}, Kind::real);

  if (first->is_scalar() && x->kind != Kind::list &&
      (is_one_of_many_passes(x, first->at(0)) || !lowering.is_unrolled(x))) {
    const auto generator = [=, &lowering](Term i) {
      return lowering.scalar(apply_to(element(i)), "Each result");
    };
    return with_names(lowering.generate_lazily(x->length, Kind::real, generator, Work::runs_code),
                      x->names);
  }
  if (!x->has_fixed_length())
    lowering.refuse("Over a range whose length varies, each result must be one number.");
  Arguments results = {{"", without_shape(first)}};
  for (int i = 1; i < x->size(); ++i) {
    const Value result =
        apply_to(x->kind == Kind::list ? item(x->fields, i) : element(call.ir.number(i)));
    if (result->length != first->length) lowering.refuse("The results must all have one length.");
    results.push_back({"", without_shape(result)});
  }
  return with(concatenate(lowering, results), [&](ValueData& y) {
    if (first->is_scalar()) y.names = x->names;
    if (!first->is_scalar() && first->has_fixed_length()) y.dim = {first->size(), x->size()};
  });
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
  const Value x = call[0]->is_vector() ? call[0] : call.numbers(0);
  const Term length = call.length(1);
  const auto position = [&lowering, function = call[2]](Term i) {
    return lowering.call(function, {{"", make_scalar(i + 1)}})->at(0) - 1;
  };
  const auto element = [=](Term i) { return x->at(position(i)); };
  const Value elements = like(lowering.generate(length, x->kind, element, Work::runs_code), x);
  const Value result = with_names(
      elements, chosen_names(lowering, x->names, make_view(length, Kind::integer, position)));
  return x->is_listed() && result->has_fixed_length() && result->size() <= x->size()
             ? lowering.listed(result)
             : result;
}

}  // namespace

Builtins functional_builtins() {
  return {
      {"sapply", "X, FUN, ...", apply_to_each},
      {"elementwise", "f, ...", elementwise},
      {"sum_in_loop", "n, f", sum_in_loop},
      {"computed_in_r", "what, ...", computed_in_r},
      {"running", "f, x, neutral", running},
      {"as_function", "f", [](const Call& call) { return as_function(call.lowering, call[0]); }},
      {"rearrange", "x, n, f", rearrange},
  };
}

}  // namespace rcudaenv::compiler
