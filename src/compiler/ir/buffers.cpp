#include "compiler/ir/buffers.h"

#include <set>

#include "compiler/ir/arrays.h"
#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {
namespace {

Terms arrays_among(Terms terms) {
  remove_where(terms, [](Term x) { return !is_array(x); });
  return terms;
}

bool has_arrays(const Step& step) {
  return any_of(step.results, is_array) || any_of(step.variables, is_array) ||
         any_of(step.arguments, is_array) || any_of(step.body, has_arrays);
}

bool is_term(const Step& step, Op op) {
  return step.kind == Step::Kind::term && step.results[0].is(op);
}

// The arrays that a step would overwrite if it could.
Terms overwritten_by(const Step& step) {
  if (is_term(step, Op::replace)) return {step.results[0].arg(0)};
  if (is_term(step, Op::select)) return arrays_among({step.results[0].arg(2)});
  return arrays_among(transformed(step.variables, initial_of));
}

// Moves the step at `first`, and those that need it, after the last reader of `array`, unless that
// is one of them.
void delay_past_readers(Block& block, Block::iterator first, Term array) {
  const auto reads_array = [&](const Step& step) { return contains(reads_of(step), array); };
  const auto end = std::find_if(block.rbegin(), block.rend(), reads_array).base();
  TermSet delayed;
  const auto is_delayed = [&](Term x) { return delayed.count(x) > 0; };
  for (auto step = first; step != end; ++step) {
    if (step != first && !any_of(reads_of(*step), is_delayed)) continue;
    if (!is_pure(*step) || (step != first && reads_array(*step))) return;
    delayed.insert(step->results.begin(), step->results.end());
  }
  Block later;
  for (auto step = first; step != end; ++step) {
    if (any_of(step->results, is_delayed)) {
      later.push_back(std::move(*step));
    } else {
      *first++ = std::move(*step);
    }
  }
  std::move(later.begin(), later.end(), first);
}

void put_reads_before_writes(Block& block) {
  TermSet read_later;
  for (auto step = block.end(); step != block.begin();) {
    const Terms reads = arrays_among(reads_of(*--step));
    for (const Term array : overwritten_by(*step)) {
      if (read_later.count(array) == 0 || array.is_constant()) continue;
      delay_past_readers(block, step, array);
      break;
    }
    read_later.insert(reads.begin(), reads.end());
  }
}

bool is_of_entries(Term x) {
  return x.is(Op::total) ? is_of_entries(inner_term(x)) : x.is(Op::entry);
}

// The buffers of one function, and the arrays that are in them.
class Pool {
 public:
  explicit Pool(Buffers& buffers) : lengths_(&buffers.lengths), holders_(lengths_->size(), 1) {}

  // Takes the free buffer that is nearest in length, if any is near.
  int take(int length) {
    int best = count_of(holders_);
    double least = 4;
    for (int i = 0; i < count_of(holders_); ++i) {
      const auto [shorter, longer] = std::minmax(length, item(*lengths_, i));
      const double ratio = static_cast<double>(longer) / shorter;
      if (item(holders_, i) == 0 && ratio < least) std::tie(best, least) = std::pair(i, ratio);
    }
    if (best == count_of(holders_)) {
      holders_.push_back(0);
      lengths_->push_back(0);
    }
    item(*lengths_, best) = std::max(item(*lengths_, best), length);
    return hold(best);
  }

  int hold(int buffer) {
    ++item(holders_, buffer);
    return buffer;
  }

  void release(int buffer) { --item(holders_, buffer); }

  int buffer_of(Term array) const { return array.is_constant() ? Move::zeros : homes.at(array); }

  TermMap<int> homes;

 private:
  std::vector<int>* lengths_;
  std::vector<int> holders_;
};

// For each term of a sum, the sums that have buffers and that it is added into.
using Destinations = TermMap<Terms>;

// Rewrites one block.
class Planner {
 public:
  // After the block, `kept` are read, and the keys of `added` are added into their destinations.
  Planner(Pool& pool, Block block, const Terms& kept, Destinations added)
      : pool_(pool), steps_(std::move(block)), added_(std::move(added)) {
    put_reads_before_writes(steps_);
    for (int i = 0; i < count_of(steps_); ++i) {
      for (const Term x : arrays_among(reads_of(item(steps_, i)))) readers_[x].push_back(i);
    }
    for (const Term x : kept) readers_[x].push_back(count_of(steps_));
    find_destinations();
  }

