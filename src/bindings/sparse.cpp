// Products and factors of sparse matrices.
#include "bindings/sparse.h"

#include <climits>
#include <cmath>

#include "bindings/handles.h"
#include "inference/aliasing.h"
#include "support/containers.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;
using namespace rcudaenv::inference;
using Rcpp::Named;

namespace {

// A saved fit could have been damaged, so this checks all that the C++ code relies on.
Sparse read_sparse(SEXP x, Part part = Part::whole) {
  const Rcpp::IntegerVector starts = field(x, "p");
  const Rcpp::IntegerVector items = field(x, "i");
  const Rcpp::NumericVector values = field(x, "x");
  Sparse a{{{starts.begin(), starts.end()}, {items.begin(), items.end()}},
           static_cast<size_t>(integer_in(x, "n")),
           {values.begin(), values.end()}};
  std::atomic<bool> is_sound =
      !a.starts.empty() && a.starts[0] == 0 && std::is_sorted(a.starts.begin(), a.starts.end()) &&
      a.starts.back() == a.items.size() && a.values.size() == a.items.size() &&
      (part == Part::whole || a.size() == a.width);
  share_out(is_sound ? a.size() : 0, static_cast<double>(a.items.size()), [&](size_t row) {
    const unsigned* first = a.items.data() + a.begin(row);
    const unsigned* end = a.items.data() + a.end(row);
    const bool ends_well =
        part == Part::lower ? first < end && end[-1] == row : first == end || end[-1] < a.width;
    if (!ends_well || std::adjacent_find(first, end, std::greater_equal<>()) != end)
      is_sound = false;
  });
  if (!is_sound) throw Error(ErrorKind::argument, "A sparse matrix is malformed.");
  return a;
}

Rcpp::RObject describe(const Lists& lists, size_t width, const Vector& values) {
  if (values.size() > INT_MAX)
    throw Error(ErrorKind::memory, "A sparse matrix would have over 2^31 elements.");
  const Rcpp::RObject numbers = allocate_vector(REALSXP, static_cast<i64>(values.size()));
  std::copy(values.begin(), values.end(), REAL(numbers));
  Rcpp::List out = Rcpp::List::create(Named("p") = as_integers(lists.starts),
                                      Named("i") = as_integers(lists.items), Named("x") = numbers,
                                      Named("n") = static_cast<int>(width));
  out.attr("class") = "rcudaenv_sparse";
  return out;
}

Rcpp::RObject describe(const Sparse& a) { return describe(a, a.width, a.values); }

void check_size(size_t found, size_t wanted) {
  if (found != wanted)
    throw Error(ErrorKind::argument, "Two matrices have sizes that don't match.");
}

// A matrix of so many rows, whose columns are f(column) for those of `x`.
template <class F>
Rcpp::RObject map_columns(const Rcpp::NumericMatrix& x, size_t rows, double work, const F& f) {
  const auto length = static_cast<size_t>(x.nrow());
  Rcpp::RObject out = allocate_vector(REALSXP, static_cast<i64>(rows) * x.ncol());
  const double* from = x.begin();
  double* to = REAL(out);
  share_out(static_cast<size_t>(x.ncol()), work * x.ncol(), [&](size_t j) {
    const Vector column = f(Vector(from + j * length, from + (j + 1) * length));
    std::copy(column.begin(), column.end(), to + j * rows);
  });
  out.attr("dim") = Rcpp::IntegerVector::create(static_cast<int>(rows), x.ncol());
  return out;
}

struct FactorHandle {
  static constexpr const char* r_class = "rcudaenv_factor";

  Factorisation factor{true};
  Vector lengths;   // the roots of the matrix's diagonal
  double work = 0;  // of one solution
};

}  // namespace

namespace rcudaenv::bindings {

Symmetric SymmetricReader::read(SEXP x, size_t size) {
  if (TYPEOF(x) != VECSXP) {
    Symmetric dense{size, nullptr, Rcpp::as<Vector>(x)};
    check_size(dense.values.size(), size * size);
    return dense;
  }
  if (pattern_ && field(x, "p") == starts_ && field(x, "i") == items_) {
    const Rcpp::NumericVector values = field(x, "x");
    check_size(static_cast<size_t>(values.size()), pattern_->lower().items.size());
    return {size, pattern_, {values.begin(), values.end()}};
  }
  Symmetric matrix = Symmetric::from_lower(read_sparse(x, Part::lower));
  check_size(matrix.size, size);
  starts_ = field(x, "p");
  items_ = field(x, "i");
  pattern_ = matrix.pattern;
  return matrix;
}

Rcpp::RObject describe_symmetric(const Symmetric& x) {
  if (x.is_sparse()) return describe(x.pattern->lower(), x.size, x.values);
  const auto n = static_cast<int>(x.size);
  return Rcpp::NumericMatrix(n, n, x.values.begin());
}

}  // namespace rcudaenv::bindings

