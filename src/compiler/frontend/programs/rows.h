// What likelihoods and maps share. Their function is pure, and is called for one row of the data.
#pragma once

#include "compiler/frontend/core/lowering.h"
#include "compiler/frontend/lower.h"

namespace rcudaenv::compiler {

class RowDialect : public Dialect {
 public:
  RowDialect(Precision precision, int short_vector, Ties* ties = nullptr);

  Lowered lower(Ir& ir, const Closure& function, const std::vector<RowArgument>& arguments);

 protected:
  // The program's results, from the function's value.
  virtual std::vector<Result> results_of(Lowering& lowering, const Value& value) = 0;

  // Refuses `value` unless it is one number. `what` names it for the error.
  static Result number_from(Lowering& lowering, const Value& value,
                            const std::string& what = "The result of `fn`");

 private:
  Value cumulate(Lowering& lowering, const Value& x, Term neutral, const Combine& combine) override;

  // These look for signs that the function was written for the whole sample (whole_sample.h).
  Value watch_call(const std::string& name, const Arguments& arguments, const void* origin,
                   const std::function<Value()>& call) override;
  void watch_result(const Value& result) override;
  void watch_sequence(const Value& sequence, const void* origin) override;

  SampleSigns signs_;
  SampleShape returned_;  // by the user's functions, within the call of R's that runs them
};

}  // namespace rcudaenv::compiler
