#include "compiler/frontend/programs/whole_sample.h"

#include "compiler/analysis/dependence.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

using Of = SampleShape::Of;

// What a function does with the elements of its first argument.
enum class Role {
  elementwise,
  size,       // counts them
  test,       // any() and all()
  total,      // is linear in them
  summary,    // makes one number of them in another way
  series,     // reads them in order
  subscript,  // picks some
  product,    // `%*%`, which takes a matrix by rows
};

Role role_of(const std::string& name) {
  if (is_one_of(name, {"length", "NROW", "seq_along"})) return Role::size;
  if (is_one_of(name, {"all", "any", "anyNA", "isFALSE", "isTRUE", "which"})) return Role::test;
  if (is_one_of(name, {"crossprod", "mean", "sum", "weighted.mean"})) return Role::total;
  if (is_one_of(name, {"max", "min", "prod"})) return Role::summary;
  if (is_one_of(name, {"cummax", "cummin", "cumprod", "cumsum", "diff", "head", "rev", "sd", "tail",
                       "var", "which.max", "which.min"}) ||
      is_one_of(name, {"duplicated", "median", "order", "quantile", "range", "rank", "sort",
                       "tabulate", "unique"}))
    return Role::series;
  if (is_one_of(name, {"[", "[["})) return Role::subscript;
  return name == "%*%" ? Role::product : Role::elementwise;
}

std::vector<Value> operands_of(const NotedCall& call) {
  std::vector<Value> operands;
  for (const Argument& x : call.arguments) {
    const bool is_option = x.name == "na.rm" || x.name == "drop";
    if (x.value && x.value->is_vector() && !is_option) operands.push_back(x.value);
  }
  return operands;
}

bool is_of_data_alone(const Value& x) { return x->is_scalar() && !x->at(0)->active; }

bool share_a_column(const Value& x, const Value& y) {
  if (!x->is_scalar() || !y->is_scalar()) return false;
  const Terms own = all_terms({x->at(0)});
  const Terms other = all_terms({y->at(0)});
  return any_of(own, [&](Term term) { return term.is(Op::column) && contains(other, term); });
}

// A sum over parameters may be a row's own, as in a mixture of one component. So it becomes a sign
// only where it is the function's total, or normalises its own terms.
SampleShape summarise_column(const NotedCall& call, Role role, const Value& x, SampleSigns& signs) {
  if (role == Role::size || role == Role::test) {
    signs.add(call.origin, Sign::vector);
    return {};
  }
  if (role == Role::series || is_of_data_alone(x)) {
    signs.add(call.origin, Sign::summary);
    return {};
  }
  return role == Role::total ? SampleShape{Of::total, call.origin} : SampleShape{};
}

SampleShape subscript_column(const NotedCall& call, const Value& index, const Value& result,
                             SampleSigns& signs) {
  if (index->kind == Kind::logical) return {Of::column};
  if (result->length.equals(0)) signs.add(call.origin, Sign::summary);  // a lag, as `y[-1]`
  return index->is_scalar() && index->at(0).equals(1) ? SampleShape{Of::summary, call.origin}
                                                      : SampleShape{};
}

bool is_of_row(const Value& x) {
  return x->sample_shape.of == Of::column || x->sample_shape.of == Of::own;
}

// Notes that one element of the outside column `x` is picked. A loop may pick them all in turn.
void pick_outside(const NotedCall& call, const Value& x, const Value& index, SampleSigns& signs) {
  const bool is_constant = index->is_scalar() && index->at(0).is_constant();
  if (is_constant) signs.picked.insert(index->at(0)->number);
  if (!is_constant || count_of(signs.picked) == x->size()) note_loop_over(x, call.origin, signs);
}

SampleShape subscript(const NotedCall& call, const std::vector<Value>& operands,
                      const Value& result, SampleSigns& signs) {
  const Of whole = operands[0]->sample_shape.of;
  if (whole == Of::column && operands.size() == 2)
    return subscript_column(call, operands[1], result, signs);
  signs.is_for_one_row |= whole == Of::own;
  const auto by_row = std::find_if(operands.begin() + 1, operands.end(), is_of_row);
  if (by_row != operands.end()) {
    signs.relates_rows |= whole == Of::outside;
    return {result->is_scalar() ? (*by_row)->sample_shape.of : Of::own};
  }
  if (whole != Of::outside || !result->is_scalar()) return operands[0]->sample_shape;
  if (result->at(0)->rate != Rate::row) pick_outside(call, operands[0], operands.back(), signs);
  return {};
}

// Notes the operands that are combined with `x`, which belongs to the row. Returns whether one of
// them is a summary of the same column.
bool note_meeting(const Value& x, const std::vector<Value>& operands, SampleSigns& signs) {
  bool is_normalised = false;
  for (const Value& y : operands) {
    const bool is_summary = y->sample_shape.of == Of::summary || y->sample_shape.of == Of::total;
    if (is_summary && x->sample_shape.of == Of::column && share_a_column(x, y)) {
      signs.add(y->sample_shape.origin, Sign::vector);
      is_normalised = true;
    }
    const bool fits_row =
        y->sample_shape.of == Of::outside && !y->is_scalar() && y->length == x->length;
    signs.relates_rows |= fits_row || y->sample_shape.likeness == Likeness::argument;
  }
  return is_normalised;
}