// The rows and columns of a symmetric matrix that are `kept`.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_sparse_subset(SEXP symmetric, const Rcpp::LogicalVector& kept) {
  return guarded([&] {
    Sparse a = read_sparse(symmetric, Part::lower);
    check_size(static_cast<size_t>(kept.size()), a.size());
    std::vector<unsigned> places(a.size() + 1);
    std::partial_sum(kept.begin(), kept.end(), places.begin() + 1);
    std::vector<size_t> starts{0};
    size_t count = 0;
    for (size_t i = 0; i < a.size(); ++i) {
      if (places[i + 1] == places[i]) continue;
      for (size_t e = a.begin(i), end = a.end(i); e < end; ++e) {
        const unsigned j = a.items[e];
        a.items[count] = places[j];
        a.values[count] = a.values[e];
        count += places[j + 1] - places[j];
      }
      starts.push_back(count);
    }
    a.starts = std::move(starts);
    a.items.resize(count);
    a.values.resize(count);
    a.width = a.size();
    return describe(a);
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_sparse_transposed(SEXP a) {
  return guarded([&] { return describe(transposed(read_sparse(a))); });
}

// `b` is sparse or a matrix, and so is the result.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_sparse_product(SEXP a, SEXP b) {
  return guarded([&] {
    const Sparse left = read_sparse(a);
    if (TYPEOF(b) == VECSXP) {
      const Sparse right = read_sparse(b);
      check_size(right.size(), left.width);
      return describe(product(left, right));
    }
    check_size(static_cast<size_t>(Rf_nrows(b)), left.width);
    return map_columns(b, left.size(), static_cast<double>(left.items.size()),
                       [&](const Vector& x) {
                         Vector sums(left.size());
                         for (size_t i = 0; i < sums.size(); ++i) {
                           for (size_t e = left.begin(i); e < left.end(i); ++e)
                             sums[i] += left.values[e] * x[left.items[e]];
                         }
                         return sums;
                       });
  });
}

// t(map) %*% symmetric %*% map
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_sparse_congruence(SEXP symmetric, SEXP map) {
  return guarded([&] {
    const Sparse lower = read_sparse(symmetric, Part::lower);
    const Sparse t = read_sparse(map);
    check_size(t.size(), lower.size());
    return describe(congruence(lower, t));
  });
}

// The `pointer` to a factor and its inverse, the inverse's diagonal as `variances`, and the count
// of `open` directions. If there are some, a `null` vector is a sum of them all.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_sparse_factor(SEXP symmetric, double least_pivot) {
  return guarded([&] {
    const Symmetric matrix = Symmetric::from_lower(read_sparse(symmetric, Part::lower));
    auto handle = std::make_unique<FactorHandle>();
    Factorisation& factor = handle->factor;
    factor.invert(matrix, least_pivot);
    for (size_t i = 0; i < matrix.size; ++i)
      handle->lengths.push_back(std::sqrt(std::abs(matrix.diagonal(i))));
    const Elimination& plan = matrix.pattern->elimination();
    handle->work = static_cast<double>(4 * plan.below.items.size() + plan.tail() * plan.tail());
    Vector null(matrix.size);
    for (const Vector& axis : factor.open_axes()) null = plus(std::move(null), 1, axis);
    const Rcpp::RObject pointer = make_handle(handle.release());
    return Rcpp::List::create(
        Named("pointer") = pointer, Named("variances") = factor.inverse_diagonal(),
        Named("open") = static_cast<int>(factor.open_count()), Named("null") = null);
  });
}

// The inverse times a matrix.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_factor_solve(SEXP factor, const Rcpp::NumericMatrix& x) {
  return guarded([&] {
    const FactorHandle& handle = handle_of<FactorHandle>(factor);
    check_size(static_cast<size_t>(x.nrow()), handle.lengths.size());
    return map_columns(x, handle.lengths.size(), handle.work,
                       [&](Vector b) { return handle.factor.times_inverse(std::move(b)); });
  });
}

// The columns that are combinations of those with lower `ranks`. All count from 1.
// [[Rcpp::export(rng = false)]]
std::vector<int> cpp_factor_aliased(SEXP factor, const std::vector<int>& ranks) {
  return guarded([&] {
    const FactorHandle& handle = handle_of<FactorHandle>(factor);
    check_size(ranks.size(), handle.lengths.size());
    const auto from_zero = transformed(ranks, [](int x) { return static_cast<size_t>(x - 1); });
    return transformed(find_aliased(handle.factor, from_zero, handle.lengths),
                       [](size_t x) { return static_cast<int>(x + 1); });
  });
}

// x'Vx for each of the sparse `rows`, where V is the inverse of a symmetric matrix. Its pattern is
// first widened by zeros, so that the inverse on the pattern has every element that they need.
// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_sparse_variances(SEXP symmetric, SEXP rows) {
  return guarded([&] {
    const Sparse lower = read_sparse(symmetric, Part::lower);
    const Sparse x = read_sparse(rows);
    check_size(x.width, lower.size());
    Sparse pairs = product(transposed(x), x, Part::lower);
    std::fill(pairs.values.begin(), pairs.values.end(), 0);
    Factorisation factor(true);
    factor.invert(Symmetric::from_lower(plus(lower, 1, pairs)));
    double work = 0;
    for (size_t i = 0; i < x.size(); ++i) work += 5 * std::pow(x.length(i), 2);
    Vector forms(x.size());
    share_out(x.size(), work, [&](size_t i) {
      for (size_t e = x.begin(i); e < x.end(i); ++e) {
        for (size_t f = x.begin(i); f <= e; ++f) {
          forms[i] += (f < e ? 2 : 1) * x.values[e] * x.values[f] *
                      factor.inverse_at(x.items[e], x.items[f]);
        }
      }
    });
    return forms;
  });
}

// A square matrix of NA. Unlike matrix(), it refuses one that the memory can't hold.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_missing_square(int side) {
  return guarded([&] {
    Rcpp::RObject out = allocate_vector(REALSXP, i64{side} * side);
    std::fill_n(REAL(out), Rf_xlength(out), NA_REAL);
    out.attr("dim") = Rcpp::IntegerVector::create(side, side);
    return out;
  });
}
