// R's loops. A short one is unrolled, and any other becomes a loop of the IR. Where that can't be
// done, because early steps change the shapes of variables, those steps are unrolled first.
#include <algorithm>
#include <tuple>
#include <utility>

#include "compiler/frontend/arrays.h"
#include "compiler/frontend/filling.h"
#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

constexpr std::size_t unrolled_budget = 2000;  // nodes, where rolling is possible too
constexpr int max_unrolled_while_steps = 1024;

struct OverBudget {};

}  // namespace

// False, and as if it had never run, if `code` is refused or over budget.
bool Lowering::succeeds(const std::function<void()>& code) {
  const auto before = std::tuple(frame().variables, state_.path, failure_, jumps_, paths_ended_);
  std::optional<Effects::Checkpoint> statements;
  if (effects != nullptr) statements = effects->checkpoint();
  try {
    code();
    return true;
  } catch (const TooLarge&) {
    throw;
  } catch (const CompileError&) {
  } catch (const OverBudget&) {
  }
  std::tie(frame().variables, state_.path, failure_, jumps_, paths_ended_) = before;
  if (statements) effects->roll_back(*statements);
  ++ir.revision;
  return false;
}

void Lowering::unroll(const std::function<bool(int)>& has_step,
                      const std::function<void(int)>& step) {
  const Term path = state_.path;
  const int ended = paths_ended_;
  const std::size_t returns = jumps_.returns.size();
  const Term failed = failure_.failed;
  const Restore breaks(jumps_.breaks, {});
  const Restore nexts(jumps_.nexts, {});
  const Restore in_loop(jumps_.is_in_loop, true);

  std::optional<Exit> end = attempt([&] {
    for (int i = 0; has_step(i); ++i) {
      std::optional<Exit> step_end = attempt([&] {
        step(i);
        return null_;
      });
      if (step_end) jumps_.nexts.push_back(std::move(*step_end));
      resume(std::exchange(jumps_.nexts, {}), state_.path, -1);
    }
    return null_;
  });
  if (end) jumps_.breaks.push_back(std::move(*end));
  if (jumps_.returns.size() == returns && failure_.failed == failed) paths_ended_ = ended;
  resume(std::move(jumps_.breaks), path, ended);
}

void Lowering::break_unless(Term condition) {
  branch(
      condition, [&] { return null_; }, [&]() -> Value { jump(Jump::break_loop); });
}

// In registers, assigning at a computed index touches every element. So a kernel's long vectors go
// to the thread's memory for the loop, if that gives R's answer, and are values again afterwards.
void Lowering::with_vectors_in_memory(const Footprint& footprint,
                                      const std::function<void()>& loop) {
  Variables vectors;
  for (const auto& [name, symbols] : footprint.subscripts) {
    const bool has_memory = effects != nullptr && (is_phase() || !is_in_library());
    const Value x = has_memory ? find(name, false, &frame()) : nullptr;
    if (x && suits_memory(x)) vectors[name] = x;
  }
  const auto run_as = [&](Kind least) {
    for (const auto& [name, x] : vectors)
      frame().variables[name] = copy_to_memory(*this, name, x, std::max(x->kind, least));
    loop();
    for (const auto& [name, x] : vectors)
      frame().variables[name] = snapshot(frame().variables[name]);
  };
  const auto is_real = [](const auto& entry) { return entry.second->kind == Kind::real; };
  if (!vectors.empty() && succeeds([&] { run_as(Kind::logical); })) return;
  if (!std::all_of(vectors.begin(), vectors.end(), is_real) &&
      succeeds([&] { run_as(Kind::real); }))
    return;
  loop();
}

void Lowering::for_loop(const std::string& variable, const Value& sequence, const Expr& body) {
  if (!sequence->is_vector() && sequence->kind != Kind::list) numeric(sequence);
  Footprint footprint = footprint_of(body);
  force_promises(footprint.assigned);
  footprint.assigned.insert(variable);
  with_vectors_in_memory(footprint, [&] { lower_for(variable, sequence, body, footprint); });
}

void Lowering::lower_for(const std::string& variable, const Value& sequence, const Expr& body,
                         const Footprint& footprint) {
  const bool fills_varying = std::any_of(
      footprint.subscripts.begin(), footprint.subscripts.end(), [&](const auto& target) {
        const Value x = effects == nullptr ? find(target.first, false, &frame()) : nullptr;
        return x && x->is_vector() && !x->has_fixed_length();
      });
  const auto element = [&](Term i) {
    return fills_varying ? rising(*this, sequence->at(i)) : sequence->at(i);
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
  const bool fills_elements = std::any_of(
      footprint.subscripts.begin(), footprint.subscripts.end(), [&](const auto& target) {
        if (target.second.count(variable) == 0) return false;
        const Value vector = effects != nullptr ? find(target.first, false, &frame()) : nullptr;
        return !vector || !vector->is_in_memory();
      });
  if (sequence->kind != Kind::list && size > 1 && !fills_elements) {
    const bool may_unroll = is_short(sequence->length) || is_in_library();
    if ((may_unroll && succeeds([&] { unroll_all(true); })) || succeeds(roll_all)) return;
  }
  unroll_all(false);
}

void Lowering::while_loop(const Expr* test, const Expr& body) {
  Footprint footprint = footprint_of(body);
  if (test != nullptr) footprint.assigned.merge(footprint_of(*test).assigned);
  force_promises(footprint.assigned);
  with_vectors_in_memory(footprint, [&] { lower_while(test, body, footprint); });
}

void Lowering::lower_while(const Expr* test, const Expr& body, const Footprint& footprint) {
  const Step step = [&](Term /*counter*/) {
    if (test != nullptr) break_unless(condition(evaluate(*test)));
    evaluate(body);
  };
  if (succeeds([&] { roll({}, footprint, step); })) return;

  // Steps are unrolled for as long as every row is known to take them.
  const Term path = state_.path;
  bool is_rolled = false;
  unroll([&](int) { return !is_rolled; },
         [&](int i) {
           is_rolled = state_.path != path || i == max_unrolled_while_steps;
           return is_rolled ? roll({}, footprint, step) : step({});
         });
}

}  // namespace rcudaenv::compiler
