// The built-ins that read and replace parts of vectors, matrices and lists.
#include <rcudaenv/core/bits.h>

#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/builtins/lists.h"
#include "compiler/frontend/builtins/selection.h"
#include "compiler/frontend/core/arrays.h"
#include "compiler/frontend/core/loop_vector.h"
#include "compiler/ir/arrays.h"

namespace rcudaenv::compiler {
namespace {

constexpr int max_computed_fields = 256;
constexpr int max_replaced_in_loop = 1024;

Value extract(const Call& call, bool drops) {
  Lowering& lowering = call.lowering;
  if (call[0]->kind == Kind::list) return sublist(lowering, call[0], call.dots);
  if (call[0]->is_in_memory()) {
    const Term place = place_of(lowering, call[0], call.dots);
    if (place.exists() && (drops || call.dots.size() == 1))
      return make_scalar(load(lowering, *call[0]->array(), place), call[0]->kind);
  }
  Value x = lowering.dereference(call[0]->is_vector() ? call[0] : call.numbers(0));
  if (call.dots.empty() || (call.dots.size() == 1 && !call.dots[0].value)) return x;
  Selection selection = select_elements(lowering, x, call.dots, false);
  const Value positions = selection.positions;

  const auto element = [=](Term i) {
    const Term position = positions->at(i);
    return select(~is_missing(position), x->at(position), na_real());
  };
  const bool is_listed = positions->is_scalar() ||
                         (lowering.policy.has_effects && lowering.is_unrolled(positions)) ||
                         (x->is_listed() && positions->has_fixed_length() &&
                          positions->size() <= x->size() && positions->at(0).is_constant());
  Value result = make_view(positions->length, x->kind, element);
  result->elements->is_costly = x->elements->is_costly;
  if (is_listed) result = lowering.listed(result);

  if (selection.extents.empty())
    return with_names(like(result, x), chosen_names(lowering, x->names, positions));
  result = with(with_extents(like(result, x), selection.extents), [&](ValueData& y) {
    y.row_names = selection.row_names;
    y.column_names = selection.column_names;
  });
  return drops ? dropped(result) : result;
}

// The position of the field that the call's subscript picks. For a new name it is the list's
// length.
std::size_t field_position(const Call& call) {
  const Value& list = call[0];
  if (call.dots.size() != 1 || !call.dots[0].value)
    call.lowering.refuse("A list takes one subscript.");
  if (const std::optional<std::string> name = constant_text(call.dots[0].value)) {
    return list->names ? static_cast<std::size_t>(index_of(*list->names, *name))
                       : list->fields.size();
  }
  const double index = call.lowering.constant(call.dots[0].value, "The index of a list");
  if (index < 1 || index >= list->size() + 2) call.lowering.refuse("The index is beyond the list.");
  return static_cast<std::size_t>(index) - 1;
}

// The field at a computed `position`, which is `first` or later.
Value field_at(Lowering& lowering, const Value& list, Term position, int first) {
  if (first + 1 == list->size()) return list->fields.back();
  return lowering.branch(
      equal(position, first), [&] { return item(list->fields, first); },
      [&] { return field_at(lowering, list, position, first + 1); });
}

Value extract_one(const Call& call) {
  if (call[0]->kind == Kind::list) {
    const Value index = call.dots.size() == 1 ? call.dots[0].value : nullptr;
    if (index && index->is_scalar() && !index->at(0).is_constant() && call[0]->size() > 0) {
      if (call[0]->size() > max_computed_fields)
        call.lowering.refuse("A computed index can choose among at most 256 elements of a list.");
      const Term position = call.lowering.scalar(
          select_elements(call.lowering, call[0], call.dots, false).positions, "The index");
      call.lowering.fail(is_missing(position), "The index is NA.", {}, true);
      return field_at(call.lowering, call[0], position, 0);
    }
    const std::size_t position = field_position(call);
    if (position < call[0]->fields.size()) return call[0]->fields[position];
    if (index->kind != Kind::text) call.lowering.refuse("The list has no such element.");
    return call.lowering.null();
  }
  const Value x = extract(call, true);
  return like(make_scalar(call.lowering.scalar(x, "What `[[` selects")), x);
}

Value with_items(const Value& x, Kind kind, const Terms& items) {
  return with(make_vector(*x->length->ir, items, kind), [&](ValueData& y) {
    if (y.length != x->length) return;
    y.dim = x->dim;
    y.names = x->names;
    y.row_names = x->row_names;
    y.column_names = x->column_names;
  });
}

void check_recycling(Lowering& lowering, const Value& positions, const Value& value) {
  const Term count = positions->length;
  if (count.is_constant() && value->has_fixed_length() && !count.equals(0) &&
      (value->size() == 0 || positions->size() % value->size() != 0)) {
    lowering.refuse("It replaces " + std::to_string(positions->size()) + " elements with " +
                    std::to_string(value->size()) + ".");
  }
  if (count != value->length)
    lowering.fail(~equal(count, 0) & ~equal(remainder(count, value->length), 0),
                  "The {} elements to replace are no multiple of the new values.", count);
}

// Whether replacing those elements of `x` is best done in a local array. R lengthens a vector that
// is assigned to beyond its end, which takes constant positions.
bool replaces_in_array(Lowering& lowering, const Value& x, const Value& positions) {
  if (!lowering.suits_array(x) || positions->length.equals(0)) return false;
  const Term first = positions->at(0);
  if (first.is_constant() && positions->has_fixed_length()) {
    const auto is_beyond = [&](Term i) { return i.is_constant() && i->number >= x->size(); };
    const auto is_rows_own = [&] { return !x->is_listed() && !is_invariant(x->at(x->size() - 1)); };
    return (x->is_stored() || is_rows_own()) && !any_of(lowering.items(positions), is_beyond);
  }
  const std::optional<OfCounter> steps = as_of_counter(first);
  if (steps && steps->times != 0 && scope_of(steps->counter).has_fixed_steps() &&
      to_index(first)->high >= x->size() && x->dim.empty())
    lowering.refuse("A long loop can't lengthen a vector.");
  return true;
}

Term replace_in_array(Lowering& lowering, Term array, const Value& positions, Value value) {
  if (positions->is_scalar()) value = make_scalar(lowering.scalar(value, "The new value"));
  check_recycling(lowering, positions, value);
  // The new values may read the array, which can then be overwritten.
  if (value->has_fixed_length() && value->size() <= array->length) value = lowering.kept(value);
  return lowering.fold(positions, {array}, [&](const Terms& state, Term position, Term i) {
    const Term now = select(is_missing(position), element(state[0], position),
                            value->recycled_at(i, positions->length));
    return Terms{replaced(state[0], position, now)};
  })[0];
}

// Replaces items where the number of positions, or of values, differs from row to row.
Terms replace_in_loop(Lowering& lowering, const Terms& items, const Value& positions,
                      const Value& value) {
  if (count_of(items) > max_replaced_in_loop)
    lowering.refuse(
        "Only a vector of at most 1,024 can have a varying number of elements replaced.");
  check_recycling(lowering, positions, value);
  return lowering.fold(positions, items, [&](Terms state, Term position, Term i) {
    const Term element = value->at(remainder(i, value->length));
    for (int j = 0; j < count_of(state); ++j)
      item(state, j) = select(equal(position, j), element, item(state, j));
    return state;
  });
}

// `x`, with an element appended if the subscript is a new name.
Value with_new_name(const Call& call, const Value& x) {
  const Value subscript = call.dots.size() == 1 ? call.dots[0].value : nullptr;
  const std::optional<std::string> name = subscript ? constant_text(subscript) : std::nullopt;
  if (!name || !x->has_fixed_length()) return x;
  Strings names = x->names ? *x->names : Strings(static_cast<std::size_t>(x->size()));
  if (contains(names, *name)) return x;
  names.push_back(*name);
  Terms items = call.lowering.items(x);
  items.push_back(call.ir.number(na_real()));
  return with_names(make_vector(call.ir, items, std::max(x->kind, Kind::logical)),
                    std::make_shared<Strings>(names));
}

Value replace(const Call& call) {
  Lowering& lowering = call.lowering;
  if (call[0]->kind == Kind::list) return replace_sublist(lowering, call[0], call.dots, call[1]);
  if (call[0]->array() != nullptr) {
    store_elements(lowering, call[0], call.dots, call.numbers(1));
    return call[0];
  }
  if (call[0]->is_choice_of_arrays)
    lowering.refuse(
        "Which array this is depends on a condition. Assign to each in its own branch.");
  Value x = with_new_name(call, call.numbers(0));
  const Value value = call.numbers(1);
  const Kind kind = std::max(x->kind, value->kind);
  const Value flags = call.dots.size() == 1 ? call.dots[0].value : nullptr;
  if (flags && flags->kind == Kind::logical && flags->length == x->length && value->is_scalar()) {
    return lowering.map({x, flags, value}, kind,
                        [](const Terms& y) { return select(is_true(y[1]), y[2], y[0]); });
  }

  x = lowering.without_nulls(x, call.ir.mask(true));
  if (!x->has_fixed_length() && lowering.policy.has_loop_vectors)
    return replace_in_varying(lowering, x, select_elements(lowering, x, call.dots, false).positions,
                              value);
  const Value chosen = select_elements(lowering, x, call.dots, true).positions;
  if (!x->is_listed() && !x->is_stored() && x->has_fixed_length() && chosen->is_scalar()) {
    if (Value result = lowering.dialect.replace_one(lowering, x, chosen, value)) return result;
  }
  if (replaces_in_array(lowering, x, chosen)) {
    return with_array(with(x, [&](ValueData& y) { y.kind = kind; }),
                      replace_in_array(lowering, lowering.array_of(x), chosen, value));
  }
  Terms items = lowering.items(x);
  if (!chosen->has_fixed_length() || (!chosen->is_scalar() && !value->has_fixed_length()))
    return with_items(x, kind, replace_in_loop(lowering, items, chosen, value));
  const Terms positions = lowering.items(chosen);
  if (positions.empty()) return x;
  const Terms values = positions.size() == 1 ? Terms{lowering.scalar(value, "The new value")}
                                             : lowering.items(value);
  if (positions.size() > 1) check_recycling(lowering, chosen, value);
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const Term position = positions[i];
    const Term element = values[i % values.size()];
    if (!position.is_constant()) {
      for (int j = 0; j < count_of(items); ++j)
        item(items, j) = select(equal(position, j), element, item(items, j));
    } else if (position->number >= 0 && position->number < std::max(1e5, x->length->number)) {
      const auto at = static_cast<std::size_t>(position->number);
      items.resize(std::max(items.size(), at + 1), call.ir.number(na_real()));
      items[at] = element;
    }
  }
  return with_items(x, kind, items);
}

void remove_field(ValueData& list, std::size_t position) {
  if (position == list.fields.size()) return;
  Strings names = list.names ? *list.names : Strings(list.fields.size());
  names.erase(names.begin() + static_cast<std::ptrdiff_t>(position));
  list.fields.erase(list.fields.begin() + static_cast<std::ptrdiff_t>(position));
  list.names = std::make_shared<Strings>(names);
  list.length = list.length - 1;
}

Value replace_one(const Call& call) {
  if (call[0]->kind != Kind::list) return replace(call);
  const std::size_t position = field_position(call);
  if (!call[0]->dim.empty()) {
    const Terms extents = extents_of(call[1]);
    const Term rows = extents.empty() ? call[1]->length : extents[0];
    if (call[1]->kind != Kind::null && !(call[1]->is_vector() && rows.equals(call[0]->dim[0])))
      call.lowering.refuse("A data frame's column needs one value for each row. Use `rep()`.");
  }
  const Value list = with(call[0], [&](ValueData& x) {
    if (call[1]->kind == Kind::null) return remove_field(x, position);
    if (position == x.fields.size()) {
      Strings names = x.names ? *x.names : Strings(position);
      names.push_back(constant_text(call.dots[0].value).value_or(""));
      x.names = std::make_shared<Strings>(names);
      x.length = call.ir.number(count_of(names));
      x.fields.emplace_back();
    }
    x.fields[position] = call[1];
  });
  return list->dim.empty() ? list : with(list, [](ValueData& x) { x.dim[1] = x.size(); });
}

}  // namespace

