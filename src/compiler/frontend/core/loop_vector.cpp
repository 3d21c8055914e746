#include "compiler/frontend/core/loop_vector.h"

#include <cmath>

namespace rcudaenv::compiler {
namespace {

constexpr int max_carried = 1024;
constexpr int max_listed_positions = 256;

// The mask x == y, which is a constant if both follow the same counter.
Term same_number(Term x, Term y) {
  const auto left = as_of_counter(x);
  const auto right = as_of_counter(y);
  if (left && right && left->times == right->times && left->counter == right->counter)
    return x->ir->mask(left->plus == right->plus);
  return equal(x, y);
}

// How many rows a matrix has, if that varies.
Term varying_rows(const Value& x) {
  return x->extents.size() == 2 && !x->extents[0].is_constant() ? x->extents[0] : Term();
}

std::pair<Term, Term> coordinates(const Value& x, Term position) {
  if (!varying_rows(x).exists()) return {position, number(position, 0)};
  return row_and_column(position, x->extents[0], x->extents[1]);
}

Value replace_each(Lowering& lowering, const Value& x, const Terms& positions, const Value& value) {
  const std::shared_ptr<LoopVector> vector = x->elements->loop_vector;
  Terms values;
  for (int k = 0; k < count_of(positions); ++k) {
    values.push_back(value->at(remainder(lowering.ir.number(k), value->length)));
    if (vector) vector->note_write(item(positions, k));
  }
  Value result = with_generator(x, std::max(x->kind, value->kind), [=](Term i) {
    const auto [row, column] = coordinates(x, i);
    Terms matches;
    for (const Term position : positions) {
      const auto [its_row, its_column] = coordinates(x, position);
      matches.push_back(same_number(row, its_row) & same_number(column, its_column));
    }
    const auto is_sure = [](Term match) { return match.equals(1); };
    Term element = any_of(matches, is_sure) ? i : x->at(i);
    for (std::size_t k = 0; k < matches.size(); ++k)
      element = select(matches[k], values[k], element);
    return element;
  });
  result->elements->loop_vector = vector;
  return result;
}

// Neighbouring positions are found at once, and any others by a search.
Value replace_many(Lowering& lowering, const Value& x, const Value& positions, const Value& value) {
  std::optional<OfCounter> start;
  Term start_column;
  lowering.fold_in_loop(positions, {}, [&](const Terms&, Term position, Term k) {
    const auto [row, column] = coordinates(x, position);
    start = as_offset(rising(lowering, row));
    if (start && (start->counter != to_index(k) || !column.is_constant())) start.reset();
    start_column = column;
    return Terms();
  });
  const auto number_among = [=, &lowering](Term i) {
    if (start) {
      const auto [row, column] = coordinates(x, i);
      return std::pair(row - start->plus, equal(column, start_column));
    }
    const auto step = [&](const Terms& found, Term position, Term k) {
      return Terms{select(equal(position, i), k, found[0])};
    };
    return std::pair(lowering.fold(positions, {number(i, -1)}, step)[0], i->ir->mask(true));
  };
  const Value elements = lowering.generate(x->length, x->kind, [=](Term i) {
    const auto [k, is_possible] = number_among(i);
    const Term element = value->recycled_at(k, positions->length);
    return select(is_possible & at_most(0, k) & less(k, positions->length), element, x->at(i));
  });
  return with_generator(x, std::max(x->kind, value->kind), [=](Term i) { return elements->at(i); });
}

}  // namespace

Value replace_in_varying(Lowering& lowering, const Value& x, const Value& positions,
                         const Value& value) {
  const Term count = positions->length;
  if (count != value->length) {
    const Term is_uneven = equal(value->length, 0) | ~equal(remainder(count, value->length), 0);
    lowering.fail(~equal(count, 0) & is_uneven,
                  "The {} elements to replace are no multiple of the new values.", count);
  }
  return positions->has_fixed_length() && positions->size() <= max_listed_positions
             ? replace_each(lowering, x, lowering.items(positions), value)
             : replace_many(lowering, x, positions, value);
}

Term rising(Lowering& lowering, Term element) {
  double plus = 0;
  Term choice = element;
  while (choice.is(Op::trunc) || choice.is(Op::stop_gradient) ||
         (choice.is(Op::subtract) && choice.arg(1).is_constant())) {
    if (choice.is(Op::subtract)) plus -= choice.arg(1)->number;
    choice = choice.arg(0);
  }
  if (!choice.is(Op::select) || !as_offset(choice.arg(2))) return element;
  const auto other = as_of_counter(choice.arg(1));
  if (!other || other->times != -1 || std::fmod(plus, 1) != 0) return element;
  lowering.fail(~equal(choice, choice.arg(2)), "The range runs downwards, as `2:1` does.");
  return choice.arg(2) + plus;
}

LoopVector::LoopVector(Lowering& lowering, Scope& loop, Value before, Window window)
    : lowering_(&lowering),
      loop_(&loop),
      before_(std::move(before)),
      window_(window),
      knows_window_(window.exists()) {
  if (before_->extents.size() != 2) return;
  is_by_rows_ = varying_rows(before_).exists();
  const Term components = before_->extents[is_by_rows_ ? 1 : 0];
  if (!components.is_constant() || components->number < 1 ||
      components->number > max_listed_positions)
    lowering.refuse("A loop can fill a matrix only if it has 1 to 256 rows, or columns.");
  components_ = static_cast<int>(components->number);
}

LoopVector::Place LoopVector::place_of(Term position) const {
  if (is_by_rows_ || components_ == 1) {
    const auto [row, column] = coordinates(before_, position);
    return {row, column};
  }
  const Term components = number(position, components_);
  const auto form = as_of_counter(position);
  if (!form || form->times != components_)
    return {quotient(position, components), remainder(position, components)};
  const double offset = std::floor(form->plus / components_);
  return {to_real(form->counter) + offset, number(position, form->plus - offset * components_)};
}

Term LoopVector::position_of(Term time, int component) const {
  if (is_by_rows_) return apply(Op::cell, time, number(time, component), before_->extents[0]);
  return time * components_ + component;
}

std::optional<double> LoopVector::offset_of(Term time) const {
  const auto form = as_offset(time);
  return form && form->counter == loop_->counter ? std::optional(form->plus) : std::nullopt;
}

Term LoopVector::in_component(Term component, const std::function<Term(int)>& element) const {
  const Term place = place_within(component, components_);
  if (place.is_constant()) return element(static_cast<int>(place->number));
  Terms all;
  while (count_of(all) < components_) all.push_back(element(count_of(all)));
  return make_vector(lowering_->ir, all, Kind::real)->at(component);
}

Term LoopVector::variable_for(Key key) {
  for (const auto& [known, variable] : variables_) {
    if (known == key) return variable;
  }
  if (count_of(variables_) == max_carried)
    lowering_->refuse("A loop can look back over at most 1,024 elements of what it fills.");
  const Term initial = before_->at(position_of(lowering_->ir.number(key.time), key.component));
  return variables_.emplace_back(key, add_variable(*loop_, initial)).second;
}

Term LoopVector::read(Term time, int component) {
  const std::optional<double> offset = offset_of(time);
  if (!knows_window_ || (offset && *offset >= window_.last))
    return before_->at(position_of(time, component));
  if (offset) return variable_for({*offset, true, component});
  if (time.is_constant()) return variable_for({time->number, false, component});
  lowering_->refuse(
      "While a loop fills a vector whose length varies, it can read that only at a constant, or at "
      "its counter plus a constant, as in `h[t - 1]`.");
}

Value LoopVector::at_start_of_step() {
  Value x = with_generator(before_, before_->kind, [self = shared_from_this()](Term position) {
    const Place place = self->place_of(position);
    return self->in_component(place.component,
                              [&](int component) { return self->read(place.time, component); });
  });
  x->elements->loop_vector = shared_from_this();
  return x;
}

void LoopVector::note_write(Term position) {
  const Term time = place_of(position).time;
  if (const std::optional<double> offset = offset_of(time)) {
    window_ = {std::min(window_.first, *offset), std::max(window_.last, *offset)};
  } else if (knows_window_) {
    const Term distance = time - to_real(loop_->counter);
    lowering_->fail(less(distance, window_.first) | less(number(time, window_.last), distance),
                    "A loop must fill a vector whose length varies at its counter, not at {}.",
                    time + 1);
  }
}

bool LoopVector::is_kept_in(const Value& x) const {
  return x->is_vector() && x->elements->loop_vector.get() == this && x->length == before_->length &&
         x->extents == before_->extents && window_.exists();
}

// Computing a variable's next value may add another variable, so the list grows meanwhile.
void LoopVector::carry(const Value& at_end_of_step) {
  for (int component = 0; component < components_; ++component) {
    for (int k = 0; k <= window_.last - window_.first; ++k)
      variable_for({window_.first - 1 + k, true, component});
  }
  for (int i = 0; i < count_of(variables_); ++i) {
    const auto [key, variable] = item(variables_, i);
    const Term time =
        key.moves ? to_real(loop_->counter) + (key.time + 1) : lowering_->ir.number(key.time);
    next_of(variable) = at_end_of_step->at(position_of(time, key.component));
  }
}

// An element is final once it is behind the window, or the loop has ended.
Value LoopVector::after_loop() {
  const auto element = [self = shared_from_this(),
                        prefixes = std::make_shared<Prefixes>(*loop_)](Term position) {
    const Place place = self->place_of(position);
    const Term steps = place.time + (1 - self->window_.first);
    const Term offset = place.time - prefixes->steps_taken(steps);
    return self->in_component(place.component, [&](int component) {
      Term value = self->before_->at(self->position_of(place.time, component));
      for (int k = 0; k <= self->window_.last - self->window_.first; ++k) {
        const Key key{self->window_.first - 1 + k, true, component};
        value =
            select(equal(offset, key.time), prefixes->after(self->variable_for(key), steps), value);
      }
      return value;
    });
  };
  return with_generator(before_, before_->kind, element);
}

}  // namespace rcudaenv::compiler
