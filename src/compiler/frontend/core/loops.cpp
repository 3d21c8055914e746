// Lowers R's loops. A short one is unrolled, and any other is *rolled* into a loop of the IR
// (rolled_loop.cpp). If early steps change the shapes of variables, those steps are unrolled first.

#include "compiler/frontend/core/loop_vector.h"

namespace rcudaenv::compiler {
namespace {

constexpr std::size_t unrolled_budget = 2000;  // nodes, for a loop that could be rolled instead
constexpr int max_unrolled_while_steps = 1024;

}  // namespace

void Lowering::unroll(const std::function<bool(int)>& has_step,
                      const std::function<void(int)>& step) {
  const Term path = state_.at.path;
  const int ended = state_.jumps.paths_ended;
  const std::size_t returns = state_.jumps.returns.size();
  const Term failed = state_.failure.failed;
  const Restore breaks(state_.jumps.breaks, {});
  const Restore nexts(state_.jumps.nexts, {});
  const Restore in_loop(state_.jumps.is_in_loop, true);

  std::optional<Exit> end = follow([&] {
    for (int i = 0; has_step(i); ++i) {
      std::optional<Exit> step_end = follow([&] {
        step(i);
        return null_;
      });
      if (step_end) state_.jumps.nexts.push_back(std::move(*step_end));
      resume(std::exchange(state_.jumps.nexts, {}), state_.at.path, -1);
    }
    return null_;
  });
  if (end) state_.jumps.breaks.push_back(std::move(*end));
  if (state_.jumps.returns.size() == returns && state_.failure.failed == failed)
    state_.jumps.paths_ended = ended;
  resume(std::move(state_.jumps.breaks), path, ended);
}

void Lowering::break_unless(Term condition) {
  unless(condition, [&] { jump(Jump::break_loop); });
}

void Lowering::for_loop(const std::string& variable, const Value& sequence, const Expr& body) {
  if (!sequence->is_vector() && sequence->kind != Kind::list) numeric(sequence);
  Footprint footprint = footprint_of(body);
  force_promises(footprint.assigned);
  footprint.assigned.insert(variable);
  dialect.around_loop(*this, footprint, [&] { lower_for(variable, sequence, body, footprint); });
}

void Lowering::lower_for(const std::string& variable, const Value& sequence, const Expr& body,
                         const Footprint& footprint) {
  const bool builds_loop_vector = any_of(footprint.subscripts, [&](const auto& target) {
    const Value x = policy.has_loop_vectors ? find(target.first) : nullptr;
    return x && x->is_vector() && !x->has_fixed_length();
  });
  const auto element = [&](Term i) {
    return builds_loop_vector ? rising(*this, sequence->at(i)) : sequence->at(i);
  };
  const Step step = [&](Term i) {
    frame().variables[variable] = sequence->kind == Kind::list
                                      ? item(sequence->fields, static_cast<int>(i->number))
                                      : like(make_scalar(element(i)), sequence);
    evaluate(body);
  };
  const auto roll_all = [&] {
    if (!sequence->elements || !sequence->elements->stride)
      return roll(sequence->length, footprint, step);
    const Stride& stride = *sequence->elements->stride;
    const Step strided_step = [&](Term i) {
      frame().variables[variable] = make_scalar(i + 1);
      evaluate(body);
    };
    roll(stride.end, footprint, strided_step, &stride);
  };

  if (!sequence->has_fixed_length()) {
    if (succeeds(roll_all)) return;
    // The first step is taken on its own, in case that settles the shapes.
    return unroll([](int part) { return part < 2; },
                  [&](int part) {
                    if (part == 1)
                      return roll(sequence->length - 1, footprint, [&](Term i) { step(i + 1); });
                    break_unless(less(ir.number(0), sequence->length));
                    step(ir.number(0));
                  });
  }

  // With a budget, it gives up as soon as all the steps look like exceeding it.
  const auto size = static_cast<std::size_t>(sequence->size());
  const auto unroll_all = [&](bool has_budget) {
    const auto has_step = [&, start = ir.size()](int i) {
      const auto done = static_cast<std::size_t>(i);
      if (has_budget && (ir.size() - start) * size > unrolled_budget * done) throw OverBudget();
      return done < size;
    };
    unroll(has_step, [&](int i) { step(ir.number(i)); });
  };
  // `v[i] <- x` is cheap only if `i` is a constant, or `v` is in memory or an array.
  const bool assigns_by_variable = any_of(footprint.subscripts, [&](const auto& target) {
    if (target.second.count(variable) == 0) return false;
    const Value vector = find(target.first);
    return !vector || !(vector->is_in_memory() || suits_array(vector));
  });
  const bool fills_array = any_of(footprint.subscripts, [&](const auto& target) {
    const Value vector = find(target.first);
    return vector && suits_array(vector);
  });
  if (sequence->kind != Kind::list && size > 1 && !assigns_by_variable) {
    const bool may_unroll = is_in_library() ? !fills_array : is_short(sequence->length);
    if ((may_unroll && succeeds([&] { unroll_all(true); })) || succeeds(roll_all)) return;
  }
  unroll_all(false);
}

void Lowering::while_loop(const Expr* test, const Expr& body) {
  Footprint footprint = footprint_of(body);
  if (test != nullptr) footprint.assigned.merge(footprint_of(*test).assigned);
  force_promises(footprint.assigned);
  dialect.around_loop(*this, footprint, [&] { lower_while(test, body, footprint); });
}

void Lowering::lower_while(const Expr* test, const Expr& body, const Footprint& footprint) {
  const Step step = [&](Term /*counter*/) {
    if (test != nullptr) break_unless(condition(evaluate(*test)));
    evaluate(body);
  };
  if (succeeds([&] { roll({}, footprint, step); })) return;

  // Steps are unrolled for as long as every row is known to take them.
  const Term path = state_.at.path;
  bool is_rolled = false;
  unroll([&](int) { return !is_rolled; },
         [&](int i) {
           is_rolled = state_.at.path != path || i == max_unrolled_while_steps;
           return is_rolled ? roll({}, footprint, step) : step({});
         });
}

}  // namespace rcudaenv::compiler
