#include "compiler/ir/scopes.h"

#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

// Until its scope is complete, any real variable has to count as active and approximate.
Term new_variable(Ir& ir, Scope& scope, Type type, int length, Width width) {
  Node node{Op::variable, type, {}, scope.id, count_of(scope.variables), 0, length};
  node.width = width;
  node.scope = scope.id;
  node.active = type == Type::real || type == Type::array;
  node.approximate = true;
  return scope.variables.emplace_back(ir.intern(std::move(node)));
}

// Whether a derivative reaches a term of the loop from a lookup within the loop. With
// `counts_free`, one from outside the loop counts too.
bool has_derivative(const Scope& loop, Term term, bool counts_free) {
  bool found = false;
  post_order({term}, [&](Term x) {
    if (!x->active || found) return Terms();
    if (x->scope != loop.id) {
      found = counts_free;
      return Terms();
    }
    found = x.is(Op::lookup) || (is_loop_result(x) && looks_up_inputs(x));
    if (!x.is(Op::variable)) return active_args(x);
    return Terms{initial_of(x), next_of(x)};
  });
  return found;
}

Term loop_result(Op op, const Scope& loop, int position, Term inner) {
  Slice slice = slice_of(loop, {inner});
  Node node{op, inner->type, std::move(slice.free), loop.id, position, 0, inner->length};
  node.scope = loop.parent;
  node.width =
      op == Op::last ? std::max(inner->width, item(loop.next, position)->width) : inner->width;
  node.active = has_derivative(loop, inner, true);
  for (const Term x : slice.inner) {
    node.rate = std::max(node.rate, x->rate);
    node.random = node.random || x->random;
    node.approximate = node.approximate || (x->approximate && x->type == Type::real);
  }
  return inner->ir->intern(std::move(node));
}

// Finds f in `next = variable + f`, through the selects of branches, or gives none.
Term increment_of(Term variable) {
  TermMap<Term> found;
  const auto step = [&](Term x) {
    if (x == variable) return number(x, 0);
    const auto of = [&](std::size_t i) { return found[x.arg(i)]; };
    if (x.is(Op::add) && of(0).exists()) return accumulate(of(0), x.arg(1));
    if (x.is(Op::add) && of(1).exists()) return accumulate(of(1), x.arg(0));
    if (x.is(Op::subtract) && of(0).exists()) return accumulate(of(0), -x.arg(1));
    if (x.is(Op::select) && of(1).exists() && of(2).exists()) return select(x.arg(0), of(1), of(2));
    return Term();
  };
  const auto links = [&](Term x) {
    const bool is_link = x.is(Op::add) || x.is(Op::subtract) || x.is(Op::select);
    return is_link && x->scope == variable->scope ? x->args : Terms();
  };
  for (const Term x : post_order({next_of(variable)}, links)) found[x] = step(x);
  return found[next_of(variable)];
}

}  // namespace

Scope& open_loop(Term count, double most) {
  Ir& ir = *count->ir;
  Scope& loop = ir.add_scope();
  Node counter{Op::counter, Type::index, {}, loop.id};
  counter.scope = loop.id;
  const Term bound = to_index(count);
  counter.high =
      std::max(0.0, std::min(bound->type == Type::index ? bound->high : max_steps, most) - 1);
  loop.counter = ir.intern(std::move(counter));
  loop.count = count;
  return loop;
}

Term add_variable(Scope& loop, Term initial) {
  loop.initial.push_back(initial);
  return loop.next.emplace_back(
      new_variable(*initial->ir, loop, initial->type, initial->length, initial->width));
}

Term add_argument(Ir& ir, Scope& function, Type type, int length) {
  return new_variable(ir, function, type, length, Width::loose);
}

Terms controls_of(const Scope& scope) {
  Terms controls = {scope.count, scope.goes_on, scope.first, scope.step};
  remove_where(controls, [](Term x) { return !x.exists(); });
  return controls;
}

void close_loop(Scope& loop, int floor) {
  Terms all = loop.results;
  append(all, loop.variables);
  loop.parent = floor;
  for (const Term x : slice_of(loop, all).free) loop.parent = std::max(loop.parent, x->scope);
}

Term last_value(Scope& loop, Term variable) {
  if (next_of(variable) == variable) return initial_of(variable);
  return loop_result(Op::last, loop, variable->position, variable);
}

Term total(Scope& loop, Term term) {
  return term.equals(0) ? term
                        : loop_result(Op::total, loop, find_or_add(loop.results, term), term);
}

Terms values_after(Scope& loop) {
  Terms values;
  for (const Term variable : loop.variables) {
    // A user's kernel has no derivatives, and adds in the user's order.
    const bool may_be_total = variable->type == Type::real && !variable->ir->is_for_threads;
    const Term increment = may_be_total ? increment_of(variable) : Term();
    const bool is_total =
        increment.exists() && !contains(slice_of(loop, {increment}).variables, variable);
    values.push_back(is_total ? accumulate(initial_of(variable), total(loop, increment))
                              : last_value(loop, variable));
  }
  return values;
}

Term call(Scope& function, Term result, Terms arguments) {
  if (result.is_constant()) return result;
  return result->ir->make(Op::call, std::move(arguments), function.id,
                          find_or_add(function.results, result));
}

Slice slice_of(const Scope& scope, Terms terms) {
  append(terms, controls_of(scope));
  Slice slice;
  const Terms order = post_order(terms, [&](Term x) {
    if (x->scope != scope.id) return Terms();
    if (!x.is(Op::variable) || !scope.is_loop()) return x->args;
    return Terms{initial_of(x), next_of(x)};
  });
  for (const Term x : order) {
    (x->scope != scope.id ? slice.free : (x.is(Op::variable) ? slice.variables : slice.inner))
        .push_back(x);
  }
  return slice;
}

Terms dependencies(Term x) {
  Terms children = x->args;
  const Scope& scope = x->ir->scope(is_loop_result(x) || x.is(Op::variable) ? x->owner : 0);
  if (is_loop_result(x)) children.push_back(inner_term(x));
  if (scope.goes_on.exists()) children.push_back(scope.goes_on);
  if (x.is(Op::variable) && scope.is_loop()) children.push_back(next_of(x));
  return children;
}

bool looks_up_inputs(Term result) {
  return has_derivative(scope_of(result), inner_term(result), false);
}

Terms active_variables(const Scope& loop, const Terms& terms) {
  Terms variables = post_order(terms, [&](Term x) {
    if (x->scope != loop.id || !x->active) return Terms();
    return x.is(Op::variable) ? Terms{next_of(x)} : active_args(x);
  });
  remove_where(variables, [&](Term x) {
    return !x.is(Op::variable) || x->scope != loop.id || !has_derivative(loop, x, true);
  });
  return variables;
}

Terms active_args(Term term) {
  Terms args;
  for (std::size_t i = 0; i < term->args.size(); ++i) {
    const bool passes = is_loop_result(term) || is_differentiable_in(*term.operator->(), i);
    if (passes && term.arg(i)->active) args.push_back(term.arg(i));
  }
  return args;
}

Term inner_term(Term result) {
  const Scope& scope = scope_of(result);
  return item(result.is(Op::last) ? scope.variables : scope.results, result->position);
}

}  // namespace rcudaenv::compiler
