#include "compiler/passes/long_sums.h"

#include "compiler/interpret/interpret.h"
#include "compiler/ir/arrays.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/terms.h"
#include "compiler/passes/closed_forms.h"

namespace rcudaenv::compiler {
namespace {

// The host interprets a shorter loop in the time that a launch takes.
constexpr int least_steps = 256;
constexpr int longest_array = 4096;
constexpr int longest_hoisted = 256;  // each element takes code of its own

// Whether each of many rows can afford to compute `x`, given what the host hoists.
bool suits_row(Term x) {
  const auto is_hoisted = [](Term y) { return is_invariant(y) && !is_array(y); };
  const Terms all =
      post_order({x}, [](Term y) { return is_invariant(y) ? Terms() : dependencies(y); });
  return all_of(all, [&](Term y) {
    if (is_hoisted(y)) return true;
    if (y->length > longest_array) return false;
    if (is_invariant(y))
      return y->ir->random_inputs > 0 || !y->active || y->length <= longest_hoisted;
    const bool is_shared = y->scope == 0 && (is_array(y) || is_loop_result(y));
    return !is_shared && !(y.is(Op::call) && scope_of(y).is_routine());
  });
}

bool is_long_sum(Term x) {
  const bool varies = x->ir->random_inputs > 0 ? x->random : x->rate != Rate::constant;
  if (!x.is(Op::total) || is_array(x) || !varies) return false;
  const Scope& loop = scope_of(x);
  return loop.has_fixed_steps() && loop.count->number >= least_steps &&
         slice_of(loop, {inner_term(x)}).variables.empty() && suits_row(inner_term(x));
}

Term step_at(Term sum, Term row) { return in_step(scope_of(sum), inner_term(sum), row); }

class Splitter {
 public:
  Splitter(PriorPart whole, Term row) : ir_(*row->ir), row_(row) {
    const auto outside_loops = [](Term x) { return is_loop_result(x) ? Terms() : x->args; };
    for (const Term x : post_order({whole.value}, outside_loops)) {
      const auto has_sum = [&](Term y) { return with_sums_.count(y) > 0; };
      if (is_loop_result(x) ? is_long_sum(x) : any_of(x->args, has_sum)) with_sums_.insert(x);
    }
    parts.rest.value = rest_of(whole.value, ir_.number(1), ir_.mask(true));
    parts.rest.failed = rest_of_failure(whole.failed);
  }

  PriorParts parts;

 private:
  PriorPart& part_for(Term sum) {
    const auto steps = static_cast<int>(scope_of(sum).count->number);
    return parts.by_rows.try_emplace(steps, PriorPart{ir_.number(0), ir_.mask(false)})
        .first->second;
  }

  // `x` without the long sums in which it is linear. Those go to their parts, times `factor`, where
  // `guard` holds.
  Term rest_of(Term x, Term factor, Term guard) {
    if (with_sums_.count(x) == 0) return x;
    ir_.spend(1);
    if (x.is(Op::total)) {
      Term& value = part_for(x).value;
      value = accumulate(value, select(guard, factor * step_at(x, row_), 0));
      parts.sums.push_back(static_cast<int>(scope_of(x).count->number));
      return ir_.number(0);
    }
    const auto scaled = [&](Term y, Term by) {
      const Term rest = rest_of(y, factor * by, guard);
      return rest.equals(0) ? rest : rest * by;
    };
    const auto product = [&](Term a, Term b) {
      return suits_row(b) ? scaled(a, b) : (suits_row(a) ? scaled(b, a) : a * b);
    };
    const auto plus = [&](Term first, Term y, double sign) {
      return accumulate(first, scaled(y, ir_.number(sign)));
    };
    if (x.is(Op::add) || x.is(Op::subtract))
      return plus(rest_of(x.arg(0), factor, guard), x.arg(1), x.is(Op::add) ? 1 : -1);
    if (x.is(Op::negate)) return scaled(x.arg(0), ir_.number(-1));
    if (x.is(Op::multiply)) return product(x.arg(0), x.arg(1));
    if (x.is(Op::multiply_add)) return plus(product(x.arg(0), x.arg(1)), x.arg(2), 1);
    if (x.is(Op::divide) && suits_row(x.arg(1))) return scaled(x.arg(0), 1 / x.arg(1));
    if (!x.is(Op::select) || !suits_row(x.arg(0))) return x;
    const Term yes = rest_of(x.arg(1), factor, guard & x.arg(0));
    return select(x.arg(0), yes, rest_of(x.arg(2), factor, guard & ~x.arg(0)));
  }

  // A loop fails if its count of failed steps is positive.
  Term rest_of_failure(Term failed) {
    Term rest = ir_.mask(false);
    const auto causes = [](Term x) { return x.is(Op::either) ? x->args : Terms(); };
    for (const Term x : post_order({failed}, causes)) {
      if (x.is(Op::either)) continue;
      const bool is_count = x.is(Op::less) && x.arg(0).equals(0) && is_long_sum(x.arg(1)) &&
                            inner_term(x.arg(1)).is(Op::logical);
      if (is_count) {
        Term& in_row = part_for(x.arg(1)).failed;
        in_row = in_row | is_true(step_at(x.arg(1), row_));
      } else {
        rest = rest | is_true(fold_fully(logical(x)));
      }
    }
    return rest;
  }

  Ir& ir_;
  Term row_;
  TermSet with_sums_;
};

}  // namespace

PriorParts find_long_sums(PriorPart whole, Term row) {
  const Terms direct = with_closed_forms({whole.value, whole.failed});
  return Splitter({direct[0], direct[1]}, row).parts;
}

}  // namespace rcudaenv::compiler
