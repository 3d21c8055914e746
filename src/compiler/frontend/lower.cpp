// The start and end of lowering: a row's arguments in, and its numbers out.
#include <rcudaenv/core/bits.h>

#include <utility>

#include "compiler/frontend/lowering.h"
#include "compiler/frontend/times.h"
#include "compiler/frontend/whole_sample.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {

Lowering::Lowering(Ir& target, LowerOptions options)
    : ir(target),
      options_(options),
      state_{target.mask(true), target.mask(true)},
      failure_(no_failure()),
      null_(make_vector(target, {}, Kind::null)) {}

Value Lowering::row_argument(const RowArgument& argument) {
  if (!argument.shape.numbers.empty()) return from_object(argument.shape);
  if (ir.has_groups && !argument.is_parameter) return group_argument(argument);
  const int length = argument.length;
  const bool is_float = argument.is_float;
  const Op op = argument.is_parameter ? Op::lookup : Op::column;
  const int owner = argument.is_parameter ? ir.add_table({argument.place, length}) : argument.place;
  const Value numbers = make_view(ir.number(length), Kind::real, [=](Term position) {
    if (length == 0) return ir.number(na_real());
    const Term element = ir.make(op, {place_within(position, length)}, owner);
    return is_float ? rounded_to_float(element) : element;
  });
  return with(from_object(argument.shape), [&](ValueData& x) {
    x.length = numbers->length;
    x.elements = numbers->elements;
    if (x.has_labels() || (argument.is_matrix && !argument.is_parameter)) x.column = argument.name;
    if (!argument.is_parameter) x.reach = {argument.is_matrix ? Reach::Of::own : Reach::Of::column};
  });
}

// The shape has dimensions if the column is a matrix, and then its names are its columns'.
Value Lowering::group_argument(const RowArgument& argument) {
  const int width = argument.length;
  const bool is_matrix = !argument.shape.dim.empty();
  const Term rows = ir.make(Op::size, {});
  const Value numbers = make_view(rows * width, Kind::real, [=, owner = argument.place](Term i) {
    if (width == 0) return ir.number(na_real());
    const Term row = width > 1 || i.is(Op::cell) ? remainder(i, rows) : i;
    return ir.make(Op::column, {place_within(quotient(i, rows), width), to_index(row)}, owner);
  });
  return with(from_object(argument.shape), [&](ValueData& x) {
    x.length = numbers->length;
    x.elements = numbers->elements;
    x.dim.clear();
    x.column_names = std::exchange(x.names, nullptr);
    if (is_matrix) x.extents = {rows, ir.number(width)};
    if (x.has_labels()) x.column = argument.name;
    x.reach = {Reach::Of::own};
  });
}

Lowered Lowering::run(const Closure& function, const std::function<Arguments()>& arguments,
                      const std::function<void(const Value&)>& use_result) {
  const char marker = 0;
  stack_start_ = &marker;
  const Restore<const void* const*> origin(ir.origin, &state_.origin);
  state_.calls.push_back(&frames_.emplace_back(Frame{nullptr, &function}));

  const Arguments values = arguments();
  ValueData code{Kind::function};
  code.code = function.function.get();
  code.frame = &frame();

  try {
    const std::optional<Exit> end = attempt([&] {
      Value value = call(make_value(code), values);
      if (use_result) use_result(value);
      return value;
    });
    const Value result = end ? end->value : make_scalar(ir.number(na_real()));
    std::vector<Result> results;
    if (effects == nullptr) {
      results = results_of(result);
      note_result(result, warnings_.signs);
    }
    Lowered lowered{results, result->kind == Kind::list, failure_, sites_, warnings_};
    stack_start_ = nullptr;
    return lowered;
  } catch (TooLarge& error) {
    error.longest_unrolled = ir.longest_unrolled;
    throw;
  }
}

std::vector<Result> Lowering::results_of(const Value& x) {
  const auto result = [&](const std::string& name, const Value& y, const std::string& what) {
    check_has_unit(*this, y);
    const Term value = scalar(numeric(y), what);
    const bool rounds = options_.is_float32 && y->kind == Kind::real;
    return Result{name, y->kind, rounds ? rounded_to_float(value) : value};
  };
  if (x->kind != Kind::list || !options_.allows_list) return {result("", x, "The result of `fn`")};

  std::vector<Result> results;
  for (const Value& field : x->fields) {
    const std::string name = x->names ? (*x->names)[results.size()] : "";
    results.push_back(result(name, field, "Each element of the result"));
  }
  return results;
}

Lowered lower(Ir& ir, const Closure& function, const std::vector<RowArgument>& arguments,
              LowerOptions options) {
  const auto run = [&](Lowering& lowering) {
    return lowering.run(function, [&] {
      Arguments values;
      for (const RowArgument& argument : arguments)
        values.push_back({argument.name, lowering.row_argument(argument)});
      return values;
    });
  };
  Lowering as_written(ir, options);
  Lowered lowered = run(as_written);
  if (!as_written.has_turnable_comparisons || as_written.is_quick()) return lowered;

  // Turning a comparison is right only if the function doesn't jump there.
  Lowering one_sided(ir, options);
  one_sided.turns_comparisons = true;
  const Lowered turned = run(one_sided);
  const Term rounding = (apply(Op::magnitude, lowered.value()) + 1) * 1e-13;
  const Term is_same = less(apply(Op::magnitude, turned.value() - lowered.value()), rounding);
  lowered.results[0].value =
      select(is_same & ~turned.failure.failed, turned.value(), lowered.value());
  return lowered;
}

}  // namespace rcudaenv::compiler
