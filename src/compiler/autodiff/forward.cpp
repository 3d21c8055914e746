// Forward mode: one tangent is computed beside each value.

#include "compiler/autodiff/differentiator.h"
#include "compiler/ir/arrays.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {

class Differentiator::Forward {
 public:
  using Seed = std::function<Term(Term)>;

  // `seed` gives the tangents of inputs, lookups, and the terms that are `outside`.
  Forward(Differentiator& owner, std::function<bool(Term)> outside, Seed seed)
      : owner_(owner), is_outside_(std::move(outside)), seed_(std::move(seed)) {}

  Term of(Term y) {
    const auto children = [&](Term x) {
      return is_loop_result(x) || is_outside_(x) ? Terms() : active_args(x);
    };
    return bottom_up(y, tangents_, children,
                     [&](Term x) { return x->active ? step(x) : zero_like(x); });
  }

 private:
  Term step(Term x) {
    Ir& ir = *x->ir;
    if (x.is(Op::input) || x.is(Op::lookup) || is_outside_(x)) return seed_(x);
    if (x.is(Op::variable)) return carry(x);
    if (x.is(Op::call)) return through_call(x);
    if (is_loop_result(x)) return through_loop(x);
    const bool is_linear = x.is(Op::select) || x.is(Op::pick) || x.is(Op::element) || is_array(x);
    if (!is_linear) return through_arithmetic(x);
    Terms args = x->args;
    for (std::size_t i = 0; i < args.size(); ++i) {
      if (is_differentiable_in(*x.operator->(), i)) args[i] = of(args[i]);
    }
    return ir.make(x->op, args, x->owner);
  }

  Term times(Term partial, Term tangent) const {
    return chain_product(partial, tangent, owner_.is_exact_);
  }

  Term through_arithmetic(Term y) {
    const Operation& operation = operation_of(y->op);
    Term sum = number(y, 0);
    for (std::size_t i = 0; i < y->args.size(); ++i) {
      if (y.arg(i)->active) sum = accumulate(sum, times(operation.partial(y, i), of(y.arg(i))));
    }
    return operation.first_factor != nullptr ? times(operation.first_factor(y), sum) : sum;
  }

  Term through_call(Term y) {
    if (has_pullback(y))
      return owner_.push_forward(y, transformed(y->args, [&](Term x) { return of(x); }));
    Scope& function = scope_of(y);
    Term sum = number(y, 0);
    for (const auto& [argument, partial] : owner_.inner_partials(function, inner_term(y))) {
      if (!argument.is(Op::variable)) continue;
      const Term tangent = of(item(y->args, argument->position));
      sum = accumulate(sum, times(call(function, partial, y->args), tangent));
    }
    return sum;
  }

  Term carry(Term variable) {
    Scope& loop = scope_of(variable);
    if (!last_value(loop, variable)->active) return zero_like(variable);
    const Term initial = of(initial_of(variable));
    unfinished_[loop.id].push_back(variable);
    return add_variable(loop, initial);
  }

  Term through_loop(Term result) {
    Scope& loop = scope_of(result);
    const Term inner = of(inner_term(result));
    for (Terms& waiting = unfinished_[loop.id]; !waiting.empty();) {
      const Term variable = waiting.back();
      waiting.pop_back();
      next_of(tangents_[variable]) = of(next_of(variable));
    }
    return result.is(Op::last) ? last_value(loop, inner) : total(loop, inner);
  }

  Differentiator& owner_;
  std::function<bool(Term)> is_outside_;
  Seed seed_;
  TermMap<Term> tangents_;
  std::map<int, Terms> unfinished_;  // by loop: variables whose tangents have no next value yet
};

Term Differentiator::along_direction(Term y, int inputs) {
  Ir& ir = *y->ir;
  std::map<int, int> directions;  // by table
  const auto component = [&](Term x) {
    if (x.is(Op::input)) return ir.input(inputs + x->position);
    const auto [direction, is_new] = directions.try_emplace(x->owner);
    const Table& table = ir.table(x->owner);
    if (is_new) direction->second = ir.add_table({inputs + table.first, table.length});
    return ir.make(Op::lookup, x->args, direction->second);
  };
  const auto seed = [&](Term x) { return apply(Op::stop_gradient, component(x)); };
  return Forward(
             *this, [](Term) { return false; }, seed)
      .of(y);
}

Term Differentiator::along_random(Term y, const std::function<Term(Term)>& component) {
  Ir& ir = *y->ir;
  const auto seed = [&](Term x) {
    if (!x->random) return zero_like(x);
    if (x.is(Op::input)) return component(ir.number(x->position));
    const int first = ir.table(x->owner).first;
    if (first >= ir.random_inputs) return zero_like(x);
    return component(accumulate(to_real(x.arg(0)), ir.number(first)));
  };
  return Forward(*this, is_invariant, seed).of(y);
}

// Each value moves in proportion to its size, and at a rate of its own, so that none cancel.
Term Differentiator::along_any_direction(Term y, int scope) {
  double count = 0;
  const auto seed = [&](Term x) {
    const double rate = 1 + std::sin(++count) / 2;
    if (is_array(x)) return tabulate(*x->ir, x->length, 0, [&](Term i) { return i * 0.01 + rate; });
    return apply(Op::stop_gradient, (apply(Op::magnitude, x) + 1) * rate);
  };
  return Forward(
             *this, [=](Term x) { return x->scope < scope; }, seed)
      .of(y);
}

}  // namespace rcudaenv::compiler
