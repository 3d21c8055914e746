#include "compiler/frontend/builtins/selection.h"

#include <cmath>

#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/core/arrays.h"
#include "compiler/frontend/core/labels.h"
#include "compiler/interpret/interpret.h"
#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {
namespace {

struct Axis {
  Term extent;
  SharedStrings names;
  bool may_extend;
  std::string array{};  // its name, if the vector is a copy of an array
  int position = -1;    // which dimension it is, or -1 for a lone subscript
};

// The positions, from 0, of positive indices. One that is out of range fails.
Value checked(Lowering& lowering, const Value& subscript, const Axis& axis) {
  const std::string range =
      axis.extent.is_constant()
          ? ", which is 1 to " + std::to_string(static_cast<int>(axis.extent->number))
          : "";
  return lowering.map({subscript}, Kind::integer, [=, &lowering](const Terms& args) {
    const Term index = apply(Op::trunc, apply(Op::stop_gradient, args[0]));
    if (!axis.array.empty()) {
      check_index(lowering, axis.array, axis.position, index, axis.extent, true);
      return index - 1;
    }
    const bool extends = axis.may_extend && index.is_constant() && index->number <= 1e5;
    lowering.fail(less(index, 1) | (extends ? lowering.ir.mask(false) : less(axis.extent, index)),
                  "The index {} is out of range" + range + ".", index);
    return index - 1;
  });
}

// `left_out` are positions, in order.
Value all_but(const Axis& axis, const Terms& left_out) {
  Term length = axis.extent;
  for (const Term position : left_out) length = length - logical(less(position, axis.extent));
  return make_view(length, Kind::integer, [=](Term i) {
    for (const Term position : left_out) i = i + logical(at_most(position, i));
    return i;
  });
}

Value by_constants(Lowering& lowering, const Terms& indices, const Axis& axis) {
  std::set<double> left_out;
  Terms kept;
  for (const Term index : indices) {
    const Term x = fold_fully(index);
    if (x.is_constant() && x->number <= -1) left_out.insert(-std::trunc(x->number) - 1);
    if (!x.is_constant() || !(x->number < 1)) kept.push_back(x);
  }
  if (left_out.empty()) return checked(lowering, make_vector(lowering.ir, kept, Kind::real), axis);
  if (!kept.empty()) lowering.refuse("A subscript can't mix negative numbers with others.");
  Terms positions;
  for (const double position : left_out) positions.push_back(lowering.ir.number(position));
  return all_but(axis, positions);
}

// The index of chosen flag number `i`, from 0. The search goes on from where it ended in the last
// step of `host`, so a pass over all of them reads each flag once.
Term search_onwards(Lowering& lowering, const Value& flags, Term i, Scope& host) {
  const Term passed = add_variable(host, number(i, 0));
  const Term chosen = add_variable(host, number(i, 0));
  const Term goes_on = at_most(chosen, i);
  const Term from = select(goes_on, apply(Op::stop_gradient, passed), 0);
  const Value rest =
      make_view(flags->length - from, Kind::logical, [=](Term j) { return flags->at(from + j); });
  const Terms start = {from, select(goes_on, chosen, 0), number(i, 1), i->ir->mask(true)};
  const Terms end = lowering.fold_in_loop(rest, start, [&](const Terms& state, Term flag, Term j) {
    i->ir->scope(state[3]->owner).goes_on = state[3];
    const Term is_found = ~is_false(flag) & equal(state[1], i);
    return Terms{from + j + logical(~is_found), state[1] + logical(~is_false(flag) & ~is_found),
                 select(is_found, flag * (from + j + 1), state[2]), ~is_found};
  });
  next_of(passed) = end[0];
  next_of(chosen) = end[1];
  return end[2];
}

// Each position is found by counting the flags, since a row has no memory to list them in.
Value by_computed_flags(Lowering& lowering, const Value& subscript, const Axis& axis) {
  const Value flags = lowering.map({subscript, all_but(axis, {})}, Kind::logical,
                                   [](const Terms& x) { return x[0]; });
  if (const Term all = lowering.sum(flags); lowering.is_quick() && all->approximate)
    lowering.fail(is_missing(all), "A quick formula gave up.");
  const Term length = lowering.sum(lowering.map(
      {flags}, Kind::logical, [](const Terms& x) { return logical(~is_false(x[0])); }));
  const auto index = [=, &lowering, age = lowering.ir.size()](Term i) {
    Scope& host = lowering.ir.scope(i->scope);
    const bool is_later_loop = host.is_loop() && static_cast<std::size_t>(host.counter->id) >= age;
    if (is_later_loop && !flags->has_fixed_length() && lowering.policy.has_loop_vectors)
      return search_onwards(lowering, flags, i, host);
    return lowering.fold(
        flags, {number(i, 0), number(i, 1)}, [&](const Terms& state, Term flag, Term j) {
          const Term is_chosen = ~is_false(flag);
          return Terms{state[0] + logical(is_chosen),
                       select(is_chosen & equal(state[0], i), flag * (j + 1), state[1])};
        })[1];
  };
  return checked(lowering, lowering.generate(length, Kind::integer, index), axis);
}

// `x[-seq_len(n)]`. As in R, leaving out nothing selects nothing.
Value by_computed_negatives(Lowering& lowering, const Value& subscript, const Axis& axis) {
  lowering.fold(subscript, {}, [&](const Terms&, Term index, Term) {
    lowering.fail(~less(index, 1), "A subscript can't mix negative numbers with {}.", index);
    return Terms();
  });
  const auto is_kept = [=, &lowering](Term i) {
    const Term any = less(number(i, 0), subscript->length);
    return logical(lowering.fold(subscript, {any}, [&](const Terms& kept, Term index, Term) {
      return Terms{kept[0] & ~equal(apply(Op::trunc, index), -1 - i)};
    })[0]);
  };
  return by_computed_flags(lowering, lowering.generate(axis.extent, Kind::logical, is_kept), axis);
}

Value by_flags(Lowering& lowering, const Value& subscript, const Axis& axis) {
  if (!is_known(lowering, subscript) || !axis.extent.is_constant())
    return by_computed_flags(lowering, subscript, axis);
  const Terms flags = lowering.items(subscript);
  Terms indices;
  for (int i = 0; !flags.empty() && i < std::max<double>(axis.extent->number, count_of(flags));
       ++i) {
    const Term flag = fold_fully(item(flags, i % count_of(flags)));
    if (!flag.equals(0)) indices.push_back(flag * (i + 1));
  }
  return checked(lowering, make_vector(lowering.ir, indices, Kind::real), axis);
}

Value positions_on(Lowering& lowering, const Value& subscript, const Axis& axis) {
  if (!subscript) return all_but(axis, {});
  if (subscript->kind == Kind::logical) return by_flags(lowering, subscript, axis);
  if (subscript->kind == Kind::text) {
    if (!axis.names) lowering.refuse("A name can index only what has names in a kernel.");
    const Value indices = recode(lowering, subscript, axis.names, 0);
    return lowering.map({indices}, Kind::integer, [&lowering](const Terms& index) {
      lowering.fail(equal(index[0], 0), "No element has that name.");
      return index[0] - 1;
    });
  }
  if (!subscript->has_labels()) lowering.numeric(subscript);
  if (subscript->length.equals(0)) return checked(lowering, subscript, axis);

  const Term first = subscript->at(0);
  if (subscript->is_scalar() && first.is(Op::negate)) {
    const Term position = checked(lowering, make_scalar(first.arg(0)),
                                  {axis.extent, nullptr, false, axis.array, axis.position})
                              ->at(0);
    lowering.fail(is_missing(position), "A negative index is NA.", {}, true);
    return make_view(axis.extent - 1, Kind::integer,
                     [=](Term i) { return i + logical(at_most(position, i)); });
  }
  const bool is_negative = first.is(Op::negate) || (first.is_constant() && first->number <= -1);
  if (is_negative && !is_known(lowering, subscript))
    return by_computed_negatives(lowering, subscript, axis);
  const bool needs_each =
      lowering.is_unrolled(subscript) ||
      (subscript->has_fixed_length() && first.is_constant() && first->number < 1);
  return needs_each ? by_constants(lowering, lowering.items(subscript), axis)
                    : checked(lowering, subscript, axis);
}

// `x[cbind(i, j)]`.
Value by_coordinates(Lowering& lowering, const Value& x, const Value& coordinates) {
  const Term count = extents_of(coordinates)[0];
  return lowering.generate(count, Kind::integer, [=, &lowering](Term i) {
    Term position = number(i, 0);
    Term stride = number(i, 1);
    int axis = 0;
    for (const Term extent : extents_of(x)) {
      const Value index = make_scalar(coordinates->at(i + count * axis));
      position =
          position +
          checked(lowering, index, {extent, nullptr, false, x->source, axis++})->at(0) * stride;
      stride = stride * extent;
    }
    return position;
  });
}

}  // namespace

