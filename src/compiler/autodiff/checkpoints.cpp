#include "compiler/autodiff/checkpoints.h"

#include <cmath>

#include "compiler/ir/arrays.h"
#include "compiler/ir/rewrite.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/sizes.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

double size_of(const Terms& terms) {
  double size = 0;
  for (const Term x : terms) size += std::max(x->length, 1);
  return size;
}

// One way of cutting some steps into pieces.
struct Level {
  double steps;  // in a piece
  double most;   // pieces
  bool is_stored;
};

// How many steps to plan for. A group's size is rounded up, so that similar data share a kernel.
double likely_steps(const Scope& loop) {
  const double most = loop.counter->high + 1;
  if (most < max_steps) return most;
  if (!runs_over_rows(loop)) return 2048;
  return std::exp2(std::ceil(std::log2(std::max(loop.count->ir->largest_group, 32))));
}

// The fewest levels that fit in a modest memory, outermost first. Each costs one more pass
// forwards. If they can't hold all the steps, one more comes first, whose pieces each start from
// the beginning.
std::vector<Level> plan_levels(const Scope& loop, double state_size, double step_size) {
  constexpr int most_levels = 5;
  const double most_steps = loop.counter->high + 1;
  if (step_size == 0) return {{1, most_steps, false}};
  const double memory = std::clamp(32 * state_size, 1024.0, 6144.0);
  const double wanted = likely_steps(loop);
  const auto room = [&](int n) { return std::floor(memory / (step_size + (n - 1) * state_size)); };
  int count = 1;
  while (count < most_levels && std::pow(room(count), count) < wanted && room(count + 1) >= 2)
    ++count;
  const double pieces = std::clamp(room(count), 1.0, std::ceil(std::pow(wanted, 1.0 / count)));

  std::vector<Level> levels;
  double steps = 1;
  for (int i = 0; i < count; ++i, steps *= pieces)
    levels.insert(levels.begin(), {steps, pieces, true});
  if (steps < most_steps)
    levels.insert(levels.begin(), {steps, std::ceil(most_steps / steps), false});
  return levels;
}

// The steps whose counters go from the index `first` to first + count - 1.
struct Span {
  Term first;
  Term count;
};

Term at_most_steps(Term count, double most) {
  const Term index = to_index(count);
  return to_real(apply(Op::clamp, index,
                       index->type == Type::index ? count->ir->index(most) : number(count, most)));
}

// An array with the value of `x` at each step of `loop`.
Term record(Scope& loop, Term x) {
  const Term step = to_real(loop.counter);
  const auto steps = static_cast<int>(loop.counter->high) + 1;
  if (!is_array(x)) return total(loop, entry(step, x->type == Type::mask ? logical(x) : x, steps));
  return total(loop, total_over(*x->ir, x->length, loop.id, [&](Term i) {
                 return entry(step * x->length + i, element(x, i), steps * x->length);
               }));
}

// What was recorded of `x`, at the current step of `loop`.
Term recall(const Scope& loop, Term x, Term tape) {
  const Term step = to_real(loop.counter);
  if (x->type == Type::mask) return is_true(element(tape, step));
  if (!is_array(x)) return element(tape, step);
  return tabulate(*x->ir, x->length, loop.id,
                  [&](Term i) { return element(tape, step * x->length + i); });
}

class Reversal {
 public:
  Reversal(const Scope& loop, const Terms& adjoints, const Backwards& step)
      : loop_(loop), ir_(*loop.count->ir), adjoints_(adjoints), step_(step) {
    const Terms whole = needs(false);
    const Terms read = needs(true);
    saved_ = size_of(read) < size_of(whole) ? read : whole;
    state_ = slice_of(loop, saved_).variables;
    levels_ = plan_levels(loop, size_of(state_), size_of(saved_));
  }

  Backwards run() {
    return reverse(0, {ir_.index(0), loop_.count}, transformed(state_, initial_of),
                   transformed(adjoints_, initial_of), loop_.parent);
  }

 private:
  // What a step backwards needs of the state. A step that reads only a few elements of an array
  // does better to store those.
  Terms needs(bool stores_elements) const {
    Terms roots = step_.adjoints;
    append(roots, step_.sums);
    for (const Contribution& x : step_.contributions) {
      Terms used = {x.slot, x.value};
      for (auto inner = x.loops.rbegin(); inner != x.loops.rend(); ++inner)
        used = slice_of(**inner, used).free;
      append(roots, used);
    }
    const auto within = [&](Term x) { return x->scope == loop_.id ? x->args : Terms(); };
    TermSet going_backwards(adjoints_.begin(), adjoints_.end());
    for (const Term x : post_order(roots, within)) {
      if (any_of(within(x), [&](Term y) { return going_backwards.count(y) > 0; }))
        going_backwards.insert(x);
    }
    const auto is_stored = [&](Term x) {
      const bool is_read = stores_elements && x.is(Op::element) && x.arg(0)->scope == loop_.id;
      return x->scope == loop_.id && going_backwards.count(x) == 0 &&
             (is_read || x.is(Op::variable));
    };
    Terms needed = post_order(roots, [&](Term x) { return is_stored(x) ? Terms() : within(x); });
    remove_where(needed, [&](Term x) { return !is_stored(x); });
    return needed;
  }

