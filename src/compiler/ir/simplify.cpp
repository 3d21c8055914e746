#include "compiler/ir/simplify.h"

#include <array>
#include <cmath>

#include "compiler/ir/arrays.h"
#include "compiler/ir/sizes.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

Term fold(const Node& node) {
  const auto evaluate = operation_of(node.op).evaluate;
  const auto is_constant = [](Term arg) { return arg.is_constant(); };
  if (evaluate == nullptr || !all_of(node.args, is_constant)) return {};

  std::array<double, 3> numbers{};
  for (std::size_t i = 0; i < node.args.size(); ++i) numbers.at(i) = node.args[i]->number;
  return node.ir->intern({Op::constant, node.type, {}, 0, 0, evaluate(numbers.data())});
}

bool are_opposite(Term x, Term y) {
  return (x.is(Op::negation) && x.arg(0) == y) || (y.is(Op::negation) && y.arg(0) == x);
}

// If `whole` is the mask `op(part, rest)`, this gives `rest`, and otherwise none.
Term without(Term whole, Op op, Term part) {
  if (!whole.is(op)) return {};
  return whole.arg(0) == part ? whole.arg(1) : (whole.arg(1) == part ? whole.arg(0) : Term());
}

Term simplify_junction(Op op, Term x, Term y) {
  const bool decisive = op == Op::either;
  const Op dual = decisive ? Op::both : Op::either;
  if (are_opposite(x, y)) return x->ir->mask(decisive);
  for (int turn = 0; turn < 2; ++turn, std::swap(x, y)) {
    if (x.is_constant()) return x.equals(1) == decisive ? x : y;
    if (x == y || without(y, dual, x).exists()) return x;
    if (without(y, op, x).exists()) return y;
  }
  // (a & c) | (a & !c), where the two sides of a branch meet again.
  for (std::size_t i = 0; i < 2 && x.is(dual); ++i) {
    const Term rest = without(y, dual, x.arg(i));
    if (rest.exists() && are_opposite(rest, x.arg(1 - i))) return x.arg(i);
  }
  return {};
}

bool is_float_already(Term x) {
  if (x.is_constant()) return static_cast<float>(x->number) == x->number;
  if (x.is(Op::negate)) return is_float_already(x.arg(0));
  return x.is(Op::widen) || (x.is(Op::to_real) && rounded_to_float(x) == x);
}

bool are_indices(Term x, Term y) {
  return to_index(x)->type == Type::index && to_index(y)->type == Type::index;
}

// A thread selects between two indices, or two floats, without converting them to doubles.
Term select_for_thread(Term mask, Term yes, Term no) {
  if (are_indices(yes, no)) return to_real(select(mask, to_index(yes), to_index(no)));
  const bool has_floats = std::max(yes->width, no->width) == Width::narrow;
  if (!has_floats || !is_float_already(yes) || !is_float_already(no)) return {};
  return apply(Op::widen, select(mask, apply(Op::narrow, yes), apply(Op::narrow, no)));
}

Term simplify_select(Term mask, Term yes, Term no) {
  if (mask.is_constant()) return mask.equals(1) ? yes : no;
  if (yes == no) return yes;
  if (mask.is(Op::negation)) return select(mask.arg(0), no, yes);
  if (yes.is(Op::select) && yes.arg(0) == mask) return select(mask, yes.arg(1), no);
  if (no.is(Op::select) && no.arg(0) == mask) return select(mask, yes, no.arg(2));
  if (yes->type == Type::mask) return (mask & yes) | (~mask & no);
  return yes->type == Type::real && mask->ir->is_for_threads ? select_for_thread(mask, yes, no)
                                                             : Term();
}

// An index as a part that varies, and a constant.
std::pair<Term, double> split_index(Term x) {
  for (std::size_t i = 0; i < 2 && x.is(Op::add); ++i) {
    if (x.arg(i).is_constant()) return {x.arg(1 - i), x.arg(i)->number};
  }
  return {x, 0};
}

// The ranges of indices settle most bounds checks on a counter while compiling.
Term simplify_comparison(Op op, Term x, Term y) {
  if (x == y && (op == Op::less || x.is(Op::to_real))) return x->ir->mask(op != Op::less);
  if (!are_indices(x, y)) return {};
  const Term i = to_index(x);
  const Term j = to_index(y);
  if (op == Op::equal) {
    if (i->high < j->low || j->high < i->low) return x->ir->mask(false);
  } else {
    const double slack = op == Op::less ? 0 : 1;
    if (i->high < j->low + slack) return x->ir->mask(true);
    if (i->low >= j->high + slack) return x->ir->mask(false);
  }
  if (!x->ir->is_for_threads) return {};
  const auto [left, added] = split_index(i);
  if (added != 0 && added == split_index(j).second) return apply(op, left, split_index(j).first);
  if (op == Op::less && is_counter_of(i, j)) return x->ir->mask(true);
  return x->type == Type::real ? apply(op, i, j) : Term();
}

bool is_whole(Term x) { return x.is(Op::to_real) || x.is(Op::logical) || gives_whole(x->op); }

Term simplify_is_nan(Term x) {
  if (x.is(Op::logical)) return x.arg(1);
  if (x.is(Op::to_real)) return x->ir->mask(false);
  if (x.is(Op::negate) || x.is(Op::magnitude)) return is_missing(x.arg(0));
  return {};
}

Term simplify_magnitude(Term x) {
  if (!x.is(Op::to_real)) return {};
  return x->ir->is_for_threads || x.arg(0)->low >= 0 ? select(less(x, 0), 0 - x, x) : Term();
}

