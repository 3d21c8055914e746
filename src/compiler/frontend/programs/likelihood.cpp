// The front end for a likelihood, whose function gives one number that may be differentiated.
#include "compiler/frontend/programs/rows.h"

namespace rcudaenv::compiler {
namespace {

class LikelihoodDialect final : public RowDialect {
 public:
  LikelihoodDialect(const LikelihoodOptions& options, Ties& ties)
      : RowDialect(options.precision, options.short_vector,
                   options.has_derivatives ? &ties : nullptr) {}

 private:
  std::vector<Result> results_of(Lowering& lowering, const Value& value) override {
    return {number_from(lowering, value)};
  }
};

}  // namespace

Lowered lower_likelihood(Ir& ir, const Closure& function, const std::vector<RowArgument>& arguments,
                         LikelihoodOptions options) {
  Ties as_written(false);
  Lowered lowered = LikelihoodDialect(options, as_written).lower(ir, function, arguments);
  if (!as_written.has_turnable_comparisons() || options.precision == Precision::quick)
    return lowered;

  // With its comparisons turned, the function takes all its derivatives from one side of a tie.
  // That is right only if the function doesn't jump there, so it is used where both forms agree.
  Ties one_sided(true);
  const Lowered turned = LikelihoodDialect(options, one_sided).lower(ir, function, arguments);
  const Term rounding = (apply(Op::magnitude, lowered.value()) + 1) * 1e-13;
  const Term is_same = less(apply(Op::magnitude, turned.value() - lowered.value()), rounding);
  lowered.results[0].value =
      select(is_same & ~turned.failure.failed, turned.value(), lowered.value());
  return lowered;
}

}  // namespace rcudaenv::compiler
