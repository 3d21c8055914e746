// The front end for an environment's phase. The function's arguments read the environment's fields,
// and its result is turned into stores.

#include <cmath>

#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/core/arrays.h"
#include "compiler/frontend/lower_phase.h"
#include "compiler/frontend/programs/threads.h"

namespace rcudaenv::compiler {
namespace {

using Use = PhaseParameter::Use;
using Source = PhaseArgument::Source;

// Whether `x` is the list that add_at() makes in R.
bool is_addition(const Value& x) {
  return x->kind == Kind::list && x->names && *x->names == Strings{".amount", ".at"};
}

class PhaseDialect final : public ThreadDialect {
 public:
  using ThreadDialect::ThreadDialect;

  // `history[time] <- value` would otherwise be code for each element. The fields can't change
  // during a phase, so the other elements can be read when they are needed.
  Value replace_one(Lowering& lowering, const Value& x, const Value& position,
                    const Value& value) override {
    const Term at = position->at(0);
    if (at.is_constant()) return nullptr;
    const Term replacement = lowering.scalar(value, "The new value");
    return with_generator(x, std::max(x->kind, value->kind),
                          [=](Term i) { return select(equal(at, i), replacement, x->at(i)); });
  }

  // A phase may return different lists on different paths, so both are kept for decide().
  Value unmerged(const Value& error, Term is_first, const Value& first,
                 const Value& second) const override {
    return with(error, [&](ValueData& x) {
      x.fields = {first, second};
      x.is_first = is_first;
    });
  }
};

class Phase {
 public:
  Phase(Lowering& lowering, const PhaseRequest& request)
      : ir_(lowering.ir), request_(request), lowering_(lowering) {
    row_ = coordinate(Use::row, request.rows);
    column_ = coordinate(Use::column, request.columns);
    position_ = accumulate(row_, column_ * request.rows);
  }

  LoweredPhase lower() {
    Arguments values;
    for (const PhaseArgument& x : request_.arguments) values.push_back({x.tag, value_of(x)});
    if (const Value result = lowering_.run(values)) use(result);
    find_shared_reads();
    phase_.diagnostics = lowering_.diagnostics;
    return std::move(phase_);
  }

 private:
  Term coordinate(Use use, int extent) {
    if (extent == 1) return ir_.number(0);
    phase_.parameters.push_back({use});
    return add_parameter(lowering_, "", 0, extent - 1);
  }

  int add_array_parameter(Use use, int field) {
    phase_.parameters.push_back({use, field});
    lowering_.effects.body.parameters.emplace_back();
    return count_of(phase_.parameters) - 1;
  }

  // Knowing the range of a code saves checking it as a subscript.
  Term read(const PhaseField& field, int parameter, Term place) {
    if (field.codes.empty()) return ir_.make(Op::column, {place}, parameter);
    Node node{Op::column, Type::index, {place}, parameter};
    node.rate = Rate::row;
    node.low = -0x1p30;
    node.high = 0x1p30;
    const int most = *std::max_element(field.codes.begin(), field.codes.end());
    return to_real(place_within(to_real(ir_.intern(node)) - 1, most)) + 1;
  }

  Value array_of(const PhaseArgument& argument) {
    const PhaseField& field = item(request_.fields, argument.field);
    const bool is_whole = argument.source == Source::field;
    const int length = is_whole ? field.length : field.own;
    const int parameter = add_array_parameter(is_whole ? Use::read : Use::read_own, argument.field);
    const Value numbers = make_view(ir_.number(length), Kind::real, [=, &field](Term position) {
      return read(field, parameter, place_within(position, length));
    });
    // Reading the item's own element here puts that read before every store.
    if (is_whole && field.own == 1) numbers->at(position_);
    return with_numbers(lowering_.from_object(is_whole ? field.shape : argument.constant), numbers);
  }

  Value value_of(const PhaseArgument& argument) {
    switch (argument.source) {
      case Source::constant:
        return lowering_.from_object(argument.constant);
      case Source::position:
        return make_scalar(position_ + 1, Kind::integer);
      case Source::row:
        return make_scalar(row_ + 1, Kind::integer);
      case Source::column:
        return make_scalar(column_ + 1, Kind::integer);
      default:
        return array_of(argument);
    }
  }

  KernelArray& add_output(Use use, int field, const std::string& name, ElementType type,
                          int length) {
    auto& arrays = lowering_.effects.body.arrays;
    const int parameter = add_array_parameter(use, field);
    return arrays.emplace_back(
        KernelArray{count_of(arrays), name, type, ir_.number(length), parameter, parameter});
  }

