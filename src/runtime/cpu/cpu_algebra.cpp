// The only file that includes Armadillo, which brings R's headers with it.
#include "runtime/cpu/cpu_algebra.h"

#define ARMA_64BIT_WORD 1  // for over 2^32 elements
#include <RcppArmadillo.h>

namespace rcudaenv::cpu {
namespace {

double* numbers(Matrix x) { return static_cast<double*>(x.data); }

arma::mat view(Matrix x) {
  const bool copies = false;
  const bool keeps_memory = true;
  return {numbers(x), static_cast<arma::uword>(x.rows), static_cast<arma::uword>(x.columns), copies,
          keeps_memory};
}

// Armadillo's own solve() and chol() don't say which pivot failed, so these use its LAPACK layer.
class CpuAlgebra final : public Algebra {
 public:
  void multiply(Factor a, Factor b, Matrix product) override {
    const arma::mat left = view(a.stored);
    const arma::mat right = view(b.stored);
    arma::mat out = view(product);
    if (a.is_transposed && b.is_transposed) {
      out = left.t() * right.t();
    } else if (a.is_transposed) {
      out = left.t() * right;
    } else if (b.is_transposed) {
      out = left * right.t();
    } else {
      out = left * right;
    }
  }

  int factor_lu(Matrix a, void* pivots) override {
    int info = 0;
    arma::lapack::getrf(&a.rows, &a.rows, numbers(a), &a.rows, static_cast<int*>(pivots), &info);
    return info;
  }

  int factor_cholesky(Matrix upper) override {
    char side = 'U';
    int info = 0;
    arma::lapack::potrf(&side, &upper.rows, numbers(upper), &upper.rows, &info);
    return info;
  }

  void solve_lu(Factor lu, void* pivots, Matrix b) override {
    char form = lu.is_transposed ? 'T' : 'N';
    int info = 0;
    arma::lapack::getrs(&form, &b.rows, &b.columns, numbers(lu.stored), &b.rows,
                        static_cast<int*>(pivots), numbers(b), &b.rows, &info);
  }

  void solve_triangular(Factor triangle, bool is_upper, Matrix b) override {
    char side = is_upper ? 'U' : 'L';
    char form = triangle.is_transposed ? 'T' : 'N';
    char diagonal = 'N';
    int info = 0;
    arma::lapack::trtrs(&side, &form, &diagonal, &b.rows, &b.columns, numbers(triangle.stored),
                        &triangle.stored.rows, numbers(b), &b.rows, &info);
  }
};

}  // namespace

Algebra& algebra() {
  static CpuAlgebra instance;
  return instance;
}

}  // namespace rcudaenv::cpu
