#include "compiler/frontend/core/labels.h"

namespace rcudaenv::compiler {

SharedStrings all_labels(const Value& x, const Value& y) {
  const std::set<std::string> known(x->labels->begin(), x->labels->end());
  Strings labels = *x->labels;
  std::copy_if(y->labels->begin(), y->labels->end(), std::back_inserter(labels),
               [&](const std::string& label) { return known.count(label) == 0; });
  return labels.size() == x->labels->size() ? x->labels : std::make_shared<Strings>(labels);
}

Value look_up_codes(Lowering& lowering, const Value& x, const Terms& table, Kind kind) {
  const Value entries = make_vector(lowering.ir, table, Kind::real);
  return lowering.map({x}, kind, [=](const Terms& code) {
    return select(is_missing(code[0]), code[0], entries->at(code[0] - 1));
  });
}

Value recode(Lowering& lowering, const Value& x, const SharedStrings& labels, double absent) {
  std::map<std::string, double> positions;
  for (int i = 0; i < count_of(*labels); ++i) positions.emplace(item(*labels, i), i + 1);
  Terms codes;
  bool is_same = true;
  for (const std::string& label : *x->labels) {
    codes.push_back(lowering.ir.number(positions.count(label) > 0 ? positions[label] : absent));
    is_same = is_same && codes.back().equals(count_of(codes));
  }
  const Value result = is_same ? x : look_up_codes(lowering, x, codes, x->kind);
  return with(result, [&](ValueData& y) { y.labels = labels; });
}

}  // namespace rcudaenv::compiler
