#include "compiler/frontend/arrays.h"

#include <algorithm>

#include "compiler/frontend/subscripts.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

constexpr int max_local_elements = (1 << 16) / 8;  // the 64 kB that a thread can have

Type type_in(const KernelArray& array) {
  return array.type == ElementType::float32 ? Type::single : Type::real;
}

bool is_single_index(const Argument& subscript) {
  const Value& x = subscript.value;
  if (!x || !x->is_scalar() || (x->kind != Kind::integer && x->kind != Kind::real)) return false;
  const Term index = x->at(0);
  return !index.is(Op::negate) && !(index.is_constant() && index->number <= -1);
}

KernelArray& add_local_array(Lowering& lowering, const std::string& name, Term length) {
  Effects& effects = *lowering.effects;
  effects.local_elements += static_cast<int>(length->number);
  if (effects.local_elements > max_local_elements && length->number > 1024)
    lowering.refuse("The long vectors that it keeps take over 64 kB in each thread.");
  auto& arrays = effects.body.arrays;
  KernelArray& array =
      arrays.emplace_back(KernelArray{count_of(arrays), name, ElementType::float64, length});
  array.owner = &lowering.frame();
  return array;
}

// R would change the array's type instead.
void check_fits(Lowering& lowering, const KernelArray& array, Term value) {
  const bool is_logical = array.type == ElementType::logical;
  if (!lowering.effects->body.has_checks || value.is(Op::logical)) return;
  if (!is_logical && array.type != ElementType::int32) return;
  const Term fits = is_logical ? equal(value, 0) | equal(value, 1)
                               : at_most(apply(Op::trunc, value), value) &
                                     at_most(value, apply(Op::trunc, value)) &
                                     less(apply(Op::magnitude, value), 0x1p31);
  lowering.fail(~fits & ~is_missing(value),
                "`" + array.name + "` holds " + (is_logical ? "logicals" : "integers") +
                    ", and {} isn't one.",
                value);
}

}  // namespace

Value refer_to(Lowering& lowering, KernelArray& array, Kind kind, const Terms& extents) {
  const Value x = make_view(array.length, kind, [&lowering, &array](Term position) {
    const Term is_within = at_most(0, position) & less(position, array.length);
    return to_real(lowering.effects->add(
        Op::load, type_in(array), {lowering.mask() & is_within, as_index(position, array.length)},
        array.id));
  });
  x->elements->array = &array;
  return with_extents(x, extents);
}

bool suits_memory(const Value& x) {
  const bool is_plain = x->is_numeric() && x->array() == nullptr && !x->is_choice_of_arrays &&
                        !x->names && !x->is_assigned.exists();
  return is_plain && x->has_fixed_length() && x->size() > 32 && x->size() <= max_local_elements;
}

Value copy_to_memory(Lowering& lowering, const std::string& name, const Value& x, Kind kind) {
  KernelArray& array = add_local_array(lowering, name, x->length);
  Value copy = refer_to(lowering, array, kind, extents_of(x));
  if (!x->is_listed()) store_elements(lowering, copy, {}, x);
  for (int i = 0; x->is_listed() && i < x->size(); ++i)
    write(lowering, Op::store, array, lowering.ir.index(i), x->at(i));
  return copy;
}

Value cumulate_in_memory(Lowering& lowering, const Value& x, Term neutral,
                         const std::function<Term(Term before, Term element)>& combine) {
  KernelArray& array = add_local_array(lowering, "a cumulated vector", x->length);
  lowering.fold_in_loop(x, {neutral}, [&](const Terms& state, Term element, Term position) {
    const Term result = combine(state[0], element);
    write(lowering, Op::store, array, as_index(position, array.length), result);
    return Terms{result};
  });
  return lowering.snapshot(refer_to(lowering, array, x->kind, {}));
}

// In R, a function changes only its own copy.
void Lowering::check_may_assign(const KernelArray& array) const {
  const bool is_for_value = state_.user != nullptr && state_.user != &frame();
  if (array.is_local() ? array.owner == &frame()
                       : !is_for_value || !array.is_argument() || &array == state_.receiver)
    return;
  refuse("A helper that is called for its value assigns into `" + array.name +
         "`, which R would copy and a kernel would change in place. Pass a copy of known length, "
         "such as `" +
         array.name + "[1:3]`, or call the helper as a statement of its own.");
}

