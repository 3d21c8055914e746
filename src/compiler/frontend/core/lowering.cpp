#include "compiler/frontend/core/lowering.h"

#include <cstdlib>

#include "support/host.h"

namespace rcudaenv::compiler {
namespace {

constexpr std::size_t max_evaluations = 5000000;
constexpr std::intptr_t max_stack_bytes = 3 << 20;

std::intptr_t stack_position() {
  return reinterpret_cast<std::intptr_t>(__builtin_frame_address(0));
}

}  // namespace

Lowering::Lowering(Ir& target, const Closure& function, Dialect& kind)
    : state_{{target.mask(true), target.mask(true)}, no_failure(target)},
      ir(target),
      dialect(kind),
      policy(kind.policy),
      effects(target, state_.effects, policy.has_checks),
      origin_of_nodes_(target.origin, &state_.at.origin),
      null_(make_vector(target, {}, Kind::null)),
      stack_start_(stack_position()) {
  state_.at.calls.push_back(&frames_.emplace_back(Frame{nullptr, &function}));
}

Value Lowering::run(Arguments arguments) {
  const Value function = evaluate(*frame().closure->function);
  const auto end = follow([&] { return call(function, std::move(arguments)); });
  return end ? end->value : nullptr;
}

// An exception passes through with nothing undone, since Abandoned is how a path ends normally.
bool Lowering::speculate(const std::function<bool()>& code) {
  auto before = std::pair(state_, frame());
  if (code()) return true;
  // Elements that were generated meanwhile may have recorded something, which is about to go.
  if (policy.has_effects || !state_.failure.failed.equals(0)) ++ir.revision;
  state_ = std::move(before.first);
  frame() = std::move(before.second);
  return false;
}

bool Lowering::succeeds(const std::function<void()>& code) {
  return speculate([&] {
    try {
      code();
      return true;
    } catch (const TooLarge&) {
      throw;
    } catch (const CompileError&) {
    } catch (const OverBudget&) {
    }
    ++ir.revision;  // it may have left from within a loop, which hides the failures outside that
    return false;
  });
}

void Lowering::rehearse(const std::function<void()>& code) {
  speculate([&] {
    follow([&] { return code(), null_; });
    ++ir.revision;
    return false;
  });
}

void Lowering::spend(std::size_t evaluations) {
  const std::size_t before = std::exchange(evaluations_, evaluations_ + evaluations);
  if (evaluations_ > max_evaluations) ir.refuse_size("It expands to over 5,000,000 expressions.");
  if (evaluations_ / 65536 != before / 65536) host::check_interrupt();
}

void Lowering::check_stack() const {
  if (std::abs(stack_start_ - stack_position()) > max_stack_bytes)
    refuse_size("Its calls and expressions are nested too deeply.");
}

}  // namespace rcudaenv::compiler
