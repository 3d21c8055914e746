#include "compiler/frontend/core/value.h"

#include <rcudaenv/core/bits.h>

#include "compiler/ir/arrays.h"
#include "compiler/ir/purpose.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

// A pick takes a line for each item wherever it is read, so a program that must be small has
// arrays.
bool is_better_packed(const Terms& items) {
  const Ir& ir = *items[0]->ir;
  const int count = count_of(items);
  return ir.short_vector < most_unrolled && count > 8 && count <= 1024 &&
         any_of(items, [](Term x) { return x->active && !is_invariant(x); });
}

}  // namespace

Term ValueData::at(Term position) const {
  Ir& ir = *position->ir;
  if (is_in_memory()) return elements->generator(position);
  if (elements->generator) {
    if (std::exchange(elements->revision, ir.revision) != ir.revision) elements->generated.clear();
    if (elements->generated.count(position) == 0)
      elements->generated[position] = elements->generator(position);
    return elements->generated[position];
  }
  const Terms& items = elements->items;
  if (items.empty()) return ir.number(na_real());
  const Term place = place_within(position, count_of(items));
  if (place.is_constant()) return item(items, static_cast<int>(place->number));
  if (is_better_packed(items) && place->scope != 0) return element(pack(items), place);
  Terms args = {place};
  append(args, items);
  return ir.make(Op::pick, std::move(args));
}

Term ValueData::recycled_at(Term position, Term new_length) const {
  return at(length == new_length ? position : remainder(position, length));
}

Value make_value(ValueData data) { return std::make_shared<const ValueData>(std::move(data)); }

Value make_vector(Ir& ir, Terms items, Kind kind) {
  const Term length = ir.number(count_of(items));
  return make_value(
      {kind, length, std::make_shared<Elements>(Elements{std::move(items), nullptr})});
}

Value make_scalar(Term x, Kind kind) { return make_vector(*x->ir, {x}, kind); }

Value make_view(Term length, Kind kind, Generator generator) {
  return make_value({kind, length, std::make_shared<Elements>(Elements{{}, std::move(generator)})});
}

Value make_unusable(std::string problem) {
  ValueData data{Kind::unusable};
  data.problem = std::move(problem);
  return make_value(std::move(data));
}

Value make_text(Ir& ir, const Strings& texts) {
  Terms codes;
  while (codes.size() < texts.size()) codes.push_back(ir.number(count_of(codes) + 1));
  return with(make_vector(ir, codes, Kind::text),
              [&](ValueData& x) { x.labels = std::make_shared<Strings>(texts); });
}

Value like(const Value& x, const Value& model) {
  return with(x, [&](ValueData& copy) {
    copy.kind = model->kind;
    copy.labels = model->labels;
  });
}

Value with_numbers(const Value& x, const Value& numbers) {
  return with(x, [&](ValueData& y) {
    y.length = numbers->length;
    y.elements = numbers->elements;
  });
}

Value with_generator(const Value& x, Kind kind, Generator generator) {
  return with(x, [&](ValueData& y) {
    y.kind = kind;
    y.elements = std::make_shared<Elements>(Elements{{}, std::move(generator)});
  });
}

Value with_array(const Value& x, Term array) {
  const Value stored =
      with_generator(x, x->kind, [array](Term position) { return element(array, position); });
  stored->elements->stored = array;
  return stored;
}

Value with_names(const Value& x, const SharedStrings& names) {
  return with(x, [&](ValueData& y) { y.names = names; });
}

Value with_sample_shape(const Value& x, SampleShape shape) {
  if (x->sample_shape == shape || !x->is_vector()) return x;
  return with(x, [&](ValueData& y) { y.sample_shape = shape; });
}

Value with_extents(const Value& x, const Terms& extents) {
  return with(x, [&](ValueData& y) {
    const bool is_fixed = all_of(extents, [](Term n) { return n.is_constant(); });
    if (!is_fixed) y.extents = extents;
    for (const Term n : is_fixed ? extents : Terms()) y.dim.push_back(static_cast<int>(n->number));
  });
}

Terms extents_of(const Value& x) {
  Terms extents = x->extents;
  for (const int extent : x->dim) extents.push_back(number(x->length, extent));
  return extents;
}

Arguments parts_of(const Value& x) {
  if (x->kind != Kind::list) return {{"", x}};
  Arguments parts;
  for (const Value& field : x->fields)
    parts.push_back({x->names ? (*x->names)[parts.size()] : "", field});
  return parts;
}

Kind kind_of(ElementType type) {
  if (type == ElementType::logical) return Kind::logical;
  return type == ElementType::int32 ? Kind::integer : Kind::real;
}

std::optional<std::string> constant_text(const Value& x) {
  if (x->kind != Kind::text || !x->is_scalar() || !x->at(0).is_constant() ||
      is_nan(x->at(0)->number))
    return std::nullopt;
  return item(*x->labels, static_cast<int>(x->at(0)->number) - 1);
}

std::string describe(const Value& x) {
  if (x->kind == Kind::null) return "`NULL`";
  if (x->kind == Kind::text) return "text";
  if (x->has_labels()) return "a factor";
  if (x->kind == Kind::list) return x->dim.empty() ? "a list" : "a data frame";
  if (!x->is_vector()) return "a function";
  if (!x->has_fixed_length()) return "a vector whose length varies";
  if (x->dim.size() == 2 && !x->is_scalar())
    return "a " + std::to_string(x->dim[0]) + " x " + std::to_string(x->dim[1]) + " matrix";
  return x->is_scalar() ? "a number" : "a vector of length " + std::to_string(x->size());
}

std::string note_on_row(const Value& x) {
  if (x->column.empty() || !x->is_numeric() || x->has_labels()) return "";
  const std::string& name = x->column;
  return " The function gets one row of the matrix `" + name +
         "` at a time, as a vector with no `nrow()` or `ncol()`. Use `" + name +
         "[j]` and `length(" + name + ")`, and return that row's term alone.";
}

}  // namespace rcudaenv::compiler
