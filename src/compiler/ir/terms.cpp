#include "compiler/ir/terms.h"

#include <cmath>

namespace rcudaenv::compiler {

Term is_true(Term x) {
  if (x.is(Op::logical)) return x.arg(0);
  if (x.is(Op::select) && (x.arg(1).is(Op::logical) || x.arg(2).is(Op::logical))) {
    return select(x.arg(0), is_true(x.arg(1)), is_true(x.arg(2)));
  }
  return less(number(x, 0), apply(Op::magnitude, x));
}

Term accumulate(Term x, Term y) {
  if (x.equals(0)) return y;
  if (y.equals(0)) return x;
  // Fusing would bring a product into rows or loops that it can stay out of.
  const auto fuses = [](Term product, Term other) {
    return product.is(Op::multiply) && product->rate >= other->rate &&
           product->scope >= other->scope;
  };
  if (fuses(y, x)) return apply(Op::multiply_add, y.arg(0), y.arg(1), x);
  if (fuses(x, y)) return apply(Op::multiply_add, x.arg(0), x.arg(1), y);
  return x + y;
}

Term to_real(Term x) {
  return x->type == Type::real ? x : apply(x->type == Type::index ? Op::to_real : Op::widen, x);
}

Term rounded_to_float(Term x) {
  const bool is_small_index =
      x.is(Op::to_real) && std::max(-x.arg(0)->low, x.arg(0)->high) < 0x1p24;
  return is_small_index || x.is(Op::logical) ? x : apply(Op::widen, apply(Op::narrow, x));
}

Width width_of(const Terms& items) {
  Width width = Width::loose;
  for (const Term x : items) width = std::max(width, x->width);
  return width;
}

std::optional<Guarded> as_guarded(Term x) {
  if (x.is(Op::select) && x.arg(2).equals(0)) return Guarded{x.arg(0), x.arg(1)};
  if (x.is(Op::select) && x.arg(1).equals(0)) return Guarded{~x.arg(0), x.arg(2)};
  return std::nullopt;
}

Term to_index(Term x) {
  if (x.is(Op::to_real)) return x.arg(0);
  const bool fits = x.is_constant() && x->number == std::trunc(x->number) &&
                    std::abs(x->number) < x->ir->index_limit();
  return fits ? x->ir->index(x->number + 0.0) : x;
}

Term as_index(Term x, Term most) {
  const Term index = to_index(x.is_constant() ? apply(Op::trunc, x) : x);
  if (index->type == Type::index) return index;
  Node node{Op::to_index, Type::index, {x.is(Op::trunc) ? x.arg(0) : x}};
  node.number = node.high = to_index(most)->high;
  return x->ir->intern(node);
}

namespace {

Term unless_zero(Term n) {
  if (!n.is(Op::select)) return n;
  return n.arg(2).equals(0) ? n.arg(1) : (n.arg(1).equals(0) ? n.arg(2) : n);
}

// Whether the index n is at least `bound`, or else zero, as the length of recycled vectors is.
bool reaches(Term n, Term bound) {
  n = unless_zero(n);
  if (n == bound || n == unless_zero(bound)) return true;
  const bool is_max = n.is(Op::select) && n.arg(0) == less(n.arg(2), n.arg(1));
  return is_max && (reaches(n.arg(1), bound) || reaches(n.arg(2), bound));
}

bool is_counter_below(Term x, Term y) {
  const Term i = to_index(x);
  if (!x->ir->is_for_threads || !i.is(Op::counter) || to_index(y)->type != Type::index)
    return false;
  return reaches(to_index(y), to_index(x->ir->scope(i->owner).count));
}

bool is_within_group(Term x, Term y) {
  return x->ir->has_groups() && (less(x, y) & at_most(0, x)).equals(1);
}

bool divides_as_indices(Term x, Term y) {
  return to_index(x)->type == Type::index && to_index(x)->low >= 0 &&
         to_index(y)->type == Type::index && to_index(y)->low > 0 &&
         (y.is_constant() || x->ir->is_for_threads);
}

}  // namespace

bool is_counter_of(Term index, Term count) {
  return index.is(Op::counter) &&
         count == unless_zero(to_index(index->ir->scope(index->owner).count));
}

Term quotient(Term x, Term y) {
  if (y.equals(1)) return x;
  if (x.is(Op::cell) && x.arg(2) == y) return x.arg(1);
  if (is_within_group(x, y)) return number(x, 0);
  if (divides_as_indices(x, y)) return to_real(apply(Op::quotient, to_index(x), to_index(y)));
  return apply(Op::floor, x / y);
}

Term remainder(Term x, Term y) {
  if (y.equals(1)) return number(x, 0);
  if (x.is(Op::cell) && x.arg(2) == y) return x.arg(0);
  if (is_counter_below(x, y) || is_within_group(x, y)) return x;
  if (divides_as_indices(x, y)) return to_real(apply(Op::remainder, to_index(x), to_index(y)));
  return x - quotient(x, y) * y;
}

std::pair<Term, Term> row_and_column(Term position, Term rows, Term columns) {
  if (columns.equals(1) && !position.is(Op::cell)) return {position, number(position, 0)};
  return {remainder(position, rows), quotient(position, rows)};
}

Term place_within(Term x, int length) {
  const Term place = to_index(x);
  const double last = length - 1;
  Ir& ir = *x->ir;
  if (length == 1) return ir.index(0);
  return apply(Op::clamp, place, place->type == Type::index ? ir.index(last) : ir.number(last));
}

}  // namespace rcudaenv::compiler