  static Scope& open(Term count, double most, bool is_reversed, int parent) {
    Scope& loop = open_loop(count, most);
    loop.is_reversed = is_reversed;
    loop.parent = parent;
    return loop;
  }

  static Terms carry(Scope& loop, const Terms& initial) {
    return transformed(initial, [&](Term x) { return add_variable(loop, x); });
  }

  static Terms finish(Scope& loop, const Terms& next) {
    loop.next = next;
    return transformed(loop.variables, [&](Term x) { return last_value(loop, x); });
  }

  // Copies terms of the step into `host`, with `values` in place of `terms`.
  Rewriter step_in(Scope& host, Span span, const Terms& terms, const Terms& values) {
    TermMap<Term> stand_ins{{loop_.counter, apply(Op::clamp, span.first + host.counter,
                                                  ir_.index(loop_.counter->high))}};
    for (std::size_t i = 0; i < terms.size(); ++i) stand_ins[terms[i]] = values[i];
    return substitution(loop_, host, std::move(stand_ins));
  }

  Terms next_state(Rewriter& step) {
    return transformed(state_, [&](Term x) { return step(next_of(x)); });
  }

  // The state after the steps of `span`.
  Terms advance(Span span, double most, const Terms& state, int parent) {
    Scope& host = open(span.count, most, loop_.is_reversed, parent);
    Rewriter step = step_in(host, span, state_, carry(host, state));
    return finish(host, next_state(step));
  }

  static Term offset_of(const Scope& pieces, Level level) {
    return to_real(pieces.counter) * level.steps;
  }

  static Span piece_of(Span span, const Scope& pieces, Level level) {
    const Term offset = offset_of(pieces, level);
    return {span.first + to_index(offset), at_most_steps(span.count - offset, level.steps)};
  }

  // The steps of `span` that are taken before the current one of its pieces.
  Span before_piece(Span span, const Scope& pieces, Level level) const {
    const Term offset = offset_of(pieces, level);
    if (!loop_.is_reversed) return {span.first, offset};
    const Term end = offset + level.steps;
    return {span.first + to_index(end), at_most_steps(span.count - end, max_steps)};
  }

  // Runs the pieces forwards, and gives the tapes of what each needs to be run backwards.
  Terms store(Level level, Span span, Term pieces, const Terms& state, int parent) {
    Scope& host = open(pieces, level.most, loop_.is_reversed, parent);
    Terms saved = carry(host, state);
    if (level.steps == 1) {
      Rewriter step = step_in(host, span, state_, saved);
      host.next = next_state(step);
      saved = transformed(saved_, [&](Term x) { return step(x); });
    } else {
      Span piece = piece_of(span, host, level);
      const Term last = loop_.is_reversed ? ir_.number(0) : pieces - 1;
      piece.count = select(~equal(to_real(host.counter), last), piece.count, 0);
      host.next = advance(piece, level.steps, saved, host.id);
    }
    return transformed(saved, [&](Term x) { return record(host, x); });
  }

  Backwards step_back(Scope& host, Span span, Terms saved, const Terms& adjoints) {
    Terms terms = saved_;
    append(terms, adjoints_);
    append(saved, adjoints);
    Rewriter step = step_in(host, span, terms, saved);
    const auto copy = [&](Term x) { return step(x); };
    Backwards made{transformed(step_.adjoints, copy), transformed(step_.sums, copy), {}};
    for (Contribution x : step_.contributions) {
      for (const Scope*& inner : x.loops) inner = &step.copy_loop(*inner, inner->counter);
      made.contributions.push_back(
          {x.loops, step(x.slot), x.first_slot, x.last_slot, step(x.value)});
    }
    return made;
  }

  Backwards reverse(std::size_t depth, Span span, const Terms& state, const Terms& adjoints,
                    int parent) {
    const Level level = levels_[depth];
    const bool is_leaf = depth + 1 == levels_.size();
    const Term pieces =
        quotient(accumulate(span.count, ir_.number(level.steps - 1)), ir_.number(level.steps));
    const Terms tapes = level.is_stored ? store(level, span, pieces, state, parent) : Terms();

    Scope& host = open(pieces, level.most, !loop_.is_reversed, parent);
    const Terms carried = carry(host, adjoints);
    Terms saved;
    for (std::size_t i = 0; i < tapes.size(); ++i)
      saved.push_back(recall(host, is_leaf ? saved_[i] : state_[i], tapes[i]));
    if (!level.is_stored && !is_leaf)
      saved = advance(before_piece(span, host, level), max_steps, state, host.id);

    Backwards made = is_leaf
                         ? step_back(host, span, saved, carried)
                         : reverse(depth + 1, piece_of(span, host, level), saved, carried, host.id);
    made.adjoints = finish(host, made.adjoints);
    for (Term& sum : made.sums) sum = total(host, sum);
    for (Contribution& x : made.contributions) x.loops.insert(x.loops.begin(), &host);
    return made;
  }

  const Scope& loop_;
  Ir& ir_;
  const Terms& adjoints_;
  const Backwards& step_;
  Terms saved_;  // what each step stores
  Terms state_;  // the variables that those need
  std::vector<Level> levels_;
};

}  // namespace

Backwards run_backwards(const Scope& loop, const Terms& adjoints, const Backwards& step) {
  return Reversal(loop, adjoints, step).run();
}

}  // namespace rcudaenv::compiler