  // The block may overwrite this array, which it holds until it has finished with it.
  void own(Term array, int buffer) {
    pool_.homes[array] = buffer;
    owned_.insert(array);
  }

  void run() {
    for (; now_ < count_of(steps_); ++now_) {
      const Terms reads = arrays_among(reads_of(item(steps_, now_)));
      plan(std::move(item(steps_, now_)));
      for (const Term x : reads) {
        if (is_finished_with(x)) pool_.release(disown(x));
      }
    }
  }

  void copy(int to, int from, int length, Term mask = {}) {
    if (to != from) add_move({Move::Kind::copy, to, from, length, mask});
  }

  Block finish() {
    for (const Term x : Terms(owned_.begin(), owned_.end())) pool_.release(disown(x));
    return std::move(planned_);
  }

 private:
  // A sum needs no buffer if it is only ever a term of a few other sums.
  void find_destinations() {
    constexpr int few = 4;
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
      for (const Term x : step->results) {
        if (!is_sum_of_arrays(x)) continue;
        Terms sums = added_.count(x) > 0 ? added_[x] : Terms();
        bool is_read = false;
        for (const int i : readers_[x]) {
          is_read = is_read || i == count_of(steps_) || !is_term(item(steps_, i), Op::add);
          if (!is_read) append(sums, destinations_[item(steps_, i).results[0]]);
        }
        destinations_[x] = is_read || count_of(sums) > few ? Terms{x} : sums;
      }
    }
  }

  bool has_buffer(Term x) { return destinations_.count(x) == 0 || destinations_[x] == Terms{x}; }

  bool is_finished_with(Term x) {
    return owned_.count(x) > 0 && readers_[x].back() == now_ && added_.count(x) == 0;
  }

  int disown(Term x) {
    owned_.erase(x);
    return pool_.homes.extract(x).mapped();
  }

  // A buffer that holds the array, and may be overwritten.
  int writable(Term x) {
    if (is_finished_with(x) && std::count(readers_[x].begin(), readers_[x].end(), now_) == 1)
      return disown(x);
    const int buffer = pool_.take(x->length);
    copy(buffer, pool_.buffer_of(x), x->length);
    return buffer;
  }

  // The buffer of a sum, which is started by the first of its terms.
  int open(Term sum) {
    if (pool_.homes.count(sum) == 0) {
      own(sum, pool_.take(sum->length));
      if (!is_of_entries(sum)) copy(pool_.homes[sum], Move::zeros, sum->length);
    }
    return pool_.homes[sum];
  }

  void add_move(const Move& move) { planned_.emplace_back(Step{Step::Kind::move}).move = move; }

  void add_whole(Term x, const Terms& sums) {
    if (!has_buffer(x) || x.is_constant()) return;
    for (const Term sum : sums) add_move({Move::Kind::add, open(sum), pool_.homes[x], x->length});
  }

  void plan(Step step) {
    if (step.kind == Step::Kind::term && is_array(step.results[0]))
      return plan_operation(step.results[0]);
    if (is_term(step, Op::element)) step.buffers = {pool_.buffer_of(step.results[0].arg(0))};
    if (step.kind == Step::Kind::call) plan_call(step);
    if (step.kind == Step::Kind::loop) plan_loop(step);
    if (step.kind == Step::Kind::branch) {
      Planner body(pool_, std::move(step.body), {}, {});
      body.run();
      step.body = body.finish();
    }
    planned_.push_back(std::move(step));
  }

  void plan_operation(Term x) {
    if (x.is(Op::replace)) {
      own(x, writable(x.arg(0)));
      add_move({Move::Kind::store, pool_.homes[x], 0, 0, {}, x.arg(1), x.arg(2)});
    } else if (x.is(Op::select)) {
      own(x, writable(x.arg(2)));
      copy(pool_.homes[x], pool_.buffer_of(x.arg(1)), x->length, x.arg(0));
    } else if (x.is(Op::add)) {
      for (const Term term : x->args) add_whole(term, destinations_[x]);
    } else {
      for (const Term sum : destinations_[x]) {
        const auto kind = is_of_entries(sum) ? Move::Kind::store : Move::Kind::accumulate;
        add_move({kind, open(sum), 0, 0, {}, x.arg(0), x.arg(1)});
      }
    }
  }

