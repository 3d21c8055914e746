#include "linalg/linalg.h"

#include <algorithm>

#include "arrays/moves.h"
#include "arrays/summaries.h"
#include "linalg/products.h"
#include "linalg/triangle.h"
#include "runtime/device/built_in.h"
#include "runtime/platform/interrupts.h"

namespace rcudaenv {
namespace {

Matrix matrix(Array& x, int rows) {
  return {x.write(), x.type(), rows, static_cast<int>(x.length() / rows)};
}

// The library only reads it.
Factor factor(const Array& x, int rows, bool is_transposed) {
  void* data = const_cast<void*>(x.read());
  return {{data, x.type(), rows, static_cast<int>(x.length() / rows)}, is_transposed};
}

void fill_lower(Array& x, int side, bool mirrors) {
  for_each_index(x.device(), x.length(), FillLower{x.destination(), side, mirrors});
}

template <class Body, class T>
void launch_squares(Device& device, const Multiplication<T>& x, double cost_of_term) {
  const i64 blocks = divide_up(x.rows, Body::side) * divide_up(x.columns, Body::side);
  launch(device, Body{{}, x}, {blocks, Body::max_threads},
         cost_of_term * Body::side * Body::side * static_cast<double>(x.end - x.first));
}

template <class T>
void multiply_ourselves(const Array& a, const Array& b, ProductShape shape, ProductMethod method,
                        Array& product) {
  // A long sum takes several launches. That bounds its rounding, and a CPU's delay at an interrupt.
  constexpr i64 terms_per_launch = 1 << 14;
  Device& device = product.device();
  interrupts::for_each_slice<i64>(shape.depth, terms_per_launch, [&](i64 first, i64 terms) {
    const Multiplication<T> x{a.read<T>(), b.read<T>(),   product.write<T>(),
                              shape.rows,  shape.columns, shape.depth,
                              first,       first + terms};
    if (method == ProductMethod::block) {
      launch(device, BlockProduct<T>{{}, x}, {1, shape.rows * shape.columns}, 1);
    } else if (method == ProductMethod::grid) {
      launch_squares<GridProduct<T>>(device, x, 64);  // each term can miss the cache
    } else {
      launch_squares<TiledProduct<T>>(device, x, 4);
    }
  });
}

bool is_all_finite(const Array& x) {
  const auto extent = summarise<Extent>(x, Skip::none);
  return is_finite(extent.least) && is_finite(extent.most) && !is_nan(extent.missing);
}

// For factors that aren't all finite. A CPU's BLAS may skip zeros, and so miss that 0 * Inf is NaN.
// R avoids the BLAS in that case too.
void multiply_with_care(Array& a, Array& b, ProductShape shape, Array& product) {
  Array turned(a.device(), a.type(),
               shape.transposes_a ? a.length() : (shape.transposes_b ? b.length() : 0));
  if (shape.transposes_a) transpose(a, shape.depth, shape.rows, turned);
  if (shape.transposes_b) transpose(b, shape.columns, shape.depth, turned);
  const bool is_thin = std::min(shape.rows, shape.columns) < GridProduct<double>::side;
  multiply_ourselves<double>(shape.transposes_a ? turned : a, shape.transposes_b ? turned : b,
                             shape, is_thin ? ProductMethod::grid : ProductMethod::tiled, product);
}

}  // namespace

bool can_multiply(const Array& x, ProductMethod method) {
  const bool has_floats = x.device().is_gpu() || method != ProductMethod::blas;
  return x.type() == ElementType::float64 || (x.type() == ElementType::float32 && has_floats);
}

void check_product(ProductShape shape, ProductMethod method) {
  const i64 threads = i64{shape.rows} * shape.columns;
  if (method != ProductMethod::block || threads <= BlockProduct<double>::max_threads) return;
  throw Error(ErrorKind::argument,
              "A " + std::to_string(shape.rows) + " x " + std::to_string(shape.columns) +
                  " product needs a thread for each of its " + std::to_string(threads) +
                  R"( elements, but `method = "block"` has one block, of at most 1024 threads.)",
              R"(`method = "grid"` uses as many blocks as it takes.)");
}

void multiply(Array& a, Array& b, ProductShape shape, ProductMethod method, Array& product) {
  Device& device = product.device();
  if (product.length() == 0 || shape.depth == 0) return fill_zero(product);
  if (method != ProductMethod::blas) {
    return product.type() == ElementType::float64
               ? multiply_ourselves<double>(a, b, shape, method, product)
               : multiply_ourselves<float>(a, b, shape, method, product);
  }
  const Factor left = factor(a, shape.transposes_a ? shape.depth : shape.rows, shape.transposes_a);
  const Factor right =
      factor(b, shape.transposes_b ? shape.columns : shape.depth, shape.transposes_b);
  const Matrix out = matrix(product, shape.rows);
  if (Capture* capture = device.is_gpu() ? nullptr : device.capture()) {
    // Which way a CPU goes depends on the values at each replay.
    capture->node("product").actions.emplace_back(
        [a, b, shape, product, is_square = &a == &b](Queue& /*queue*/) mutable {
          multiply(a, is_square ? a : b, shape, ProductMethod::blas, product);
        });
    return;
  }
  if (!device.is_gpu() && !(is_all_finite(a) && (&a == &b || is_all_finite(b)))) {
    return multiply_with_care(a, b, shape, product);
  }
  device.multiply(left, right, out);

  // As in R, a matrix times its own transpose is symmetric to the last bit.
  if (&a == &b && shape.transposes_a != shape.transposes_b) fill_lower(product, shape.rows, true);
}

int factor_lu(Array& a, int side, Array& pivots) {
  a.device().wait();
  return a.device().algebra().factor_lu(matrix(a, side), pivots.write());
}

int factor_cholesky(Array& a, int side) {
  a.device().wait();
  const int failed_row = a.device().algebra().factor_cholesky(matrix(a, side));
  fill_lower(a, side, false);
  return failed_row;
}

void solve_lu(Array& lu, int side, Array& pivots, bool transposes, Array& b) {
  b.device().algebra().solve_lu(factor(lu, side, transposes), pivots.write(), matrix(b, side));
}

void solve_triangular(Array& triangle, int stored_rows, int side, bool is_upper, bool transposes,
                      Array& b) {
  b.device().algebra().solve_triangular(factor(triangle, stored_rows, transposes), is_upper,
                                        matrix(b, side));
}

}  // namespace rcudaenv
