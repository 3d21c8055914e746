// The dense linear algebra that a Queue offers: by cuBLAS and cuSOLVER, or R's BLAS and LAPACK.
#pragma once

#include <rcudaenv/core/column.h>

#include "support/noncopyable.h"

namespace rcudaenv {

// Column-major, and never empty. The matrices of a call have one type: double, or on a GPU float.
struct Matrix {
  void* data;
  ElementType type;
  int rows;
  int columns;
};

// A matrix, or its transpose.
struct Factor {
  Matrix stored;
  bool is_transposed;

  int columns() const { return is_transposed ? stored.rows : stored.columns; }
};

class Algebra : NonCopyable {
 public:
  virtual ~Algebra() = default;

  virtual void multiply(Factor a, Factor b, Matrix product) = 0;

  // Opens the library. The first product would do that, but can't while CUDA is capturing it.
  virtual void prepare_to_multiply() {}

  // Both work in place. They return 0, or the row from 1 whose pivot is zero or, for Cholesky's,
  // not positive. `pivots` has 8 bytes for each row, whose meaning is the library's.
  virtual int factor_lu(Matrix a, void* pivots) = 0;
  virtual int factor_cholesky(Matrix upper) = 0;

  // Both replace `b` with the solution. Of `triangle`, only the first b.rows rows are used.
  virtual void solve_lu(Factor lu, void* pivots, Matrix b) = 0;
  virtual void solve_triangular(Factor triangle, bool is_upper, Matrix b) = 0;
};

}  // namespace rcudaenv
