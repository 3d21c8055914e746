// The front end for a map, whose function gives a number or a list of them, perhaps in float32.

#include "compiler/frontend/programs/rows.h"
#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {
namespace {

class MapDialect final : public RowDialect {
 public:
  MapDialect(Precision precision, bool is_float32)
      : RowDialect(precision), is_float32_(is_float32) {}

  // What is computed once for all rows isn't rounded, just as a literal isn't.
  Formula in_precision(const Formula& operation) const override {
    if (!is_float32_) return operation;
    return [operation](Terms x) {
      if (all_of(x, is_invariant)) return operation(x);
      std::transform(x.begin(), x.end(), x.begin(), rounded_to_float);
      return rounded_to_float(operation(x));
    };
  }

 protected:
  std::vector<Result> results_of(Lowering& lowering, const Value& value) override {
    const bool is_list = value->kind == Kind::list;
    std::vector<Result> results;
    for (const Argument& part : parts_of(value)) {
      Term x = number_from(lowering, part.value,
                           is_list ? "Each element of the result" : "The result of `fn`");
      if (is_float32_ && part.value->kind == Kind::real) x = rounded_to_float(x);
      results.push_back({part.name, part.value->kind, x});
    }
    return results;
  }

 private:
  bool is_float32_;
};

}  // namespace

Lowered lower_map(Unit& unit, const Signature& signature, Precision precision, bool is_float32) {
  Lowered lowered = MapDialect(precision, is_float32).lower(unit, signature);
  unit.kind = Unit::Kind::map;
  for (const Result& result : lowered.results) unit.results.push_back(result.value);
  unit.failure = lowered.failure;
  return lowered;
}

}  // namespace rcudaenv::compiler
