// Forward mode: one tangent is computed beside each value.

#include "compiler/autodiff/differentiator.h"
#include "compiler/ir/arrays.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {

class Differentiator::Forward {
 public:
  Forward(Differentiator& owner, int inputs) : owner_(owner), inputs_(inputs) {}

  Term of(Term y) {
    const auto children = [](Term x) { return is_loop_result(x) ? Terms() : active_args(x); };
    return bottom_up(y, tangents_, children,
                     [&](Term x) { return x->active ? step(x) : zero_like(x); });
  }

 private:
  Term step(Term x) {
    Ir& ir = *x->ir;
    if (x.is(Op::input)) return apply(Op::stop_gradient, ir.input(inputs_ + x->position));
    if (x.is(Op::lookup))
      return apply(Op::stop_gradient, ir.make(Op::lookup, x->args, direction_for(x)));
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

  int direction_for(Term lookup) {
    if (directions_.count(lookup->owner) == 0) {
      const Table& table = lookup->ir->table(lookup->owner);
      directions_[lookup->owner] = lookup->ir->add_table({inputs_ + table.first, table.length});
    }
    return directions_[lookup->owner];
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
  int inputs_;
  TermMap<Term> tangents_;
  std::map<int, int> directions_;    // by table
  std::map<int, Terms> unfinished_;  // by loop: variables whose tangents have no next value yet
};

Term Differentiator::along_direction(Term y, int inputs) { return Forward(*this, inputs).of(y); }

}  // namespace rcudaenv::compiler