  // Calls `take` with each thing that x can be, on the path where it is that.
  void decide(const Value& x, const std::function<void(const Value&)>& take) {
    if (x->kind == Kind::unusable && !x->is_undecided()) lowering_.refuse(x->problem);
    if (x->is_assigned.exists()) lowering_.fail(~x->is_assigned, "The result isn't assigned.");
    if (!x->is_undecided()) return take(x);
    const auto side = [&](std::size_t which) {
      return [&, which] {
        decide(x->fields[which], take);
        return lowering_.null();
      };
    };
    lowering_.branch(x->is_first, side(0), side(1));
  }

  void use(const Value& result) {
    if (request_.result == PhaseResult::row) return store_row(result);
    decide(result, [&](const Value& x) {
      request_.result == PhaseResult::changes ? store_changes(x) : store(request_.target, x);
    });
  }

  int field_named(const std::string& name) const {
    const auto& fields = request_.fields;
    const auto found = std::find_if(fields.begin(), fields.end(),
                                    [&](const PhaseField& x) { return x.name == name; });
    if (name.empty()) lowering_.refuse("Each element of the list that it returns needs a name.");
    if (found == fields.end() || found->setter.empty())
      lowering_.refuse("It returns `" + name + "`, which is no state that it can change.");
    return static_cast<int>(found - fields.begin());
  }

  // The mask of where `x` is the NULL of an `if`, as opposed to a vector that has come out empty.
  Term is_null(const Value& x) {
    const bool may_be = x->is_vector() && !x->has_fixed_length() &&
                        lowering_.without_nulls(x, ir_.mask(false))->has_fixed_length();
    return may_be ? equal(x->length, 0) : ir_.mask(false);
  }

  // Reorders `x` if it has the field's names in another order.
  Value in_order_of(const PhaseField& field, const Value& x) {
    const Strings& names = field.shape.names;
    if (!x->names || names.empty() ||
        !std::is_permutation(names.begin(), names.end(), x->names->begin(), x->names->end()) ||
        names == *x->names)
      return x;
    Terms items;
    for (const std::string& name : names) items.push_back(x->at(index_of(*x->names, name)));
    return make_vector(ir_, items, x->kind);
  }

  void store_changes(const Value& list) {
    if (list->kind == Kind::null) return;
    if (list->kind != Kind::list || is_addition(list)) {
      lowering_.refuse("A phase must return a named list, such as `list(x = x[i] + 1)`, not " +
                       (is_addition(list) ? "a bare `add_at()`" : describe(list)) + ".");
    }
    for (const Argument& part : parts_of(list)) {
      const int field = field_named(part.name);
      decide(part.value, [&](const Value& x) {
        if (is_addition(x)) return add_to(field, x->fields[0], x->fields[1]);
        if (x->kind == Kind::null) return;
        lowering_.unless(is_null(x), [&] { store(field, x); });
      });
    }
  }

  Term checked(const PhaseField& field, Term x, Term position) {
    if (field.is_finite) {
      lowering_.fail(~less(apply(Op::magnitude, x), HUGE_VAL), "`" + field.name + "` can't be {}.",
                     x);
    }
    if (field.codes.empty()) return x;
    Terms codes;
    for (const int count : field.codes) codes.push_back(ir_.number(count));
    const Term most = make_vector(ir_, codes, Kind::integer)->at(position);
    lowering_.add_check(~(at_most(1, x) & at_most(x, most) & equal(apply(Op::trunc, x), x)),
                        "The action is {}, but must be a whole number from 1 to {}.", x, most);
    return to_real(as_index(x, ir_.number(0x1p30)));
  }

  void store(int number, const Value& value) {
    const PhaseField& field = item(request_.fields, number);
    if (field.own == 0) {
      lowering_.refuse("A `" + request_.caller + "` phase can't set `" + field.name + "`. Use `" +
                       field.setter +
                       (field.type == ElementType::logical ? "`." : "`, or `add_at()`."));
    }
    const std::string rule = "`" + field.name + "` needs " + std::to_string(field.own) +
                             (field.own == 1 ? " number" : " numbers") + " here, not ";
    const Value x = in_order_of(field, lowering_.numeric(value));
    if (field.own == field.length && x->dim.size() > 1 && !field.shape.dim.empty() &&
        x->dim != field.shape.dim)
      lowering_.refuse("The new value of `" + field.name + "` has other dimensions.");
    if (x->has_fixed_length() && x->size() != field.own) {
      lowering_.refuse(rule + std::to_string(x->size()) + "." +
                       (x->size() == field.length ? " Is a subscript such as `[i]` missing?" : ""));
    }
    lowering_.fail(~equal(x->length, field.own), rule + "{}.", x->length);

    KernelArray*& array = outputs_[number];
    if (array == nullptr)
      array = &add_output(Use::write, number, field.name, field.type, field.own);
    if (!lowering_.mask().equals(1)) item(phase_.parameters, array->parameter).is_partial = true;
    const Value fixed = with(x, [&](ValueData& y) { y.length = array->length; });
    lowering_.fold(fixed, {}, [&](const Terms&, Term element, Term position) {
      write(lowering_, Op::store, *array, as_index(position, array->length),
            checked(field, element, position));
      return Terms();
    });
  }

