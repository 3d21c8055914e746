// The built-ins that make vectors, convert them, or ask about their shape.
#include <rcudaenv/core/bits.h>

#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/builtins/lists.h"
#include "compiler/frontend/core/labels.h"
#include "compiler/interpret/interpret.h"
#include "compiler/ir/sizes.h"

namespace rcudaenv::compiler {
namespace {

// Null unless some part has a name, and every part's length is known.
SharedStrings joined_names(const Arguments& parts) {
  const auto is_named = [](const Argument& part) {
    return !part.name.empty() || part.value->names;
  };
  if (!any_of(parts, is_named)) return nullptr;
  Strings names;
  for (const auto& [name, x, missing] : parts) {
    if (!x->has_fixed_length()) return nullptr;
    for (int i = 0; i < x->size(); ++i)
      names.push_back(joined_name(name, x->names ? item(*x->names, i) : "", i, x->size()));
  }
  return std::make_shared<Strings>(names);
}

Value distinct(Value x) {
  x->elements->is_distinct = true;
  return x;
}

Value range(const Call& call) {
  Lowering& lowering = call.lowering;
  const Term from = fold_fully(lowering.scalar(call.numbers(0), "The start of a range"));
  const Term to = fold_fully(lowering.scalar(call.numbers(1), "The end of a range"));
  const Term span = apply(Op::magnitude, to - from);
  const bool is_exact = span.is(Op::to_real) || as_of_size(to - from).has_value();
  const Term length = lowering.count(span + (is_exact ? 1 : 1 + 1e-10));
  const bool is_whole = call[0]->kind != Kind::real || to_index(from)->type == Type::index;
  return distinct(make_view(length, is_whole ? Kind::integer : Kind::real,
                            [=](Term i) { return select(less(to, from), from - i, from + i); }));
}

// In a kernel, the user's as.numeric() makes later arithmetic with floats use doubles. The
// library's only changes the kind.
Value as_double(Lowering& lowering, const Value& x) {
  const Width least = lowering.is_in_library() ? Width::narrow : Width::loose;
  return lowering.map({x}, Kind::real, [=](const Terms& y) {
    return y[0]->width >= least && y[0]->width < Width::wide ? apply(Op::to_double, y[0]) : y[0];
  });
}

Value unlisted(Lowering& lowering, const Value& list) {
  for (const Value& field : list->fields) lowering.scalar(field, "Each element of the list");
  return concatenate(lowering, parts_of(list));
}

Builtin conversion(const char* name, Kind kind, Term (*convert)(Term)) {
  return {name, "x", [=](const Call& call) {
            Value given = call[0]->kind == Kind::list ? unlisted(call.lowering, call[0]) : call[0];
            if (given->kind == Kind::text && kind != Kind::logical)
              given = parse_numbers(call.lowering, given);
            const Value x = without_shape(given->has_labels() && given->kind != Kind::text
                                              ? given
                                              : call.lowering.numeric(given));
            if (x->kind > kind && x->is_numeric())
              return call.lowering.map({x}, kind, [=](const Terms& y) { return convert(y[0]); });
            if (kind == Kind::logical) call.lowering.numeric(x);
            if (kind == Kind::real && x->is_numeric() && call.ir.is_for_threads)
              return as_double(call.lowering, x);
            return with(x, [&](ValueData& y) {
              y.kind = kind;
              y.labels = nullptr;
            });
          }};
}

Term to_integer(Term x) {
  return select(less(apply(Op::magnitude, x), 0x1p31), apply(Op::trunc, x), na_real());
}

Terms shape_of(const Value& x) { return x->is_array ? Terms{x->length} : extents_of(x); }

// The library takes an array of one dimension for a vector.
Value dimensions(const Call& call) {
  const Terms extents = call.lowering.is_in_library() ? extents_of(call[0]) : shape_of(call[0]);
  return make_vector(call.ir, extents, extents.empty() ? Kind::null : Kind::integer);
}

template <std::size_t Axis>
Value extent(const Call& call) {
  const Terms extents = shape_of(call[0]);
  if (extents.empty()) {  // no error, since a function may test for NULL
    if (call.lowering.empty_hint.empty() && !call.lowering.is_in_library())
      call.lowering.empty_hint = note_on_row(call[0]);
    return call.lowering.null();
  }
  return make_scalar(Axis < extents.size() ? extents[Axis] : call.ir.number(na_real()),
                     Kind::integer);
}

// Only a group's matrices may vary in size.
Value set_dimensions(const Call& call) {
  Lowering& lowering = call.lowering;
  const Value x = without_shape(call.numbers(0));
  const bool may_vary = call.ir.has_groups();
  Terms extents;
  Term size = call.ir.number(1);
  for (const Term given : lowering.items(call.numbers(1))) {
    Term extent = lowering.count(given);
    if (!may_vary)
      extent = number(extent, lowering.constant(make_scalar(extent), "The size of a matrix"));
    extents.push_back(extent);
    size = size * extent;
  }
  if (extents.empty() || x->length == size) return with_extents(x, extents);
  const char* problem = "The dimensions don't match the length.";
  if (x->has_fixed_length() && size.is_constant()) lowering.refuse(problem);
  if (!may_vary) lowering.refuse("It needs a vector whose length doesn't depend on the data.");
  lowering.fail(~equal(x->length, size), problem);
  return with_extents(make_view(size, x->kind, [x](Term i) { return x->at(i); }), extents);
}

}  // namespace

Value without_shape(const Value& x) {
  return with(x, [](ValueData& y) {
    y.dim.clear();
    y.extents.clear();
    y.is_array = false;
    y.attributes = nullptr;
    y.names = y.row_names = y.column_names = nullptr;
  });
}

Value dropped(const Value& x) {
  const Terms before = extents_of(x);
  Terms extents = before;
  remove_where(extents, [](Term n) { return n.equals(1); });
  if (!x->is_vector() || extents.size() == before.size()) return x;
  if (extents.size() > 1) return with_extents(without_shape(x), extents);
  if (extents.empty() && x->row_names && x->column_names) return without_shape(x);
  const bool is_row = extents.empty() ? !x->row_names : before[0].equals(1);
  return with_names(without_shape(x), is_row ? x->column_names : x->row_names);
}

Value concatenate(Lowering& lowering, const Arguments& parts) {
  Ir& ir = lowering.ir;
  const auto first = std::find_if(parts.begin(), parts.end(), [](const Argument& part) {
    return part.value->kind == Kind::text;
  });
  const bool is_text = first != parts.end();
  Value model = is_text ? first->value : lowering.null();
  Term length = ir.number(0);
  bool is_listed = true;
  for (const auto& [name, x, missing] : parts) {
    if (x->kind == Kind::null) continue;
    if (is_text && x->kind == Kind::text) {
      model = with(model, [&, other = x](ValueData& y) { y.labels = all_labels(model, other); });
    } else if (is_text) {
      const bool is_na =
          x->kind == Kind::logical && x->is_scalar() && is_missing(x->at(0)).equals(1);
      if (!is_na) lowering.refuse("Text can be joined only to text.");
    } else if (lowering.numeric(x)->kind > model->kind) {
      model = x;
    }
    length = accumulate(length, x->length);
    is_listed = is_listed && lowering.is_unrolled(x);
  }

  std::vector<Value> values;
  for (const Argument& part : parts)
    values.push_back(part.value->has_labels() ? recode(lowering, part.value, model->labels, 0)
                                              : part.value);
  Terms items;
  for (const Value& x : is_listed ? values : std::vector<Value>()) append(items, lowering.items(x));
  const Value joined =
      is_listed ? make_vector(ir, items, model->kind)
                : make_view(length, model->kind, [values](Term i) {
                    Term element;
                    Term start = number(i, 0);
                    for (const Value& x : values) {
                      const Term is_before = less(i, start);
                      start = accumulate(start, x->length);
                      if (is_before.equals(1) || (element.exists() && x->length.equals(0)))
                        continue;
                      if (i.is_constant() && less(i, start).equals(0) && &x != &values.back())
                        continue;
                      const Term own = x->at(i - (start - x->length));
                      element = element.exists() ? select(is_before, element, own) : own;
                    }
                    return element.exists() ? element : number(i, na_real());
                  });
  return with_names(like(joined, model), joined_names(parts));
}

Builtins vector_builtins() {
  using C = const Call&;
  return {
      {":", "from, to", range},
      {"seq_len", "length.out",
       [](C call) {
         return distinct(make_view(call.length(0), Kind::integer, [](Term i) { return i + 1; }));
       }},

      by_reference({"length", "x",
                    [](C call) {
                      return make_scalar(
                          call[0]->length.exists() ? call[0]->length : call.ir.number(1),
                          Kind::integer);
                    }}),
      by_reference({"dim", "x", dimensions}),
      by_reference({"nrow", "x", extent<0>}),
      by_reference({"ncol", "x", extent<1>}),
      {"drop", "x", [](C call) { return dropped(call[0]); }},
      {"dim<-", "x, value", set_dimensions},
      {"unname", "obj",
       [](C call) {
         return with(call[0],
                     [](ValueData& x) { x.names = x.row_names = x.column_names = nullptr; });
       }},
      {"bare_numbers", "x", [](C call) { return without_shape(call.numbers(0)); }},
      {"as_integers", "x",
       [](C call) {
         return call.lowering.map({call.numbers(0)}, Kind::integer,
                                  [](const Terms& x) { return to_integer(x[0]); });
       }},
      conversion("as.numeric", Kind::real, nullptr),
      conversion("as.integer", Kind::integer, to_integer),
      conversion("as.logical", Kind::logical,
                 [](Term x) { return logical(is_true(x), is_missing(x)); }),
  };
}

}  // namespace rcudaenv::compiler
