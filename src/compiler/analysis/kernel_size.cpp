#include "compiler/analysis/kernel_size.h"

#include <cmath>

#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {
namespace {

constexpr std::size_t max_steps_in_kernel = 100000;

// A kernel's size is its lines times its live values. At this size, NVRTC 13.0 takes about a
// minute.
constexpr double max_size = 16e6;
constexpr double values_per_loop = 5;

// A thread's loads, stores and checks are branches. The time that g++ 12 takes grows with the
// number of pairs of them, and with the number of pairs of values that are live at each.
constexpr double size_per_pair = 0.08;

// A GPU sets this much aside for every thread that it can hold at once.
constexpr int max_local_numbers = 16384;

constexpr double crowded = 5e6;    // a size
constexpr double long_wait = 100;  // in lines

// Whether a pick is emitted as one lookup. Any other takes a line for each choice.
bool is_from_table(Term pick) {
  return all_of(choices_of(pick), [](Term x) {
    return x.is_constant() || (is_invariant(x) && !x->ir->is_for_threads);
  });
}

// Follows a function's code line by line, to find how long each value is live.
class Lifetimes {
 public:
  explicit Lifetimes(const Block& body) { follow(body); }

  double size() const {
    return total() + values_per_loop * loops_ * line_ + size_per_pair * pairs_at_effects();
  }

  // The sum over all lines of the number of live values.
  double total() const {
    double sum = 0;
    for (const auto& [term, life] : lives_) sum += life.last - life.first;
    return sum;
  }

  void add_longer_than(double lines, TermSet& terms) const {
    for (const auto& [term, life] : lives_) {
      if (life.last - life.first > lines) terms.insert(term);
    }
  }

 private:
  struct Life {
    double first, last;
  };

  struct OpenLoop {
    double first;
    Terms from_outside;
  };

  double pairs_at_effects() const {
    const auto effects_before = [&](double line) {
      return std::lower_bound(effects_.begin(), effects_.end(), line) - effects_.begin();
    };
    std::vector<double> changes(effects_.size() + 1);  // in the number of live values
    for (const auto& [term, life] : lives_) {
      ++item(changes, effects_before(life.first));
      --item(changes, effects_before(life.last));
    }
    double pairs = std::pow(count_of(effects_), 2);
    double kept = 0;
    for (const double change : changes) {
      kept += change;
      pairs += kept * kept;
    }
    return pairs;
  }

  void define(Term x) { lives_.emplace(x, Life{line_, line_}); }

  // What a loop reads from outside is live until that loop ends.
  void use(Term x) {
    const auto found = lives_.find(x);
    if (found == lives_.end()) return;
    found->second.last = line_;
    if (!open_.empty() && found->second.first < open_.back().first)
      open_.back().from_outside.push_back(x);
  }

  void follow(const Block& block) {
    for (const Step& step : block) {
      if (step.kind == Step::Kind::loop) {
        follow_loop(step);
      } else if (step.kind == Step::Kind::branch) {
        use(step.guard);
        follow(step.body);
      } else if (step.kind == Step::Kind::effect || step.kind == Step::Kind::move) {
        for (const Term x : reads_of(step)) use(x);
      } else if (step.kind != Step::Kind::invariant) {
        const Term x = step.results[0];
        for (const Term arg : x->args) use(arg);
        if (has_effect(x->op)) effects_.push_back(line_);
        if (x.is(Op::pick) && !is_from_table(x)) line_ += count_of(x->args);
      }
      for (const Term x : step.results) define(x);
      ++line_;
    }
  }

  void follow_loop(const Step& step) {
    const Scope& loop = *step.loop;
    ++loops_;
    for (const Term x : step.variables) use(initial_of(x));
    open_.push_back({line_, {}});
    for (const Term x : step.variables) {
      if (!loop.search.best.exists()) define(x);  // a team takes those of a search by reference
    }
    for (const Term x : step.results) {
      if (x.is(Op::total)) define(x);
    }
    follow(step.body);
    line_ += count_of(step.variables) + count_of(step.results);
    for (const Term x : step.variables) use(next_of(x));
    for (const Term x : step.results) use(inner_term(x));
    const Terms from_outside = std::move(open_.back().from_outside);
    open_.pop_back();
    for (const Term x : from_outside) use(x);
  }

  TermMap<Life> lives_;
  std::vector<OpenLoop> open_;
  double line_ = 0;
  double loops_ = 0;
  std::vector<double> effects_;  // their lines
};

// The most numbers that the local arrays of a block, and of the functions that it calls, take.
i64 local_numbers(const Block& block, const Buffers& buffers, const Schedule& schedule) {
  i64 deepest = 0;
  for (const Step& step : block) {
    const Function* called =
        step.kind == Step::Kind::call ? &schedule.functions.at(step.results[0]->owner) : nullptr;
    deepest =
        std::max(deepest, called != nullptr ? local_numbers(called->body, called->buffers, schedule)
                                            : local_numbers(step.body, {}, schedule));
  }
  return std::accumulate(buffers.lengths.begin() + buffers.borrowed, buffers.lengths.end(),
                         deepest);
}

}  // namespace

TermSet check_kernel_size(const Ir& ir, const Schedule& schedule) {
  if (schedule.size > max_steps_in_kernel)
    ir.refuse_size("Its kernel has over 100,000 operations.");

  if (local_numbers(schedule.main, schedule.buffers, schedule) > max_local_numbers)
    ir.refuse_size("The vectors and matrices that it keeps take over 128 kB for each row.");

  double size = 0;
  TermSet in_memory;
  const auto add = [&](const Block& body) {
    const Lifetimes lifetimes(body);
    size += lifetimes.size();
    if (lifetimes.total() > crowded) lifetimes.add_longer_than(long_wait, in_memory);
  };
  add(schedule.main);
  for (const auto& [id, function] : schedule.functions) add(function.body);

  const double limit = max_size * ir.size_allowance;
  if (size <= limit) return in_memory;
  const auto millions = [](double x) { return std::to_string(std::lround(std::ceil(x / 1e6))); };
  ir.refuse_size("Its kernel would take too long to compile: it has a size of " + millions(size) +
                 " million, and the limit is " + millions(limit) + " million.");
}

}  // namespace rcudaenv::compiler
