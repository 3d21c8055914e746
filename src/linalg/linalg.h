// Products and factors of matrices. The arrays of a call are on one device and have one type,
// double or float.
#pragma once

#include "runtime/memory/array.h"

namespace rcudaenv {

enum class ProductMethod { blas, block, grid, tiled };

// After any transposing, the factors are rows x depth and depth x columns. Only the method `blas`
// takes a transposed factor.
struct ProductShape {
  int rows;
  int depth;
  int columns;
  bool transposes_a;
  bool transposes_b;
};

// Whether the method takes this array's type, on its device.
bool can_multiply(const Array& x, ProductMethod method);

// Throws if the product is too large for the method.
void check_product(ProductShape shape, ProductMethod method);

// `product` is neither factor.
void multiply(Array& a, Array& b, ProductShape shape, ProductMethod method, Array& product);

// The rest are as in runtime/streams/algebra.h, for square matrices of `side` rows. They take
// floats only on a GPU.
int factor_lu(Array& a, int side, Array& pivots);
int factor_cholesky(Array& a, int side);  // and zeros below the diagonal
void solve_lu(Array& lu, int side, Array& pivots, bool transposes, Array& b);

void solve_triangular(Array& triangle, int stored_rows, int side, bool is_upper, bool transposes,
                      Array& b);

}  // namespace rcudaenv
