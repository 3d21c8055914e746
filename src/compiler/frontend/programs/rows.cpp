#include "compiler/frontend/programs/rows.h"

#include <rcudaenv/core/bits.h>

#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/core/prefixes.h"
#include "compiler/frontend/core/times.h"
#include "compiler/frontend/programs/whole_sample.h"

namespace rcudaenv::compiler {
namespace {

Policy row_policy(Precision precision, Ties* ties) {
  static const BuiltinTable builtins = builtins_with({});
  Policy policy{builtins, precision, ties};
  policy.has_loop_vectors = true;
  return policy;
}

// A column, of which the function gets all of a group's rows. The shape has dimensions if the
// column is a matrix, and then its names are those of the matrix's columns.
Value group_argument(Lowering& lowering, const RowArgument& argument) {
  Ir& ir = lowering.ir;
  const int width = argument.length;
  const bool is_matrix = !argument.shape.dim.empty();
  const Term rows = ir.make(Op::size, {});
  const auto element = [=, &ir, owner = argument.place](Term i) {
    if (width == 0) return ir.number(na_real());
    const Term row = width > 1 || i.is(Op::cell) ? remainder(i, rows) : i;
    return ir.make(Op::column, {place_within(quotient(i, rows), width), to_index(row)}, owner);
  };
  const Value numbers = make_view(rows * width, Kind::real, element);
  return with(with_numbers(lowering.from_object(argument.shape), numbers), [&](ValueData& x) {
    x.dim.clear();
    x.column_names = std::exchange(x.names, nullptr);
    if (is_matrix) x.extents = {rows, ir.number(width)};
    if (x.has_labels()) x.column = argument.name;
    x.sample_shape = {SampleShape::Of::own};
  });
}

Value row_argument(Lowering& lowering, const RowArgument& argument) {
  Ir& ir = lowering.ir;
  if (!argument.shape.numbers.empty()) return lowering.from_object(argument.shape);
  if (ir.has_groups() && !argument.is_parameter) return group_argument(lowering, argument);
  const int length = argument.length;
  const bool is_float = argument.is_float;
  const Op op = argument.is_parameter ? Op::lookup : Op::column;
  const int owner = argument.is_parameter ? ir.add_table({argument.place, length}) : argument.place;
  const Value numbers = make_view(ir.number(length), Kind::real, [=, &ir](Term position) {
    if (length == 0) return ir.number(na_real());
    const Term element = ir.make(op, {place_within(position, length)}, owner);
    return is_float ? rounded_to_float(element) : element;
  });
  return with(with_numbers(lowering.from_object(argument.shape), numbers), [&](ValueData& x) {
    if (x.has_labels() || (argument.is_matrix && !argument.is_parameter)) x.column = argument.name;
    if (!argument.is_parameter)
      x.sample_shape = {argument.is_matrix ? SampleShape::Of::own : SampleShape::Of::column};
  });
}

}  // namespace

RowDialect::RowDialect(Precision precision, Ties* ties) : Dialect(row_policy(precision, ties)) {}

Lowered RowDialect::lower(Unit& unit, const Signature& signature) {
  unit.columns = signature.columns;
  unit.parameters = signature.parameters;
  signs_.rows = signature.rows;
  unit.names.clear();
  Lowering lowering(unit.ir, *signature.function, *this);
  Arguments values;
  for (const RowArgument& x : signature.arguments) {
    values.push_back({x.name, row_argument(lowering, x)});
    if (x.is_parameter) unit.names.push_back({x.name, x.place, x.length});
  }
  Value value = lowering.run(values);
  if (!value) value = make_scalar(unit.ir.number(na_real()));
  const std::vector<Result> results = results_of(lowering, value);
  note_result(value, signs_);
  lowering.diagnostics.warnings.signs = signs_;
  return {lowering.diagnostics, results, value->kind == Kind::list, lowering.failure()};
}

std::vector<Result> RowDialect::results_of(Lowering& lowering, const Value& value) {
  const char* what = lowering.ir.is_prior() ? "The result of `prior`" : "The result of `fn`";
  return {{"", value->kind, number_from(lowering, value, what)}};
}

Term RowDialect::number_from(Lowering& lowering, const Value& value, const std::string& what) {
  check_has_unit(lowering, value);
  return lowering.scalar(lowering.numeric(value), what);
}

// There is nowhere to keep the results, so they are prefixes of one loop.
Value RowDialect::cumulate(Lowering& lowering, const Value& x, Term neutral,
                           const Combine& combine) {
  Term variable;
  lowering.fold_in_loop(x, {neutral}, [&](const Terms& state, Term element, Term) {
    variable = state[0];
    return Terms{combine(variable, element)};
  });
  const auto prefixes = std::make_shared<Prefixes>(lowering.ir.scope(variable->owner));
  return make_view(x->length, x->kind, [=](Term i) { return prefixes->after(variable, i + 1); });
}

Value RowDialect::watch_call(const std::string& name, const Arguments& arguments,
                             const void* origin, const std::function<Value()>& call) {
  const Restore returned(returned_, {});
  const Value result = call();
  return with_sample_shape(result,
                           sample_shape_of({name, arguments, returned_, origin}, result, signs_));
}

void RowDialect::watch_result(const Value& result) {
  returned_ = wider(returned_, result->sample_shape);
}

void RowDialect::watch_sequence(const Value& sequence, const void* origin) {
  note_loop_over(sequence, origin, signs_);
}

}  // namespace rcudaenv::compiler
