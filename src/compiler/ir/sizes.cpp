#include "compiler/ir/sizes.h"

#include <cmath>

#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

// This limit keeps all arithmetic on a size exact.
constexpr double max_factor = 1e6;

std::optional<OfSize> as_constant(Term x) {
  const bool is_whole = x.is_constant() && x->number == std::trunc(x->number);
  if (is_whole && std::abs(x->number) <= max_steps) return OfSize{0, x->number};
  return std::nullopt;
}

// It recognises only the canonical forms that term_for() builds.
std::optional<OfSize> as_multiple(Term x) {
  if (x.is(Op::size)) return OfSize{1, 0};
  for (std::size_t i = 0; i < 2 && x.is(Op::multiply); ++i) {
    const auto factor = as_constant(x.arg(1 - i));
    if (x.arg(i).is(Op::size) && factor && factor->plus > 0 && factor->plus <= max_factor)
      return OfSize{factor->plus, 0};
  }
  return std::nullopt;
}

bool varies(const std::optional<OfSize>& x) { return x && x->times > 0; }

// Each has one canonical form, so that equal lengths are equal terms.
Term term_for(Ir& ir, OfSize x) {
  if (x.times == 0) return ir.number(x.plus);
  const auto joined = [&](Op op, Term y, double number) {
    const Term z = ir.number(number);
    return ir.intern({op, Type::real, {std::min(y, z), std::max(y, z)}});
  };
  Term term = ir.make(Op::size, {});
  if (x.times != 1) term = joined(Op::multiply, term, x.times);
  return x.plus != 0 ? joined(Op::add, term, x.plus) : term;
}

Term simplify_arithmetic(const Node& node) {
  const auto x = as_of_size(node.args[0]);
  const auto y = as_of_size(node.args[1]);
  if (!x || !y || !(varies(x) || varies(y))) return {};
  const double sign = node.op == Op::subtract ? -1 : 1;
  OfSize z{x->times + sign * y->times, x->plus + sign * y->plus};
  if (node.op == Op::multiply) {
    if (varies(x) && varies(y)) return {};
    z = {x->times * y->plus + y->times * x->plus, x->plus * y->plus};
  }
  const bool fits = z.times >= 0 && z.times <= max_factor && std::abs(z.plus) <= max_steps;
  return fits ? term_for(*node.ir, z) : Term();
}

// Simplifies (cell + 1) - 1, which arises since the library counts from 1 and the compiler from 0.
Term simplify_round_trip(const Node& node) {
  const Term x = node.args[0];
  for (std::size_t i = 0; i < 2 && x.is(Op::add) && node.args[1].equals(1); ++i) {
    if (x.arg(i).is(Op::cell) && x.arg(1 - i).equals(1)) return x.arg(i);
  }
  return {};
}

Term steps_unless_none(const Scope& loop) {
  Term count = loop.count;
  while (const auto guarded = as_guarded(count)) count = guarded->value;
  return count;
}

// The most that a counter, plus a constant, can be.
std::optional<OfSize> most_of(Term x) {
  if (const auto itself = as_of_size(x)) return itself;
  Term index = to_index(x);
  double plus = 0;
  for (std::size_t i = 0; i < 2 && index.is(Op::add); ++i) {
    if (!index.arg(i).is_constant()) continue;
    plus = index.arg(i)->number;
    index = index.arg(1 - i);
    break;
  }
  if (!index.is(Op::counter)) return std::nullopt;
  const auto steps = as_of_size(steps_unless_none(index->ir->scope(index->owner)));
  return steps ? std::optional(OfSize{steps->times, steps->plus - 1 + plus}) : std::nullopt;
}

// Whether x + gap <= y in every group.
bool stays_below(Term x, Term y, double gap) {
  const auto most = most_of(x);
  const auto bound = as_of_size(y);
  if (!most || !bound || !(varies(most) || varies(bound))) return false;
  const double worst_size = most->times > bound->times ? max_steps - 1 : 1;
  return (most->times - bound->times) * worst_size + most->plus + gap <= bound->plus;
}

Term simplify_comparison(const Node& node) {
  const Term x = node.args[0];
  const Term y = node.args[1];
  if (node.op == Op::equal) {
    if (x == y && varies(as_of_size(x))) return node.ir->mask(true);
    return stays_below(x, y, 1) || stays_below(y, x, 1) ? node.ir->mask(false) : Term();
  }
  const double gap = node.op == Op::less ? 1 : 0;
  if (stays_below(x, y, gap)) return node.ir->mask(true);
  return stays_below(y, x, 1 - gap) ? node.ir->mask(false) : Term();
}

Term simplify_cell(const Node& node) {
  const auto is_index = [](Term x) { return to_index(x)->type == Type::index; };
  const Terms& x = node.args;
  const bool is_plain = node.ir->is_for_threads || all_of(x, is_index);
  return is_plain ? x[0] + x[1] * x[2] : Term();
}

Term simplify_function(const Node& node) {
  const Term x = node.args[0];
  if (node.op == Op::is_nan && x.is(Op::cell)) return is_missing(x.arg(0)) | is_missing(x.arg(1));
  const auto known = as_of_size(x);
  if (!varies(known)) return {};
  if (node.type == Type::mask) return node.ir->mask(false);
  return node.op != Op::magnitude || known->least() >= 0 ? x : Term();
}

}  // namespace

std::optional<OfSize> as_of_size(Term x) {
  if (x.is_constant()) return as_constant(x);
  for (std::size_t i = 0; i < 2 && x.is(Op::add); ++i) {
    const auto multiple = as_multiple(x.arg(i));
    const auto added = as_constant(x.arg(1 - i));
    if (multiple && added) return OfSize{multiple->times, added->plus};
  }
  return as_multiple(x);
}

bool is_multiple(Term length, Term other) {
  const auto x = as_multiple(length);
  const auto y = as_of_size(other);
  if (!x || !y || (y->times != 0 && y->plus != 0) || y->least() <= 0) return false;
  return std::fmod(x->times, y->least()) == 0;
}

bool runs_over_rows(const Scope& loop) {
  const Terms parts = post_order({steps_unless_none(loop)},
                                 [](Term x) { return x.is(Op::column) ? Terms() : x->args; });
  return any_of(parts, [](Term x) { return x.is(Op::size); });
}

Term simplify_with_sizes(const Node& node) {
  if (node.op == Op::cell) return simplify_cell(node);
  if (!node.ir->has_groups()) return {};
  switch (node.op) {
    case Op::subtract:
      if (const Term cell = simplify_round_trip(node); cell.exists()) return cell;
      return simplify_arithmetic(node);
    case Op::add:
    case Op::multiply:
      return simplify_arithmetic(node);
    case Op::less:
    case Op::at_most:
    case Op::equal:
      return simplify_comparison(node);
    case Op::is_nan:
    case Op::is_na:
    case Op::magnitude:
    case Op::floor:
    case Op::ceil:
    case Op::trunc:
    case Op::rint:
      return simplify_function(node);
    default:
      return {};
  }
}

}  // namespace rcudaenv::compiler
