#include "compiler/autodiff/derivatives.h"

#include "compiler/autodiff/differentiator.h"
#include "compiler/ir/compile_error.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

// The gradients of partial derivatives. The partial in a coefficient is a datum times the partial
// in its linear predictor, whose gradient is found once for all of the predictor's coefficients.
class SecondDerivatives {
 public:
  explicit SecondDerivatives(Differentiator& differentiator) : differentiator_(differentiator) {}

  Gradient of(Term partial) {
    if (const auto guarded = as_guarded(partial); guarded && is_scaled(guarded->value)) {
      return mapped(of(guarded->value),
                    [mask = guarded->mask](Term x) { return select(mask, x, 0); });
    }
    if (!is_scaled(partial)) return differentiator_.gradient(partial);

    const bool datum_is_first = partial.arg(0).is(Op::column);
    const Term datum = partial.arg(datum_is_first ? 0 : 1);
    const Term rest = partial.arg(datum_is_first ? 1 : 0);
    if (known_.count(rest) == 0) known_[rest] = differentiator_.gradient(rest);
    return mapped(known_[rest], [=](Term x) { return apply(partial->op, x, datum); });
  }

 private:
  static bool is_scaled(Term x) {
    return (x.is(Op::multiply) || x.is(Op::chain)) &&
           (x.arg(0).is(Op::column) || x.arg(1).is(Op::column));
  }

  template <class F>
  static Gradient mapped(Gradient gradient, const F& f) {
    for (auto& [input, partial] : gradient.fixed) partial = f(partial);
    for (Contribution& contribution : gradient.computed) contribution.value = f(contribution.value);
    return gradient;
  }

  Differentiator& differentiator_;
  std::map<Term, Gradient> known_;
};

// Each partial takes a sweep of its own, through loops that took `nodes` to run backwards once. And
// a sweep from within a loop can't follow what its earlier steps have carried.
void check_can_sweep_again(const Gradient& first, std::size_t nodes) {
  constexpr std::size_t most_nodes = 10000;
  const auto goes_backwards = [](const Contribution& x) {
    return any_of(x.loops, [](const Scope* loop) { return loop->is_reversed; });
  };
  if (nodes * (first.fixed.size() + first.computed.size()) > most_nodes ||
      any_of(first.computed, goes_backwards))
    throw TooLarge("Its loops carry too much for one kernel to compute the whole Hessian.");
}

Gradient before(int end, Gradient gradient) {
  gradient.fixed.erase(gradient.fixed.lower_bound(end), gradient.fixed.end());
  remove_where(gradient.computed, [&](const Contribution& x) { return x.first_slot >= end; });
  return gradient;
}

}  // namespace

InputChoice fixed_input(Ir& ir, int position) { return {ir.number(position), position, position}; }

// An index has a range of its own, which may be a small part of its table.
InputChoice looked_up(const Contribution& x) {
  const Term index = to_index(x.slot);
  if (index->type != Type::index) return {x.slot, x.first_slot, x.last_slot};
  return {x.slot, static_cast<int>(index->low), static_cast<int>(index->high)};
}

std::vector<Derivative> derivatives_of(Term y, int order, bool is_exact, int end) {
  std::vector<Derivative> all;
  if (order == 0) return all;
  Ir& ir = *y->ir;
  Differentiator differentiator(is_exact);
  const std::size_t size_before = ir.size();
  const Gradient first = before(end, differentiator.gradient(y));
  for (const auto& [i, partial] : first.fixed) all.push_back({{}, fixed_input(ir, i), {}, partial});
  for (const Contribution& x : first.computed) all.push_back({x.loops, looked_up(x), {}, x.value});
  if (order == 1) return all;

  if (differentiator.has_checkpoints()) check_can_sweep_again(first, ir.size() - size_before);

  SecondDerivatives second_derivatives(differentiator);
  for (const auto& [i, partial] : first.fixed) {
    for (const auto& [j, value] : before(end, second_derivatives.of(partial)).fixed) {
      if (j >= i)
        all.push_back({{}, fixed_input(ir, i), fixed_input(ir, j), value * (i == j ? 0.5 : 1)});
    }
  }
  for (const Contribution& outer : first.computed) {
    const Gradient second = before(end, second_derivatives.of(outer.value));
    for (const auto& [j, value] : second.fixed)
      all.push_back({outer.loops, fixed_input(ir, j), looked_up(outer), value});
    for (const Contribution& inner : second.computed) {
      Loops loops = outer.loops;
      append(loops, inner.loops);
      all.push_back({loops, looked_up(outer), looked_up(inner), inner.value * 0.5});
    }
  }
  return all;
}

}  // namespace rcudaenv::compiler
