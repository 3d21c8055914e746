#include "compiler/ir/arrays.h"

#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

bool is_positive_zero(Term x) { return x == number(x, 0); }

Term simplify_element(Term array, Term place) {
  const Term given = array;
  while (array.is(Op::replace) && array.arg(1) != place && array.arg(1).is_constant() &&
         place.is_constant())
    array = array.arg(0);
  if (array.is_constant()) return number(array, 0);
  if (array.is(Op::replace) && array.arg(1) == place) return array.arg(2);
  if (array.is(Op::one_hot))
    return select(equal(to_real(array.arg(0)), to_real(place)), array.arg(1), 0);
  return array != given ? apply(Op::element, array, place) : Term();
}

// Whether a few replacements lead from some array to each of the two.
bool differ_in_few(Term x, Term y) {
  constexpr int few = 32;
  for (int i = 0; i < few && std::max(x, y).is(Op::replace) && x != y; ++i)
    std::tie(x, y) = std::pair(std::min(x, y), std::max(x, y).arg(0));
  return x == y;
}

// `if (m) v[i] <- x` chooses between two elements, and not between two arrays.
Term simplify_choice(Term mask, Term yes, Term no) {
  if (mask.is_constant() || yes == no) return mask.equals(0) ? no : yes;
  if (!differ_in_few(yes, no)) return {};
  if (yes < no) return simplify_choice(~mask, no, yes);
  const Term rest = select(mask, yes.arg(0), no);
  return replaced(rest, yes.arg(1), select(mask, yes.arg(2), element(rest, yes.arg(1))));
}

// Adding to one element of an array needn't touch the others.
Term simplify_sum(Term x, Term y) {
  for (int turn = 0; turn < 2; ++turn, std::swap(x, y)) {
    if (y.is_constant()) return x;
    if (is_sum_of_arrays(x)) continue;
    if (y.is(Op::one_hot)) return replaced(x, y.arg(0), accumulate(element(x, y.arg(0)), y.arg(1)));
    if (y.is(Op::add) && y.arg(0).is(Op::one_hot) && y.arg(1).is(Op::one_hot))
      return x + y.arg(0) + y.arg(1);
  }
  return {};
}

}  // namespace

Term zero_like(Term x) { return is_array(x) ? x->ir->zeros(x->length) : number(x, 0); }

Term element(Term array, Term position) {
  return apply(Op::element, array, place_within(position, array->length));
}

Term replaced(Term array, Term position, Term value) {
  return apply(Op::replace, array, place_within(position, array->length), value);
}

Term one_hot(Term position, Term value, int length) {
  return value->ir->make(Op::one_hot, {place_within(position, length), value}, length);
}

Term entry(Term position, Term value, int length) {
  return value->ir->make(Op::entry, {to_index(position), value}, length);
}

Term total_over(Ir& ir, int count, int floor, const std::function<Term(Term)>& addend) {
  Scope& loop = open_loop(ir.number(count));
  loop.results = {addend(to_real(loop.counter))};
  close_loop(loop, floor);
  return total(loop, loop.results[0]);
}

Term tabulate(Ir& ir, int length, int floor, const std::function<Term(Term)>& f) {
  return total_over(ir, length, floor, [&](Term i) { return entry(i, f(i), length); });
}

Term pack(const Terms& items) {
  Ir& ir = *items[0]->ir;
  Term array = ir.zeros(count_of(items));
  for (int i = 0; i < count_of(items); ++i) {
    if (!is_positive_zero(item(items, i))) array = replaced(array, ir.index(i), item(items, i));
  }
  return array;
}

Terms unpack(Term array) {
  Terms items;
  for (int i = 0; i < array->length; ++i) items.push_back(element(array, array->ir->index(i)));
  return items;
}

Term simplify_with_arrays(const Node& node) {
  const Terms& x = node.args;
  switch (node.op) {
    case Op::element:
      return simplify_element(x[0], x[1]);
    case Op::one_hot:
    case Op::entry:
      return is_positive_zero(x[1]) ? node.ir->zeros(node.length) : Term();
    case Op::select:
      return simplify_choice(x[0], x[1], x[2]);
    case Op::add:
      return simplify_sum(x[0], x[1]);
    default:
      return {};
  }
}

}  // namespace rcudaenv::compiler