  void add_to(int number, const Value& amount, const Value& at) {
    const PhaseField& field = item(request_.fields, number);
    if (field.type == ElementType::logical)
      lowering_.refuse("`" + field.name + "` holds logicals, which can't be added to.");
    Terms indices = lowering_.items(lowering_.numeric(at));
    if (indices.empty() && field.length == 1) indices = {ir_.number(1)};
    const std::vector<int> extents =
        indices.size() == 1 ? std::vector{field.length} : field.shape.dim;
    if (indices.empty() || indices.size() != extents.size()) {
      lowering_.refuse("`add_at()` needs one position in `" + field.name +
                       "`, or one for each of its dimensions.");
    }
    Term position = ir_.number(0);
    double stride = 1;
    for (int axis = 0; axis < count_of(extents); stride *= item(extents, axis++)) {
      const Term extent = ir_.number(item(extents, axis));
      const Term index = item(indices, axis);
      check_index(lowering_, field.name, extents.size() == 1 ? -1 : axis, index, extent, false);
      position = position + (to_real(as_index(index, extent)) - 1) * stride;
    }
    const Term first = ir_.index(0);
    const ElementType type = field.type == ElementType::int32 ? field.type : ElementType::float64;
    const Term added = lowering_.scalar(lowering_.numeric(amount), "The amount of `add_at()`");
    KernelArray& positions = add_output(Use::position, number, field.name, ElementType::int32, 1);
    write(lowering_, Op::store, add_output(Use::amount, number, field.name, type, 1), first, added);
    write(lowering_, Op::store, positions, first, position);
  }

  void store_row(const Value& result) {
    Arguments parts = parts_of(result);
    for (Argument& part : parts) {
      part.value = lowering_.without_nulls(lowering_.numeric(part.value), ir_.mask(true));
      if (!part.value->has_fixed_length())
        lowering_.refuse("It must return the same number of values every time.");
      phase_.kinds.insert(phase_.kinds.end(), static_cast<std::size_t>(part.value->size()),
                          part.value->kind);
    }
    if (phase_.kinds.empty()) lowering_.refuse("It must return at least one number.");
    const Value row = concatenate(lowering_, parts);
    if (row->names) phase_.names = *row->names;
    KernelArray& array = add_output(Use::result, -1, "", request_.row_type, row->size());
    store_elements(lowering_, refer_to(lowering_, array, Kind::real, {}), {}, row);
  }

  // A field can be written in place if each item reads only its own element.
  void find_shared_reads() {
    for (std::size_t i = 0; i < ir_.size(); ++i) {
      const Node& node = ir_.nodes()[i];
      if (node.op != Op::column) continue;
      const int number = item(phase_.parameters, node.owner).field;
      const PhaseField& field = item(request_.fields, number);
      const auto output = outputs_.find(number);
      if (output == outputs_.end()) continue;
      if (field.own != 1 || node.args[0] != place_within(position_, field.length))
        item(phase_.parameters, output->second->parameter).is_in_place = false;
    }
  }

  Ir& ir_;
  const PhaseRequest& request_;
  Lowering& lowering_;
  LoweredPhase phase_;
  Term row_, column_, position_;         // from 0
  std::map<int, KernelArray*> outputs_;  // by field
};

}  // namespace

LoweredPhase lower_phase(Unit& unit, const Closure& function, const PhaseRequest& request) {
  static const BuiltinTable builtins = builtins_with({print_builtins(), draw_builtins()});
  PhaseDialect dialect(unit.ir, builtins, true);
  Lowering lowering(unit.ir, function, dialect);
  LoweredPhase phase = Phase(lowering, request).lower();
  unit.kind = Unit::Kind::phase;
  unit.body = lowering.effects.finish();
  return phase;
}

}  // namespace rcudaenv::compiler
