// Refuses code while compiling, records the failures of run time, and checks what values are.
#include <cmath>

#include "compiler/frontend/core/lowering.h"
#include "compiler/interpret/interpret.h"
#include "compiler/ir/scopes.h"
#include "compiler/ir/sizes.h"

namespace rcudaenv::compiler {

void Lowering::refuse(const std::string& problem) const {
  const bool is_foreign = !is_in_library() && !is_in_users_code();
  throw CompileError(
      problem + (is_foreign ? " That is in the code of " + frame().closure->package + "." : ""),
      state_.at.origin);
}

void Lowering::refuse_size(const std::string& problem) const {
  throw TooLarge(problem, at().origin, ir.longest_unrolled);
}

Failure Lowering::no_failure(Ir& target) {
  return {target.mask(false), target.number(0), target.number(0)};
}

void Lowering::add_failure(const Failure& later) {
  const Term is_first = later.failed & ~state_.failure.failed;
  state_.failure = {state_.failure.failed | later.failed,
                    select(is_first, later.site, state_.failure.site),
                    select(is_first, later.detail, state_.failure.detail)};
}

int Lowering::site_for(const std::string& message, bool is_from_missing) {
  std::vector<FailureSite>& sites = diagnostics.sites;
  for (int i = 0; i < count_of(sites); ++i) {
    if (item(sites, i).origin == at().origin && item(sites, i).message == message) return i;
  }
  sites.push_back({at().origin, message, is_from_missing});
  return count_of(sites) - 1;
}

void Lowering::fail(Term condition, const std::string& message, Term detail, bool is_from_missing) {
  const Term fails = mask() & condition;
  if (fails.equals(0)) return;
  if (!detail.exists()) detail = ir.number(0);
  if (policy.has_effects && !is_outlined())
    return add_check(condition, message, detail, ir.number(0));
  add_failure(
      {fails, ir.number(site_for(message, is_from_missing) + 1), apply(Op::stop_gradient, detail)});
}

void Lowering::raise(Term condition, const std::string& message) {
  if ((mask() & condition).equals(0)) return;
  fail(condition, message);
  // The library stops whatever the values are only if it is given the wrong shapes.
  const bool is_misuse = is_in_library() && (at().path & condition).equals(1);
  item(diagnostics.sites, site_for(message)).is_raised = !is_misuse;
}

// Only for a program with effects. It stops at a failed check, so later code needn't know of it.
void Lowering::add_check(Term condition, const std::string& message, Term detail,
                         Term second_detail) {
  const Term fails = mask() & condition;
  if (!fails.equals(0))
    effects.add(Op::check, Type::mask, {fails, detail, second_detail}, site_for(message));
}

Lowering::LoopEffects::LoopEffects(Lowering& owner, Scope& loop)
    : owner_(owner),
      loop_(loop),
      before_(std::exchange(owner.state_.failure, no_failure(owner.ir))) {
  if (owner.policy.has_effects) owner.effects.open_loop(loop, owner.mask());
}

// If a step can fail, the loop carries its first failure.
void Lowering::LoopEffects::finish() {
  Failure& failure = owner_.state_.failure;
  const Failure step = std::exchange(failure, before_);
  const int floor = std::max(owner_.at().function_scope,
                             owner_.policy.has_effects ? owner_.effects.close_loop() : 0);
  if (step.failed.equals(0)) return close_loop(loop_, floor);

  const Failure none = no_failure(owner_.ir);
  const Failure carried{add_variable(loop_, none.failed), add_variable(loop_, none.site),
                        add_variable(loop_, none.detail)};
  failure = carried;
  owner_.add_failure(step);
  next_of(carried.failed) = failure.failed;
  next_of(carried.site) = failure.site;
  next_of(carried.detail) = failure.detail;
  close_loop(loop_, floor);

  // Whether any step failed is found by counting them. That leaves the steps independent in a
  // kernel that doesn't ask which failure came first.
  failure = before_;
  owner_.add_failure({less(owner_.ir.number(0), total(loop_, logical(step.failed))),
                      last_value(loop_, carried.site), last_value(loop_, carried.detail)});
}

Value Lowering::numeric(const Value& x) const {
  if (x->is_numeric()) return x;
  if (x->kind == Kind::unusable) refuse(x->problem);
  const bool is_factor = x->has_labels() && x->kind != Kind::text;
  refuse("It needs numbers, and was given " + describe(x) +
         (x->column.empty() ? "." : ": the column `" + x->column + "`.") +
         (is_factor ? " `as.integer()` gives a factor's codes." : ""));
}

Term Lowering::scalar(const Value& x, const std::string& what) {
  if (x->kind == Kind::unusable) refuse(x->problem);
  if (!x->is_vector() || (x->has_fixed_length() && !x->is_scalar())) {
    const bool is_empty = x->is_vector() && x->size() == 0;
    refuse(what + " must be one number, not " + describe(x) + "." + (is_empty ? empty_hint : ""));
  }
  fail(~equal(x->length, 1), what + " must be one number, not {}.", x->length);
  return x->at(0);
}

// The library tests for NaN where it matters, so there a NaN is just false.
Term Lowering::condition(const Value& x) {
  const Term test = scalar(numeric(x), "A condition");
  if (!is_in_library()) fail(is_missing(test), "The condition is NA.", {}, true);
  return is_true(test);
}

// `x` as a length: rounded down, and 0 in the rows where it is invalid, which fail.
Term Lowering::count(Term x) {
  x = apply(Op::floor, fold_fully(x));
  if (const auto known = as_of_size(x); known && known->times > 0 && known->least() >= 0) return x;
  const Term is_valid = at_most(0, x) & less(x, max_steps);
  if (is_valid.equals(0) && mask().equals(1)) refuse("A length must be from 0 to under 1e9.");
  fail(is_missing(x), "A length or the end of a range is NA.", {}, true);
  fail(~is_valid, "A length must be from 0 to under 1e9, not {}.", x);
  return select(is_valid, apply(Op::stop_gradient, x), 0);
}

double Lowering::constant(const Value& x, const std::string& what) {
  const Term number = fold_fully(scalar(numeric(x), what));
  if (!number.is_constant())
    refuse(what + " can't depend on the data, the parameters or a long loop.");
  if (std::isnan(number->number)) refuse(what + " can't be NA.");
  return number->number;
}

bool Lowering::flag(const Value& x, const std::string& what, bool otherwise) {
  return x ? constant(x, what) != 0 : otherwise;
}

}  // namespace rcudaenv::compiler