Value Lowering::snapshot(const Value& x) {
  const KernelArray* array = x ? x->array() : nullptr;
  if (array == nullptr) return x;
  if (array->is_by_value) return make_scalar(x->at(0), x->kind);
  const auto element = [this, array](Term position) {
    return load(*this, *array, as_index(position, array->length));
  };
  const Value copy = is_short(x->length)
                         ? generate(x->length, x->kind, element)
                         : make_view(x->length, x->kind, deferred(x->length, element, Work::plain));
  return with(x, [&](ValueData& y) {
    y.elements = copy->elements;
    y.source = array->name;
  });
}

void Lowering::note_read(const KernelArray& array, Term place) {
  if (state_.is_deferred) effects->note_late_read(array, place, state_.made_at, state_.origin);
}

void check_index(Lowering& lowering, const std::string& array, int axis, Term index, Term extent,
                 bool allows_missing) {
  if (!lowering.effects->body.has_checks) return;
  const std::string units = axis < 0
                                ? "length {}"
                                : (axis < 2 ? (axis == 0 ? "{} rows" : "{} columns")
                                            : "{} along dimension " + std::to_string(axis + 1));
  const Term is_valid = at_most(1, index) & less(index, extent + 1);
  lowering.fail_in_thread(
      allows_missing ? ~is_valid & ~is_missing(index) : ~is_valid,
      "The index {} is out of range for `" + array + "`, which has " + units + ".", index, extent);
}

Term place_of(Lowering& lowering, const Value& x, const Arguments& subscripts) {
  const Terms extents = subscripts.size() == 1 ? Terms{x->length} : extents_of(x);
  if (subscripts.empty() || subscripts.size() != extents.size() ||
      !std::all_of(subscripts.begin(), subscripts.end(), is_single_index)) {
    return {};
  }
  Ir& ir = lowering.ir;
  Term place = ir.index(0);
  Term stride = ir.index(1);
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const Term index = subscripts[axis].value->at(0);
    check_index(lowering, x->array()->name, extents.size() == 1 ? -1 : static_cast<int>(axis),
                index, extents[axis], false);
    place = place + (as_index(index, extents[axis]) - ir.index(1)) * stride;
    stride = stride * to_index(extents[axis]);
  }
  return place;
}

Term load(Lowering& lowering, const KernelArray& array, Term place) {
  lowering.note_read(array, place);
  return to_real(
      lowering.effects->add(Op::load, type_in(array), {lowering.mask(), place}, array.id));
}

Term write(Lowering& lowering, Op op, KernelArray& array, Term place, Term value,
           bool is_new_at_each_step) {
  lowering.refuse_if_deferred();
  check_fits(lowering, array, value);
  array.is_written = true;
  const Type type = type_in(array);
  const Term stored = type == Type::single ? apply(Op::narrow, value) : value;
  const Term before = lowering.effects->add(op, type, {lowering.mask(), place, stored}, array.id);
  lowering.effects->note_write(array, place, is_new_at_each_step);
  return to_real(before);
}

void store_elements(Lowering& lowering, const Value& x, const Arguments& subscripts,
                    const Value& value) {
  KernelArray& array = *x->array();
  lowering.check_may_assign(array);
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
    lowering.fail_in_thread(~equal(count, 0) & ~equal(remainder(count, values), 0),
                            "It replaces {} elements with {}.", count, values);
  }
  const bool are_distinct =
      std::all_of(subscripts.begin(), subscripts.end(), [](const Argument& y) {
        return !y.value || y.value->is_scalar() || y.value->elements->is_distinct;
      });
  const auto value_at = [&](Term i) {
    return value->at(values == count ? i : remainder(i, values));
  };
  const auto store = [&](Term position, Term element, bool is_in_loop) {
    lowering.fail(is_missing(position), "An index of `" + array.name + "` is NA.");
    write(lowering, Op::store, array, as_index(position, array.length), element,
          is_in_loop && are_distinct);
    return Terms();
  };

  if (!lowering.is_unrolled(positions)) {
    lowering.fold(positions, {}, [&](const Terms&, Term position, Term i) {
      return store(position, value_at(i), true);
    });
    return;
  }
  // All is read before any is written.
  const Terms places = lowering.items(positions);
  Terms elements;
  for (int i = 0; i < count_of(places); ++i) elements.push_back(value_at(number(count, i)));
  for (std::size_t i = 0; i < places.size(); ++i) store(places[i], elements[i], false);
}

}  // namespace rcudaenv::compiler