SharedStrings chosen_names(Lowering& lowering, const SharedStrings& all, const Value& positions) {
  if (!all || !positions->has_fixed_length()) return nullptr;
  Strings names;
  for (const Term position : lowering.items(positions)) {
    if (!position.is_constant() || !(position->number >= 0 && position->number < count_of(*all)))
      return nullptr;
    names.push_back(item(*all, static_cast<int>(position->number)));
  }
  return std::make_shared<Strings>(names);
}

Selection select_elements(Lowering& lowering, const Value& x, const Arguments& subscripts,
                          bool may_extend) {
  const Terms extents = extents_of(x);
  if (subscripts.size() <= 1) {
    const Value subscript = subscripts.empty() ? nullptr : subscripts[0].value;
    const auto flat = [&] {
      return positions_on(lowering, subscript, {x->length, x->names, may_extend, x->source});
    };
    const Terms shape =
        subscript && subscript->kind != Kind::logical ? extents_of(subscript) : Terms();
    if (extents.size() < 2 || shape.size() != 2) return {flat(), {}};
    const auto coordinates = [&] {
      return by_coordinates(lowering, x, lowering.numeric(subscript));
    };
    return {lowering.branch(equal(shape[1], count_of(extents)), coordinates, flat), {}};
  }
  if (subscripts.size() != extents.size()) {
    lowering.refuse("It has " + std::to_string(subscripts.size()) + " subscripts, for " +
                    (extents.empty() ? (x->source.empty() ? describe(x) : "a vector")
                                     : std::to_string(extents.size()) + " dimensions") +
                    "." + (extents.empty() ? note_on_row(x) : ""));
  }

  std::vector<Value> axes;
  Selection selection;
  Term length = lowering.ir.number(1);
  for (std::size_t i = 0; i < subscripts.size(); ++i) {
    axes.push_back(positions_on(lowering, subscripts[i].value,
                                {extents[i], i == 0 ? x->row_names : x->column_names, false,
                                 x->source, static_cast<int>(i)}));
    selection.extents.push_back(axes[i]->length);
    length = length * axes[i]->length;
  }
  selection.row_names = chosen_names(lowering, x->row_names, axes[0]);
  selection.column_names = chosen_names(lowering, x->column_names, axes[1]);
  if (axes.size() == 2 && !x->extents.empty() && lowering.policy.has_loop_vectors) {
    selection.positions = make_view(length, Kind::integer, [axes, extents](Term i) {
      const auto [row, column] = row_and_column(i, axes[0]->length, axes[1]->length);
      return apply(Op::cell, axes[0]->at(row), axes[1]->at(column), extents[0]);
    });
    return selection;
  }
  selection.positions = make_view(length, Kind::integer, [axes, extents](Term i) {
    Term position = number(i, 0);
    Term stride = number(i, 1);
    for (std::size_t axis = 0; axis < axes.size(); stride = stride * extents[axis++]) {
      const Term count = axes[axis]->length;
      position = accumulate(
          position, axes[axis]->at(axis + 1 < axes.size() ? remainder(i, count) : i) * stride);
      i = quotient(i, count);
    }
    return position;
  });
  return selection;
}

}  // namespace rcudaenv::compiler