Term simplify_index_arithmetic(Op op, Term x, Term y) {
  if (op == Op::subtract && split_index(x).first == split_index(y).first)
    return x->ir->index(split_index(x).second - split_index(y).second);
  if (op == Op::subtract && y.is_constant()) return x + x->ir->index(-y->number);
  for (int turn = 0; turn < 2 && op != Op::subtract; ++turn, std::swap(x, y)) {
    if (y.equals(op == Op::add ? 0 : 1)) return x;
    for (std::size_t i = 0; i < 2 && op == Op::add && y.is_constant() && x.is(op); ++i) {
      if (x.arg(i).is_constant()) return x.arg(1 - i) + (x.arg(i) + y);
    }
  }
  return {};
}

Term simplify_arithmetic(Op op, Term x, Term y) {
  if (x->type == Type::index) return simplify_index_arithmetic(op, x, y);
  if (are_indices(x, y)) {
    const auto [low, high] = index_range(op, {to_index(x), to_index(y)});
    if (std::max(-low, high) < x->ir->index_limit())
      return to_real(apply(op, to_index(x), to_index(y)));
  }
  if (op == Op::subtract) return y == number(y, 0) ? x : Term();
  for (int turn = 0; turn < 2; ++turn, std::swap(x, y)) {
    if (op == Op::add && y.is(Op::negate)) return x - y.arg(0);
    if (op == Op::multiply && y.equals(1)) return x;
    if (op == Op::multiply && y.equals(-1)) return -x;
  }
  return {};
}

Term simplify_division(Term x, Term y) {
  int exponent = 0;
  const bool is_power_of_two = y.is_constant() && std::abs(std::frexp(y->number, &exponent)) == 0.5;
  return is_power_of_two && std::abs(exponent) < 1000 ? x * (1 / y->number) : Term();
}

Term simplify_chain(Term x, Term y) {
  if (x.equals(0) || y.equals(0)) return number(x, 0);
  const auto is_plain = [](Term z) { return z.is_constant() && std::isfinite(z->number); };
  return is_plain(x) || is_plain(y) ? x * y : Term();
}

Term simplify_lookup(const Table& table, Term place) {
  if (!place.is_constant()) return {};
  const auto at = static_cast<int>(place->number);
  if (table.constants.empty()) return place->ir->input(table.first + at);
  return number(place, item(table.constants, at));
}

Term simplify_pick(const Terms& args) {
  if (args[0].is_constant()) return item(args, static_cast<int>(args[0]->number) + 1);
  const auto is_first = [&](Term choice) { return choice == args[1]; };
  return std::all_of(args.begin() + 1, args.end(), is_first) ? args[1] : Term();
}

// An operation on floats whose result is wanted as a float is done in float32.
Term simplify_narrow(Term x) {
  if (x.is(Op::widen)) return x.arg(0);
  if (!works_on_singles(x->op) || !all_of(x->args, is_float_already)) return {};
  Terms args;
  for (const Term arg : x->args) args.push_back(apply(Op::narrow, arg));
  return x->ir->intern({x->op, Type::single, args});
}

}  // namespace

Term simplify(const Node& node) {
  if (node.args.empty()) return {};
  if (node.type == Type::array || node.op == Op::element) return simplify_with_arrays(node);
  if (const Term constant = fold(node); constant.exists()) return constant;
  if (const Term simpler = simplify_with_sizes(node); simpler.exists()) return simpler;

  const Term x = node.args[0];
  switch (node.op) {
    case Op::both:
    case Op::either:
      return simplify_junction(node.op, x, node.args[1]);
    case Op::negation:
    case Op::negate:
      return x.is(node.op) ? x.arg(0) : Term();
    case Op::select:
      return simplify_select(x, node.args[1], node.args[2]);
    case Op::less:
    case Op::at_most:
    case Op::equal:
      return simplify_comparison(node.op, x, node.args[1]);
    case Op::is_nan:
      return simplify_is_nan(x);
    case Op::is_na:
      return x.is(Op::to_real) ? node.ir->mask(false) : Term();
    case Op::magnitude:
      return simplify_magnitude(x);
    case Op::floor:
    case Op::ceil:
    case Op::trunc:
    case Op::rint:
      return is_whole(x) ? x : Term();
    case Op::add:
    case Op::subtract:
    case Op::multiply:
      return simplify_arithmetic(node.op, x, node.args[1]);
    case Op::divide:
      return simplify_division(x, node.args[1]);
    case Op::narrow:
      return simplify_narrow(x);
    case Op::widen:  // keeps a minus sign in sight, for x[-i]
      return x.is(Op::negate) ? -apply(Op::widen, x.arg(0)) : Term();
    case Op::chain:
      return simplify_chain(x, node.args[1]);
    case Op::remainder:
      return x->high < node.args[1]->low ? x : Term();
    case Op::quotient:
      return x->high < node.args[1]->low ? node.ir->index(0) : Term();
    case Op::clamp:
      return x->type == Type::index && x->low >= 0 && x->high <= node.args[1]->low ? x : Term();
    case Op::stop_gradient:
      return x->active ? Term() : x;
    case Op::lookup:
      return simplify_lookup(node.ir->table(node.owner), x);
    case Op::pick:
      return simplify_pick(node.args);
    default:
      return {};
  }
}

std::pair<double, double> index_range(Op op, const Terms& args) {
  const Term x = args[0];
  const Term y = args[1];
  if (op == Op::select) return {std::min(y->low, args[2]->low), std::max(y->high, args[2]->high)};
  if (op == Op::remainder) return {0, y->high - 1};

  // The others are monotone in each argument.
  const auto at = [&](double a, double b) {
    const std::array corner = {a, b};
    return operation_of(op).evaluate(corner.data());
  };
  return std::minmax(
      {at(x->low, y->low), at(x->low, y->high), at(x->high, y->low), at(x->high, y->high)});
}

}  // namespace rcudaenv::compiler
