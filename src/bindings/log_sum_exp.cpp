// cudaLog(): checks its lists and matrices, and reads them in place as parameter sets.
#include "likelihood/log_sum_exp.h"

#include <algorithm>
#include <cmath>

#include "bindings/bindings.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;

namespace {

bool is_bare_numbers(SEXP x) {
  return (TYPEOF(x) == REALSXP || TYPEOF(x) == INTSXP || TYPEOF(x) == LGLSXP) && !Rf_isObject(x);
}

// `a` or `b`: a list of vectors, a matrix with a row for each set, or a vector for one set.
class Sets {
 public:
  explicit Sets(SEXP x)
      : x_(x),
        is_list_(TYPEOF(x) == VECSXP),
        count_(is_list_ ? Rf_xlength(x) : (Rf_isMatrix(x) ? Rf_nrows(x) : 1)) {}

  R_xlen_t count() const { return count_; }
  bool is_list() const { return is_list_; }

  bool is_bare() const {
    return is_list_ ? !Rf_isObject(x_)
                    : is_bare_numbers(x_) && Rf_length(Rf_getAttrib(x_, R_DimSymbol)) <= 2;
  }

  bool is_bare(R_xlen_t set) const { return !is_list_ || is_bare_numbers(holder(set)); }

  R_xlen_t terms(R_xlen_t set) const { return Rf_xlength(holder(set)) / stride(); }

  Coefficients coefficients(R_xlen_t set) const {
    const ElementType type = element_type(holder(set));
    const auto* data = static_cast<const std::byte*>(DATAPTR_RO(holder(set)));
    return {{data + bytes_of(type, is_list_ ? 0 : set), type}, stride()};
  }

 private:
  SEXP holder(R_xlen_t set) const { return is_list_ ? VECTOR_ELT(x_, set) : x_; }
  int stride() const { return is_list_ ? 1 : static_cast<int>(count_); }

  SEXP x_;
  bool is_list_;
  R_xlen_t count_;
};

double sets_wanted(const Sets& sets, SEXP iterations) {
  return iterations == R_NilValue ? static_cast<double>(sets.count()) : Rf_asReal(iterations);
}

// How many of `n` sets have to be looked at. The first row of a matrix stands for all.
R_xlen_t distinct(const Sets& as, const Sets& bs, R_xlen_t n) {
  return as.is_list() || bs.is_list() ? n : std::min<R_xlen_t>(n, 1);
}

ParameterSets read_sets(const Sets& as, const Sets& bs, SEXP iterations) {
  const auto n = static_cast<R_xlen_t>(sets_wanted(as, iterations));
  std::vector<ParameterSet> sets(static_cast<std::size_t>(distinct(as, bs, n)));
  unwinding([&] {
    R_xlen_t i = 0;
    for (ParameterSet& set : sets) {
      set = {as.coefficients(i), bs.coefficients(i), static_cast<int>(as.terms(i))};
      if (++i % 256 == 0) R_CheckUserInterrupt();  // expanding sets such as `1:1e5` takes time
    }
  });
  return {std::move(sets), n};
}

}  // namespace

// Whether the sets are valid and have no classes. check_sets() in R takes longer than a small
// kernel, so it runs only if this fails.
// [[Rcpp::export(rng = false)]]
bool cpp_are_plain_sets(SEXP a, SEXP b, SEXP iterations) {
  const Sets as(a);
  const Sets bs(b);
  if (!as.is_bare() || !bs.is_bare() || as.count() != bs.count()) return false;
  if (iterations != R_NilValue &&
      (!is_bare_numbers(iterations) || Rf_isLogical(iterations) || Rf_xlength(iterations) != 1)) {
    return false;
  }
  const double n = sets_wanted(as, iterations);
  if (n != std::floor(n) || n < 0 || n > static_cast<double>(as.count())) return false;

  for (R_xlen_t set = 0; set < distinct(as, bs, static_cast<R_xlen_t>(n)); ++set) {
    if (!as.is_bare(set) || !bs.is_bare(set)) return false;
    const R_xlen_t terms = as.terms(set);
    if (terms != bs.terms(set) || terms < 1 || terms > ParameterSet::max_terms) return false;
  }
  return true;
}

// The sets have been checked. `t` is a cuda_array, or a vector that streams through `device`.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_log_sum_exp(SEXP a, SEXP b, SEXP iterations, SEXP t, const std::string& device) {
  return guarded([&] {
    const ParameterSets sets = read_sets(Sets(a), Sets(b), iterations);
    const DataColumn column = TYPEOF(t) == S4SXP ? DataColumn(&array_at(t)) : host_vector(t);
    Device& chosen = column.array != nullptr ? column.array->device() : device_named(device);
    const std::vector<Sum> totals = log_sum_exp(one_column(chosen, column), sets);
    Rcpp::RObject out = allocate_vector(REALSXP, static_cast<i64>(totals.size()));
    std::transform(totals.begin(), totals.end(), REAL(out), [](Sum x) { return x.value(); });
    return out;
  });
}
