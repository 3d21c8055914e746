// The matrix product, and the routines that a prior has for large matrices.
#include "compiler/frontend/builtins/builtins.h"

namespace rcudaenv::compiler {
namespace {

// The dimensions of the two factors. R makes a vector a row or a column, whichever fits.
std::pair<Terms, Terms> shapes_of(const Value& x, const Value& y) {
  const Term one = number(x->length, 1);
  Terms left = extents_of(x);
  Terms right = extents_of(y);
  if (left.size() != 2) {
    const bool is_column = right.size() == 2 ? right[0] == one : y->is_scalar();
    left = is_column ? Terms{x->length, one} : Terms{one, x->length};
  }
  if (right.size() != 2) right = left[1] == one ? Terms{one, y->length} : Terms{y->length, one};
  return {left, right};
}

// A product whose dimensions needn't be constants.
Value product_by_cells(Lowering& lowering, Value x, Value y) {
  // The derivatives of a loop over more coefficients are gathered in an array, or scattered.
  const int most_listed = lowering.ir.needs_teams ? 256 : 40;
  const std::pair<Terms, Terms> shapes = shapes_of(x, y);
  const Terms& left = shapes.first;
  const Terms& right = shapes.second;
  const Term differ = ~equal(left[1], right[0]);
  if (differ.equals(1)) lowering.refuse("The dimensions don't conform.");
  lowering.fail(differ, "The dimensions don't conform.");

  for (Value* z : {&x, &y}) {
    if ((*z)->has_fixed_length() && (*z)->elements->is_costly) *z = lowering.kept(*z);
  }
  const Term inner = left[1].is_constant() ? left[1] : right[0];
  const auto element = [=, &lowering](Term position) {
    const std::pair<Term, Term> at = row_and_column(position, left[0], right[1]);
    const Value terms = make_view(inner, Kind::real, [=](Term k) {
      return x->at(apply(Op::cell, at.first, k, left[0])) *
             y->at(right[1].equals(1) && y->extents.empty()
                       ? k
                       : apply(Op::cell, k, at.second, right[0]));
    });
    const bool is_unrolled = inner.is_constant() && inner->number <= most_listed;
    return lowering.sum(is_unrolled ? lowering.listed(terms) : terms);
  };
  return with_extents(lowering.generate(left[0] * right[1], Kind::real, element),
                      {left[0], right[1]});
}

// A factor whose elements are cheap to read many times.
Value for_reuse(Lowering& lowering, const Value& x, bool has_matrices) {
  if (x->elements->is_costly) return lowering.kept(x);
  if (!has_matrices || !lowering.suits_array(x)) return x;
  const auto is_read = [](Term y) {
    return y.is_constant() || y.is(Op::column) || y.is(Op::input) || y.is(Op::element);
  };
  const bool is_cheap = x->is_listed()
                            ? all_of(x->elements->items, [](Term y) { return y.is_constant(); })
                            : is_read(x->at(0)) && is_read(x->at(x->size() - 1));
  return is_cheap ? x : lowering.kept(x);
}

// A prior leaves a matrix of more elements to the host's routines.
constexpr int most_interpreted = 256;

bool is_huge(const Value& x) {
  return x->length->ir->is_prior() && x->has_fixed_length() && x->size() > most_interpreted;
}

// A matrix that is computed element by element is best multiplied by a vector in the same way,
// since that leaves the elements' derivatives apart.
bool suits_routine(const Value& x, const Value& y, const Terms& left, const Terms& right) {
  const auto reads_array = [](const Value& z, const Terms& dim) {
    const auto is_element = [](Term term) { return term.is(Op::element); };
    return is_huge(z) && dim[0]->number > 1 && dim[1]->number > 1 &&
           any_of(post_order({z->at(0)}, [](Term term) { return term->args; }), is_element);
  };
  const double least = std::min({left[0]->number, left[1]->number, right[1]->number});
  return reads_array(x, left) || reads_array(y, right) ||
         (is_huge(x) && least * least > most_interpreted);
}

// routine(name, rows, columns, ...), which must be the whole body of an outlined function.
Value call_routine(const Call& call) {
  Lowering& lowering = call.lowering;
  if (!call.ir.is_prior()) lowering.refuse("Only a `prior` can factor a matrix this large.");
  const auto rows = static_cast<int>(lowering.constant(call[1], "`rows`"));
  const auto columns = static_cast<int>(lowering.constant(call[2], "`columns`"));
  const int length = rows * columns;
  const Terms args = transformed(call.dots, [&](const Argument& x) {
    return x.value->is_scalar() ? x.value->at(0) : lowering.array_of(x.value);
  });
  call.ir.routines.push_back(call.ir.make_routine(constant_text(call[0]).value_or(""), length));
  Node node{Op::routine, length > 1 ? Type::array : Type::real, args};
  node.owner = count_of(call.ir.routines) - 1;
  node.length = length > 1 ? length : 0;
  const Term result = call.ir.intern(std::move(node));
  if (length == 1) return make_scalar(result);
  ValueData shape{Kind::real, call.ir.number(length)};
  shape.dim = {rows, columns};
  return with_array(make_value(std::move(shape)), result);
}

Value matrix_product(const Call& call) {
  Lowering& lowering = call.lowering;
  Value x = call.numbers(0);
  Value y = call.numbers(1);
  const auto varies = [](const Value& z) { return !z->has_fixed_length() || !z->extents.empty(); };
  if (varies(x) || varies(y)) {
    if (call.ir.has_groups()) return product_by_cells(lowering, x, y);
    if (!x->extents.empty() || !y->extents.empty())
      lowering.refuse(
          "A matrix that is an argument can be multiplied a row or a column at a time.");
    if (!x->dim.empty() || !y->dim.empty())
      lowering.refuse("A matrix can't multiply a vector whose length varies.");
    lowering.fail(~equal(x->length, y->length), "The vectors have different lengths.");
    const Value terms =
        lowering.map({x, y}, Kind::real, [](const Terms& pair) { return pair[0] * pair[1]; });
    return with(make_scalar(lowering.sum(terms)), [](ValueData& z) { z.dim = {1, 1}; });
  }

  const auto [left, right] = shapes_of(x, y);
  const auto text = [](const Terms& dim) {
    const auto whole = [](Term n) { return std::to_string(static_cast<int>(n->number)); };
    return whole(dim[0]) + " x " + whole(dim[1]);
  };
  if (left[1] != right[0])
    lowering.refuse("The dimensions " + text(left) + " and " + text(right) + " don't conform.");

  if (suits_routine(x, y, left, right)) {
    return lowering.call(
        lowering.library_function("huge_product"),
        {{"", with_extents(without_shape(x), left)}, {"", with_extents(without_shape(y), right)}});
  }

  // Each element is used many times, and a chain of products would multiply that.
  const Term rows = left[0];
  const Term inner = left[1];
  const bool has_matrices = rows->number > 1 && inner->number > 1 && right[1]->number > 1;
  if (right[1]->number > 1) x = for_reuse(lowering, x, has_matrices);
  if (rows->number > 1) y = for_reuse(lowering, y, has_matrices);

  const auto is_rows_own = [](const Value& z) {
    return z->is_listed() && z->size() > 0 && z->at(0)->rate == Rate::row;
  };
  const bool is_listed = is_rows_own(x) || is_rows_own(y);
  const auto element = [=, &lowering](Term position) {
    const Term row = remainder(position, rows);
    const Term column = quotient(position, rows);
    const Value terms = lowering.generate(inner, Kind::real, [=](Term k) {
      return x->at(row + k * rows) * y->at(k + column * inner);
    });
    return lowering.sum(is_listed ? lowering.listed(terms) : terms);
  };
  const Term length = lowering.count(rows * right[1]);
  const Value cells = make_view(length, Kind::real, element);
  const bool is_kept = has_matrices && cells->size() <= call.ir.max_array_elements();
  return with_extents(
      is_kept ? lowering.kept(cells) : lowering.generate(length, Kind::real, element),
      {left[0], right[1]});
}

}  // namespace

Builtins product_builtins() {
  return {
      {"%*%", "x, y", matrix_product},
      {"routine", "name, rows, columns, ...", call_routine},
      {"holds_sparse", "x",
       [](const Call& call) {
         return make_scalar(call.ir.number(holds_sparse(call[0]) ? 1 : 0), Kind::logical);
       }},
      {"is_huge", "x",
       [](const Call& call) {
         return make_scalar(call.ir.number(is_huge(call[0]) ? 1 : 0), Kind::logical);
       }},
      {"is_large", "x",
       [](const Call& call) {
         return make_scalar(call.ir.number(call.lowering.suits_array(call[0]) ? 1 : 0),
                            Kind::logical);
       }},
  };
}

}  // namespace rcudaenv::compiler
