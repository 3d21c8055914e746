// One pass over a column of labels, where R would make five.
#include <algorithm>
#include <vector>

#include "bindings/bindings.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;

// The `sizes` that tabulate() gives, and whether the codes are `sorted`. NULL unless each is from 1
// to their number.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_count_codes(const Rcpp::IntegerVector& codes) {
  return guarded([&]() -> Rcpp::RObject {
    const int* const end = codes.end();
    std::vector<int> sizes;
    bool is_sorted = true;
    for (const int* run = codes.begin(); run != end;) {
      const int code = *run;
      if (code < 1 || code > codes.size()) return R_NilValue;
      const int* next = std::find_if(run, end, [=](int other) { return other != code; });
      const auto count = static_cast<std::size_t>(code);
      is_sorted = is_sorted && count > sizes.size();
      if (count > sizes.size()) sizes.resize(count);
      sizes[count - 1] += static_cast<int>(next - run);
      run = next;
    }
    return Rcpp::List::create(Rcpp::Named("sizes") = sizes, Rcpp::Named("sorted") = is_sorted);
  });
}
