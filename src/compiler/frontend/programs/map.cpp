// The front end for a map, whose function gives a number or a list of them, perhaps in float32.
#include <algorithm>

#include "compiler/frontend/programs/rows.h"
#include "compiler/ir/scopes.h"

namespace rcudaenv::compiler {
namespace {

class MapDialect final : public RowDialect {
 public:
  explicit MapDialect(const MapOptions& options)
      : RowDialect(options.precision, options.short_vector), is_float32_(options.is_float32) {}

 private:
  // What is computed once for all rows isn't rounded, just as a literal isn't.
  Formula in_precision(const Formula& operation) const override {
    if (!is_float32_) return operation;
    return [operation](Terms x) {
      if (std::all_of(x.begin(), x.end(), is_invariant)) return operation(x);
      std::transform(x.begin(), x.end(), x.begin(), rounded_to_float);
      return rounded_to_float(operation(x));
    };
  }

  Result rounded(Result result) const {
    if (is_float32_ && result.kind == Kind::real) result.value = rounded_to_float(result.value);
    return result;
  }

  std::vector<Result> results_of(Lowering& lowering, const Value& value) override {
    if (value->kind != Kind::list) return {rounded(number_from(lowering, value))};
    std::vector<Result> results;
    for (const Value& field : value->fields) {
      results.push_back(rounded(number_from(lowering, field, "Each element of the result")));
      if (value->names) results.back().name = (*value->names)[results.size() - 1];
    }
    return results;
  }

  bool is_float32_;
};

}  // namespace

Lowered lower_map(Ir& ir, const Closure& function, const std::vector<RowArgument>& arguments,
                  MapOptions options) {
  return MapDialect(options).lower(ir, function, arguments);
}

}  // namespace rcudaenv::compiler