std::vector<int> inputs_of(Term x) {
  std::vector<int> inputs;
  inputs_read(all_terms({x})).for_each([&](int input, int) { inputs.push_back(input); });
  return inputs;
}

// Whether `x` has an effect for each row, though some rows may have been dropped as missing. The
// nodes of a quadrature may be as many, but they all read the same parameters.
bool has_effect_for_each_row(const Value& x, double rows) {
  constexpr double least_rows = 20;
  if (rows < least_rows || !x->has_fixed_length() || x->size() < rows || x->size() > 2 * rows)
    return false;
  const std::vector<int> first = inputs_of(x->at(0));
  const auto differs = [&](int i) { return inputs_of(x->at(i)) != first; };
  return differs(1) || differs(x->size() / 2) || differs(x->size() - 1);
}

SampleShape elementwise(const NotedCall& call, const std::vector<Value>& operands,
                        SampleShape widest, const Value& result, SampleSigns& signs) {
  const auto row = std::find_if(operands.begin(), operands.end(), is_of_row);
  const bool has_row = row != operands.end();
  if (has_row && note_meeting(*row, operands, signs)) return {Of::column};
  const bool is_selection = any_of(
      operands, [](const Value& x) { return x->sample_shape.of == Of::column && !x->is_scalar(); });
  if (widest.of == Of::column && !result->is_scalar() && !is_selection) {
    const auto is_sample = [&](const Value& x) { return has_effect_for_each_row(x, signs.rows); };
    if (any_of(operands, is_sample)) return {Of::outside, nullptr, Likeness::as_long};
    return {Of::own};
  }

  const bool is_same = is_one_of(call.name, {"+", "-", "as.numeric", "as.vector", "c", "drop",
                                             "identity", "normal_expectation", "unname"});
  const bool is_scaled = call.name == "*" ||
                         (call.name == "/" && operands[0]->sample_shape == widest) ||
                         (call.name == "-" && operands.back()->sample_shape == widest);
  const bool is_linear = is_same || (is_scaled && !has_row);
  switch (widest.of) {
    case Of::summary:  // a concentrated likelihood is a multiple of one, and a mixture's isn't
      return is_scaled ? SampleShape{Of::total, widest.origin} : widest;
    case Of::total:
      if (has_row) return {Of::own};
      return is_linear ? widest : SampleShape{Of::summary, widest.origin};
    case Of::outside_total:
      if (is_linear) return widest;
      return has_row ? SampleShape{Of::own} : SampleShape{};
    default:
      return widest;
  }
}

}  // namespace

SampleShape sample_shape_of(const NotedCall& call, const Value& result, SampleSigns& signs) {
  const std::vector<Value> operands = operands_of(call);
  SampleShape widest = call.returned;
  if (widest.of == Of::column && call.name != "normal_expectation") widest = {Of::own};
  for (const Value& x : operands) widest = wider(widest, x->sample_shape);
  if (widest.of == Of::nothing || !result->is_vector()) return {};

  Role role = operands.empty() ? Role::elementwise : role_of(call.name);
  const bool is_inner = role == Role::product && result->is_scalar() && widest.of != Of::own &&
                        operands[0]->sample_shape.of == operands.back()->sample_shape.of;
  if (is_inner) role = Role::total;
  if (role == Role::elementwise) return elementwise(call, operands, widest, result, signs);
  if (role == Role::subscript) return subscript(call, operands, result, signs);
  if (role == Role::product)
    return widest.of == Of::own && result->is_scalar() ? SampleShape{Of::column} : widest;

  if (widest.of == Of::outside) {
    if (role == Role::total && !is_of_data_alone(result)) return {Of::outside_total, call.origin};
    if (call.name == "prod" && !is_of_data_alone(result) && widest.likeness > Likeness::as_long)
      signs.add(call.origin, Sign::outside);
    return role == Role::size || result->is_scalar() ? SampleShape{} : widest;
  }
  const bool is_alone =
      operands.size() == 1 || role == Role::series || is_inner || call.name == "crossprod";
  if (widest.of == Of::column && is_alone) return summarise_column(call, role, operands[0], signs);
  if (role == Role::size) return {};
  if (widest.of != Of::column && widest.of != Of::own) return widest;
  signs.is_for_one_row = true;
  return {widest.of};
}

void note_loop_over(const Value& x, const void* origin, SampleSigns& signs) {
  signs.relates_rows |= x->sample_shape.likeness == Likeness::argument;
  if (x->sample_shape.likeness == Likeness::column) signs.add(origin, Sign::outside);
}

void note_result(const Value& result, SampleSigns& signs) {
  if (!result->is_scalar()) return;
  signs.reads_row = result->at(0)->rate == Rate::row;
  if (result->sample_shape.of == Of::total) signs.add(result->sample_shape.origin, Sign::vector);
  if (result->sample_shape.of == Of::outside_total)
    signs.add(result->sample_shape.origin, Sign::outside);
}

}  // namespace rcudaenv::compiler
