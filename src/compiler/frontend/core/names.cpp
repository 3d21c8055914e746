#include "compiler/frontend/core/names.h"

#include <set>

namespace rcudaenv::compiler {
namespace {

using Functions = std::set<std::string>;

const Functions readers = {"names", "rownames", "colnames", "dimnames"};

// In R, the names of these functions' results never come from their first argument's.
const Functions renamers = {
    "unname",    "names<-",   "setNames",   "dimnames<-", "rownames<-", "colnames<-", "as.numeric",
    "as.double", "as.vector", "as.integer", "as.logical", "matrix",     "array",      "numeric",
    "seq_along", "length",    "sum",        "prod",       "mean",       "min",        "max",
    "order",     "[[",        "names",      "rownames",   "colnames",   "dimnames",   "list"};

// R names a column after the variable that gave it.
const Functions binders = {"cbind", "rbind"};

bool are_equal(const SharedStrings& x, const SharedStrings& y) {
  return x == y || (x && y && *x == *y);
}

}  // namespace

bool have_same_names(const Value& x, const Value& y) {
  return are_equal(x->names, y->names) && are_equal(x->row_names, y->row_names) &&
         are_equal(x->column_names, y->column_names);
}

bool has_any_names(const Value& x) { return x->names || x->row_names || x->column_names; }

Value with_names_lost(const Value& x) {
  return with(x, [](ValueData& y) {
    y.names = y.row_names = y.column_names = nullptr;
    y.has_lost_names = true;
  });
}

Value following_names(const Lowering& lowering, const std::string& name, const Arguments& arguments,
                      const Value& result) {
  const auto any_given = [&](const auto& holds) {
    return any_of(arguments, [&](const Argument& x) { return x.value && holds(x); });
  };
  const bool is_given_lost = any_given([](const Argument& x) { return x.value->has_lost_names; });
  if (is_given_lost && readers.count(name) > 0) {
    lowering.refuse(
        "R would give this value names that a kernel doesn't keep. Take the names from the vector "
        "or matrix that it was made from, or set them with `setNames()`.");
  }
  const auto passes_names = [&](const Argument& x) {
    if (!x.value->is_vector()) return false;
    if (binders.count(name) > 0 && x.name.empty() && x.value->kind != Kind::null &&
        extents_of(x.value).empty())
      return true;
    return has_any_names(x.value) && !has_any_names(result) &&
           (!x.value->is_scalar() || result->is_scalar());
  };
  if (name == "[[" && arguments[0].value->kind == Kind::list) return result;
  const bool is_lost = renamers.count(name) == 0 &&
                       (result->has_lost_names || is_given_lost || any_given(passes_names));
  if (is_lost == result->has_lost_names) return result;
  return with(result, [&](ValueData& x) { x.has_lost_names = is_lost; });
}

}  // namespace rcudaenv::compiler
