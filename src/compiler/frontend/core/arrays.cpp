#include "compiler/frontend/core/arrays.h"

namespace rcudaenv::compiler {
namespace {

Type type_in(const KernelArray& array) {
  return array.type == ElementType::float32 ? Type::single : Type::real;
}

bool is_single_index(const Argument& subscript) {
  const Value& x = subscript.value;
  if (!x || !x->is_scalar() || (x->kind != Kind::integer && x->kind != Kind::real)) return false;
  const Term index = x->at(0);
  return !index.is(Op::negate) && !(index.is_constant() && index->number <= -1);
}

// Fails for a value that the array's type can't hold, where R would change the type.
void check_fits(Lowering& lowering, const KernelArray& array, Term value) {
  const bool is_logical = array.type == ElementType::logical;
  if (!lowering.policy.has_checks || value.is(Op::logical)) return;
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
    return to_real(lowering.effects.add(
        Op::load, type_in(array), {lowering.mask() & is_within, as_index(position, array.length)},
        array.id));
  });
  x->elements->array = &array;
  return with_extents(x, extents);
}

void refuse_if_deferred(const Lowering& lowering) {
  if (!lowering.at().deferred_from) return;
  lowering.refuse(
      "The elements of a long vector are computed only where they are used, so they can't write, "
      "print, wait or draw random numbers. Use a `for` loop.");
}

void check_may_assign(const Lowering& lowering, const KernelArray& array) {
  const Location& at = lowering.at();
  const bool is_for_value = at.consumer != nullptr && at.consumer != &lowering.frame();
  if (array.is_local() ? array.owner == &lowering.frame()
                       : !is_for_value || !array.is_argument() || &array == at.receiver)
    return;
  lowering.refuse(
      "A helper that is called for its value assigns into `" + array.name +
      "`, which R would copy and a kernel would change in place. Pass a copy of known length, "
      "such as `" +
      array.name + "[1:3]`, or call the helper as a statement of its own.");
}

Value Lowering::dereference(const Value& x) {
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

void check_index(Lowering& lowering, const std::string& array, int axis, Term index, Term extent,
                 bool allows_missing) {
  if (!lowering.policy.has_checks) return;
  const std::string units = axis < 0
                                ? "length {}"
                                : (axis < 2 ? (axis == 0 ? "{} rows" : "{} columns")
                                            : "{} along dimension " + std::to_string(axis + 1));
  const Term is_valid = at_most(1, index) & less(index, extent + 1);
  lowering.add_check(allows_missing ? ~is_valid & ~is_missing(index) : ~is_valid,
                     "The index {} is out of range for `" + array + "`, which has " + units + ".",
                     index, extent);
}

Term place_of(Lowering& lowering, const Value& x, const Arguments& subscripts) {
  const Terms extents = subscripts.size() == 1 ? Terms{x->length} : extents_of(x);
  if (subscripts.empty() || subscripts.size() != extents.size() ||
      !all_of(subscripts, is_single_index)) {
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
  if (const std::optional<int> made_at = lowering.at().deferred_from)
    lowering.effects.note_deferred_read(array, place, *made_at, lowering.at().origin);
  return to_real(
      lowering.effects.add(Op::load, type_in(array), {lowering.mask(), place}, array.id));
}

Term write(Lowering& lowering, Op op, KernelArray& array, Term place, Term value,
           bool is_new_at_each_step) {
  refuse_if_deferred(lowering);
  check_fits(lowering, array, value);
  array.is_written = true;
  const Type type = type_in(array);
  const Term stored = type == Type::single ? apply(Op::narrow, value) : value;
  const Term before = lowering.effects.add(op, type, {lowering.mask(), place, stored}, array.id);
  lowering.effects.note_write(array, place, is_new_at_each_step);
  return to_real(before);
}

}  // namespace rcudaenv::compiler
