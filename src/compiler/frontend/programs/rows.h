// What likelihoods and maps share. Their function is pure, and is called for one row of the data.
#pragma once

#include "compiler/frontend/core/lowering.h"
#include "compiler/frontend/lower.h"

namespace rcudaenv::compiler {

class RowDialect : public Dialect {
 public:
  explicit RowDialect(Precision precision, Ties* ties = nullptr);

  // Sets what the unit reads, and returns what the function computes.
  Lowered lower(Unit& unit, const Signature& signature);

  Value cumulate(Lowering& lowering, const Value& x, Term neutral, const Combine& combine) override;

  // These look for signs that the function was written for the whole sample (whole_sample.h).
  Value watch_call(const std::string& name, const Arguments& arguments, const void* origin,
                   const std::function<Value()>& call) override;
  void watch_result(const Value& result) override;
  void watch_sequence(const Value& sequence, const void* origin) override;

 protected:
  // The program's results, from the function's value. By default that must be one number.
  virtual std::vector<Result> results_of(Lowering& lowering, const Value& value);

  // Refuses `value` unless it is one number. `what` names it for the error.
  static Term number_from(Lowering& lowering, const Value& value, const std::string& what);

 private:
  SampleSigns signs_;
  SampleShape returned_;  // by the user's functions, within the call of R's that runs them
};

}  // namespace rcudaenv::compiler
