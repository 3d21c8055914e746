#include "compiler/frontend/core/prefixes.h"

#include <cmath>

#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

using Affine = std::optional<OfCounter>;

Affine sum_of(const Affine& x, const Affine& y) {
  if (!x || !y || (x->times != 0 && y->times != 0)) return std::nullopt;
  return OfCounter{x->times != 0 ? x->counter : y->counter, x->times + y->times, x->plus + y->plus};
}

Affine product_of(const Affine& x, const Affine& y) {
  if (!x || !y || (x->times != 0 && y->times != 0)) return std::nullopt;
  return OfCounter{x->times != 0 ? x->counter : y->counter, x->times * y->plus + y->times * x->plus,
                   x->plus * y->plus};
}

Affine affine_of(Term x, int depth) {
  if (depth == 0) return std::nullopt;
  const auto arg = [&](std::size_t i) { return affine_of(x.arg(i), depth - 1); };
  switch (x->op) {
    case Op::constant:
      return std::fmod(x->number, 1) == 0 ? Affine({{}, 0, x->number}) : std::nullopt;
    case Op::counter:
      return OfCounter{x, 1, 0};
    case Op::to_real:
    case Op::trunc:
    case Op::floor:
    case Op::stop_gradient:
      return arg(0);
    case Op::add:
      return sum_of(arg(0), arg(1));
    case Op::subtract:
      return sum_of(arg(0), product_of(arg(1), OfCounter{{}, 0, -1}));
    case Op::multiply:
      return product_of(arg(0), arg(1));
    case Op::multiply_add:
      return sum_of(product_of(arg(0), arg(1)), arg(2));
    case Op::cell:
      return sum_of(arg(0), product_of(arg(1), arg(2)));
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<OfCounter> as_of_counter(Term x) { return affine_of(x, 16); }

std::optional<OfCounter> as_offset(Term x) {
  const Affine form = as_of_counter(x);
  return form && form->times == 1 ? form : std::nullopt;
}

Term Prefixes::steps_taken(Term steps) const {
  return select(less(loop_->count, steps), loop_->count, select(at_most(0, steps), steps, 0));
}

Term Prefixes::after(Term variable, Term steps) {
  if (steps.is_constant() && steps->number <= 0) return initial_of(variable);
  Rerun& rerun = rerun_for(steps);
  const Term carried = carried_in(rerun, variable);
  return rerun.is_fused ? next_of(carried) : last_value(*rerun.host, carried);
}

// A loop with a higher id opened later, and is still open if its counter is in use.
Prefixes::Rerun& Prefixes::rerun_for(Term steps) {
  Ir& ir = *steps->ir;
  const Affine offset = as_offset(steps);
  const bool is_fused = offset && offset->counter->owner > loop_->id;
  if (is_fused) steps = to_real(offset->counter) + offset->plus;
  if (const auto known = reruns_.find(steps); known != reruns_.end()) return known->second;

  Rerun& rerun = reruns_[steps];
  Term step;
  if (is_fused) {
    step = to_real(offset->counter) + (offset->plus - 1);
    rerun = {true, &ir.scope(offset->counter->owner), ir.number(offset->plus - 1),
             at_most(0, step) & less(step, loop_->count)};
  } else {
    rerun = {false, &open_loop(steps_taken(steps)), ir.number(0), ir.mask(true)};
    close_loop(*rerun.host, loop_->parent);
    step = to_real(rerun.host->counter);
  }
  rerun.stand_ins[loop_->counter] =
      apply(Op::clamp, to_index(step), ir.index(loop_->counter->high));
  rerun.rewriter.emplace([&rerun, id = loop_->id](Term x) {
    const auto found = rerun.stand_ins.find(x);
    return found != rerun.stand_ins.end() ? found->second : (x->scope < id ? x : Term());
  });
  rerun.rewriter->move_steps(*loop_, *rerun.host);
  return rerun;
}

Term Prefixes::carried_in(Rerun& rerun, Term variable) {
  Terms added;
  for (const Term x : slice_of(*loop_, {variable}).variables) {
    if (rerun.stand_ins.count(x) > 0) continue;
    rerun.stand_ins[x] = add_variable(*rerun.host, after(x, rerun.steps_before));
    added.push_back(x);
  }
  for (const Term x : added) {
    const Term carried = rerun.stand_ins[x];
    next_of(carried) = select(rerun.takes_step, (*rerun.rewriter)(next_of(x)), carried);
  }
  return rerun.stand_ins[variable];
}

}  // namespace rcudaenv::compiler