  void plan_call(Step& step) {
    std::vector<int> zeros;
    for (const Term x : arrays_among(step.arguments))
      step.buffers.push_back(x.is_constant() ? zeros.emplace_back(writable(x)) : pool_.homes[x]);
    for (const Term x : arrays_among(step.results))
      own(x, step.buffers.emplace_back(pool_.take(x->length)));
    for (const int buffer : zeros) pool_.release(buffer);
  }

  // A variable keeps one buffer through the loop, since lanes that have stopped keep its value.
  void plan_loop(Step& step) {
    const Terms variables = arrays_among(step.variables);
    const Terms results = arrays_among(step.results);
    const std::vector<int> buffers =
        transformed(variables, [&](Term x) { return writable(initial_of(x)); });
    Destinations added;
    Terms addends;
    for (const Term x : results) {
      if (!x.is(Op::total)) continue;
      for (const Term sum : destinations_[x]) open(sum);
      added[addends.emplace_back(inner_term(x))] = destinations_[x];
    }

    Planner body(pool_, std::move(step.body), transformed(variables, next_of), added);
    for (std::size_t i = 0; i < variables.size(); ++i)
      body.own(variables[i], pool_.hold(buffers[i]));
    body.run();
    for (const Term x : addends) body.add_whole(x, added[x]);
    body.advance(variables, buffers);
    step.body = body.finish();

    for (const Term x : results) {
      if (x.is(Op::last)) own(x, pool_.hold(item(buffers, index_of(variables, inner_term(x)))));
    }
    for (const int buffer : buffers) pool_.release(buffer);
    step.builds_arrays = !variables.empty() || !results.empty();
    remove_where(step.variables, is_array);
    remove_where(step.results, is_array);
  }

  // Gives the variables their next values. One that is in another's buffer is moved aside first.
  void advance(const Terms& variables, const std::vector<int>& buffers) {
    std::vector<int> sources;
    std::vector<int> spares;
    for (std::size_t i = 0; i < variables.size(); ++i) {
      const int from = sources.emplace_back(pool_.buffer_of(next_of(variables[i])));
      if (from == buffers[i] || !contains(buffers, from)) continue;
      sources[i] = spares.emplace_back(pool_.take(variables[i]->length));
      copy(sources[i], from, variables[i]->length);
    }
    for (std::size_t i = 0; i < variables.size(); ++i)
      copy(buffers[i], sources[i], variables[i]->length);
    for (const int buffer : spares) pool_.release(buffer);
  }

  Pool& pool_;
  Block steps_;
  Destinations added_;
  Destinations destinations_;
  TermMap<std::vector<int>> readers_;
  std::set<Term> owned_;
  int now_ = 0;
  Block planned_;
};

void assign_in(Block& block, Buffers& buffers, const Terms& arguments, const Terms& results) {
  if (arguments.empty() && results.empty() && !any_of(block, has_arrays)) return;
  for (const Terms* arrays : {&arguments, &results}) {
    for (const Term x : *arrays) buffers.lengths.push_back(x->length);
  }
  buffers.borrowed = count_of(buffers.lengths);
  Pool pool(buffers);
  int borrowed = 0;
  for (const Term x : arguments) pool.homes[x] = borrowed++;
  Planner planner(pool, std::move(block), results, {});
  planner.run();
  for (const Term x : results) planner.copy(borrowed++, pool.buffer_of(x), x->length);
  block = planner.finish();
}

}  // namespace

void assign_buffers(Schedule& schedule) {
  assign_in(schedule.main, schedule.buffers, {}, {});
  for (auto& [id, function] : schedule.functions) {
    if (function.results[0].is(Op::routine)) continue;  // It works in its caller's buffers.
    assign_in(function.body, function.buffers, arrays_among(function.arguments),
              arrays_among(function.results));
  }
}

}  // namespace rcudaenv::compiler