void store_elements(Lowering& lowering, const Value& x, const Arguments& subscripts,
                    const Value& value) {
  KernelArray& array = *x->array();
  check_may_assign(lowering, array);
  if (array.is_by_value) throw WritesToValue{array.argument};
  if (array.is_local() && value->kind > x->kind) lowering.refuse("It changes the vector's type.");
  if (const Term place = place_of(lowering, x, subscripts); place.exists()) {
    write(lowering, Op::store, array, place, lowering.scalar(value, "The new value"));
    return;
  }

  const Value named = with(x, [&](ValueData& y) { y.source = array.name; });
  const Value positions = select_elements(lowering, named, subscripts, false).positions;
  const Term count = positions->length;
  const Term values = value->length;
  if (values != count) {
    lowering.add_check(~equal(count, 0) & ~equal(remainder(count, values), 0),
                       "It replaces {} elements with {}.", count, values);
  }
  const bool are_distinct = all_of(subscripts, [](const Argument& y) {
    return !y.value || y.value->is_scalar() || y.value->elements->is_distinct;
  });
  const auto store = [&](Term position, Term element, bool is_in_loop) {
    lowering.fail(is_missing(position), "An index of `" + array.name + "` is NA.");
    write(lowering, Op::store, array, as_index(position, array.length), element,
          is_in_loop && are_distinct);
    return Terms();
  };

  if (!lowering.is_unrolled(positions)) {
    lowering.fold(positions, {}, [&](const Terms&, Term position, Term i) {
      return store(position, value->recycled_at(i, count), true);
    });
    return;
  }
  // All the values are read before any is written, since they may come from the same array.
  const Terms places = lowering.items(positions);
  Terms elements;
  for (int i = 0; i < count_of(places); ++i)
    elements.push_back(value->recycled_at(number(count, i), count));
  for (std::size_t i = 0; i < places.size(); ++i) store(places[i], elements[i], false);
}

Builtins subscript_builtins() {
  return {
      by_reference({"[", "x, ..., drop?",
                    [](const Call& call) {
                      return extract(call, call.lowering.flag(call[1], "`drop`", true));
                    }}),
      by_reference({"[[", "x, ...", extract_one}),
      by_reference({"[<-", "x, ..., value", replace}),
      by_reference({"[[<-", "x, ..., value", replace_one}),
  };
}

}  // namespace rcudaenv::compiler
