// Makes and consumes vectors: item by item if they are short, and in a loop if not.
#include <tuple>

#include "compiler/frontend/core/lowering.h"
#include "compiler/ir/rewrite.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/sizes.h"

namespace rcudaenv::compiler {
namespace {

constexpr int max_listed = 200000;

// Each `v[i] <- x` copies the vector, so assigning to all of a long one takes quadratic time.
// Copying this many items counts as one evaluation towards the limit.
constexpr std::size_t copies_per_evaluation = 32;

// A vector that depends on the parameters alone is listed up to this length, so that it can be
// hoisted and computed once for all rows.
constexpr int max_hoisted = 4096;

Term recycled_length(const std::vector<Value>& args) {
  Term length = args[0]->length;
  for (const Value& x : args) {
    if (x->length == length || x->length.equals(1) || is_multiple(length, x->length)) continue;
    const Term longer = select(less(length, x->length), x->length, length);
    length = length.equals(1) || is_multiple(x->length, length)
                 ? x->length
                 : select(~equal(length, 0) & ~equal(x->length, 0), longer, 0);
  }
  return length;
}

// Refuses or fails unless the matrices among `args` agree. Their dimensions needn't be constants.
void check_extents(Lowering& lowering, const std::vector<Value>& args) {
  Terms first;
  for (const Value& x : args) {
    const Terms extents = x->is_scalar() ? Terms() : extents_of(x);
    if (first.empty()) first = extents;
    if (extents.empty() || extents == first) continue;
    Term differ = lowering.ir.mask(extents.size() != first.size());
    for (std::size_t i = 0; i < std::min(extents.size(), first.size()); ++i)
      differ = differ | ~equal(extents[i], first[i]);
    if (differ.equals(1)) lowering.refuse("The matrices have different dimensions.");
    lowering.fail(differ, "The matrices have different dimensions.");
  }
}

// What a length would be if no choice in it ever gave an empty vector.
Term length_without_nulls(Term length) {
  const auto keep = [](Term x) {
    return is_loop_result(x) || x.is(Op::call) || x.is(Op::to_index) || has_effect(x->op) ? x
                                                                                          : Term();
  };
  return Rewriter(keep, [](Term x, const Terms& args) {
    if (!x.is(Op::select) || x->type == Type::mask) return Term();
    return args[1].equals(0) ? args[2] : (args[2].equals(0) ? args[1] : Term());
  })(length);
}

}  // namespace

// A generator runs later and perhaps elsewhere, so this binds it to the place where it was made.
Generator Lowering::deferred(Term length, const Generator& generator, Work work) {
  Location made_in = at();
  made_in.context = mask();
  made_in.path = ir.mask(true);
  if (!made_in.deferred_from) made_in.deferred_from = effects.now();
  auto variables = std::make_shared<std::vector<Variables>>();
  if (work == Work::runs_code) {
    for (const Frame* caller : state_.at.calls) variables->push_back(caller->variables);
  }

  return [=](Term position) {
    const Restore location(state_.at, made_in);
    state_.at.context = state_.at.context & at_most(0, position) & less(position, length);
    if (position.is(Op::cell)) {
      const Term row = position.arg(0);
      state_.at.context = state_.at.context & at_most(0, row) & less(row, position.arg(2));
    }
    std::deque<Restore<Variables>> frames;
    for (std::size_t i = 0; i < variables->size(); ++i) {
      const auto first = std::find(made_in.calls.begin(), made_in.calls.end(), made_in.calls[i]);
      if (&*first == &made_in.calls[i])
        frames.emplace_back(made_in.calls[i]->variables, (*variables)[i]);
    }
    try {
      return generator(position);
    } catch (const Abandoned&) {
      return ir.number(0);
    }
  };
}

Value Lowering::generate(Term length, Kind kind, const Generator& generator, Work work) {
  if (is_short(length)) {
    Terms elements;
    for (int i = 0; i < length->number; ++i) elements.push_back(generator(ir.number(i)));
    return make_vector(ir, std::move(elements), kind);
  }
  return generate_lazily(length, kind, generator, work);
}

Value Lowering::generate_lazily(Term length, Kind kind, const Generator& generator, Work work) {
  // The first element shows what the work is like, and whether it compiles.
  Value lazy = make_view(length, kind, deferred(length, generator, work));
  const std::size_t before = ir.size();
  const Term first = lazy->at(0);
  const Terms made = post_order({first}, [&](Term x) {
    return static_cast<std::size_t>(x->id) >= before ? x->args : Terms();
  });
  lazy->elements->is_costly = any_of(made, is_loop_result);
  const bool is_hoisted = is_invariant(first) && first->active && !first.is(Op::input) &&
                          length.is_constant() && length->number <= max_hoisted && !is_outlined() &&
                          !ir.is_prior();
  if (!is_hoisted) return lazy;
  // A vector such as c(2 * a, u) starts with work that can be hoisted, and ends with random
  // effects.
  return ir.random_inputs > 0 && lazy->at(lazy->size() - 1)->random ? lazy : listed(lazy);
}

Value Lowering::map(const std::vector<Value>& args, Kind kind, const Dialect::Formula& f,
                    Work work) {
  const Term length = recycled_length(args);
  // Where a matrix has the result's length and constant dimensions, those are compared below.
  const auto needs_check = [&](const Value& x) {
    const bool is_recycled = work == Work::plain && x->length != length && !x->is_scalar();
    return !x->extents.empty() || (is_recycled && !x->dim.empty());
  };
  if (policy.has_checks && (policy.has_effects || any_of(args, needs_check)))
    check_extents(*this, args);
  for (const Value& x : args) {
    if (work == Work::runs_code || !length.is_constant() || !x->has_fixed_length() ||
        x->size() == 0)
      continue;
    const auto longest = static_cast<int>(length->number);
    if (longest % x->size() == 0) continue;
    diagnostics.warnings.recycled.emplace(
        std::to_string(x->size()) + " and " + std::to_string(longest), state_.at.origin);
  }
  const auto element = [=](Term position) {
    Terms terms;
    for (const Value& x : args) terms.push_back(x->recycled_at(position, length));
    return f(terms);
  };
  if (length.equals(1) && args.size() <= 2 && !args[0]->names && !args.back()->names &&
      args[0]->dim.empty() && args.back()->dim.empty()) {
    return make_scalar(element(ir.number(0)), kind);
  }

  // Picking among a row's own values in a loop would cost more than listing the results.
  const bool follows_list = any_of(args, [&](const Value& x) {
    const auto varies = [](Term y) { return !is_invariant(y); };
    return x->length == length && x->is_listed() && any_of(x->elements->items, varies);
  });
  Value result = generate(length, kind, element, work);
  if (follows_list) result = listed(result);
  return with(result, [&](ValueData& y) {
    for (const Value& x : args) {
      if (!x->dim.empty() && !y.dim.empty() && x->dim != y.dim && !x->is_scalar())
        refuse("The matrices have different dimensions.");
      if (x->length != length && !x->extents.empty() && y.dim.empty()) y.extents = x->extents;
      if (x->length != length) continue;
      if (y.dim.empty() && y.extents.empty())
        std::tie(y.dim, y.extents) = std::tie(x->dim, x->extents);
      if (!y.names) y.names = x->names;
      if (!y.row_names && !y.column_names)
        std::tie(y.row_names, y.column_names) = std::tie(x->row_names, x->column_names);
      y.is_array = y.is_array || x->is_array;
      y.elements->is_costly = y.elements->is_costly || (x->elements->is_costly && !y.is_listed());
    }
  });
}

Terms Lowering::items(const Value& x) {
  if (x->is_listed()) {
    spend(x->elements->items.size() / copies_per_evaluation);
    return x->elements->items;
  }
  if (!x->has_fixed_length())
    refuse(
        "It needs a vector whose length doesn't depend on the data, such as `numeric(10)` or "
        "`x[1:10]`.");
  if (x->size() > max_listed)
    refuse_size("It needs each of over 200,000 elements of a vector apart.");
  Terms elements;
  for (int i = 0; i < x->size(); ++i) elements.push_back(x->at(i));
  return elements;
}

Value Lowering::listed(const Value& x) {
  return x->is_listed() ? x : with_numbers(x, make_vector(ir, items(x), x->kind));
}

// `switch()` gives NULL if no case matches, so the length of whatever is made from it varies. Where
// a fixed length is needed, it is more use to fail the rows in which that happens than to refuse.
Value Lowering::without_nulls(const Value& x, Term where) {
  if (!x->is_vector() || x->has_fixed_length()) return x;
  const Term length = length_without_nulls(x->length);
  if (!length.is_constant()) return x;
  fail(where & ~equal(x->length, length),
       "A value must have length " + std::to_string(static_cast<int>(length->number)) +
           " here, not {}. Did a `switch()` or `if` give `NULL`?",
       x->length);
  return with(x, [&](ValueData& y) { y.length = length; });
}

bool Lowering::is_short(Term length) {
  if (!length.exists() || !length.is_constant() || length->number > ir.short_vector) return false;
  ir.longest_unrolled = std::max(ir.longest_unrolled, static_cast<int>(length->number));
  return true;
}

bool Lowering::is_unrolled(const Value& x) { return x->is_listed() || is_short(x->length); }

// Only the first attempt does so for any length.
bool Lowering::unrolls_code_for(Term length) {
  if (is_short(length)) return true;
  if (ir.short_vector < most_unrolled) return false;
  ir.longest_unrolled = most_unrolled;
  return true;
}

// A loop takes no steps in the lanes that don't want it, unless it is short and the same in all.
Term Lowering::steps_where(Term is_wanted, Term count) const {
  constexpr double short_loop = 1e4;
  const bool is_uniform = count.is(Op::to_real) && count.arg(0)->high <= short_loop;
  return count.is_constant() || (is_uniform && !ir.is_for_threads) ? count
                                                                   : select(is_wanted, count, 0);
}

Terms Lowering::fold(const Value& x, Terms state, const Fold& step) {
  if (!is_unrolled(x)) return fold_in_loop(x, std::move(state), step);
  for (int i = 0; i < x->size(); ++i) state = step(state, x->at(i), ir.number(i));
  return state;
}

Terms Lowering::fold_in_loop(const Value& x, Terms state, const Fold& step) {
  Scope& loop = open_loop(steps_where(mask(), x->length));
  LoopEffects steps(*this, loop);
  for (Term& term : state) term = add_variable(loop, term);
  const Term position = to_real(loop.counter);
  const Terms next = step(state, x->at(position), position);
  std::copy(next.begin(), next.end(), loop.next.begin());
  steps.finish();

  Terms finals = values_after(loop);
  finals.resize(state.size());
  return finals;
}

Term Lowering::sum(const Value& x) {
  const bool fuses = is_unrolled(x);
  return fold(x, {ir.number(0)}, [=](const Terms& state, Term element, Term /*position*/) {
    return Terms{fuses ? accumulate(state[0], element) : state[0] + element};
  })[0];
}

}  // namespace rcudaenv::compiler
