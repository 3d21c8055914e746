// For a Gaussian, the covariance of the draws and the inverse covariance of their gradients are
// both right in the long run. Their geometric mean is right for any draws that span the space, and
// for other densities it minimises a Fisher divergence (Seyboldt, Carlson and Carpenter, nutpie).
#include "inference/sampling/metric.h"

#include <cmath>
#include <memory>

#include "runtime/platform/interrupts.h"
#include "support/armadillo.h"

// NOLINTBEGIN(bugprone-exception-escape): Armadillo's moves check the sizes, and so may throw.
namespace rcudaenv::inference {
namespace {

using arma::mat;
using arma::uword;
using arma::vec;

constexpr uword always_dense = 150;  // elements
constexpr uword sometimes_dense = 600;
constexpr uword lanczos_steps = 48;

// Bounds the ratio of two variances, after scaling.
constexpr double widest_ratio = 1e10;

// Variances along orthonormal directions.
struct Spectrum {
  vec variances;
  mat directions;
};

// A matrix that isn't finite counts as the identity.
Spectrum decompose(const mat& symmetric) {
  Spectrum found;
  if (symmetric.is_finite() &&
      arma::eig_sym(found.variances, found.directions, mat((symmetric + symmetric.t()) / 2)))
    return found;
  return {arma::ones(symmetric.n_rows), arma::eye(arma::size(symmetric))};
}

mat power(const Spectrum& x, double exponent) {
  const double least = 1 / (widest_ratio * widest_ratio);
  const vec powers = arma::pow(arma::clamp(x.variances, least, HUGE_VAL), exponent);
  return x.directions * arma::diagmat(powers) * x.directions.t();
}

// Keeps the directions whose variance is further from 1 than this `factor`.
Spectrum without_ordinary(const Spectrum& x, double factor) {
  const arma::uvec kept = arma::find(arma::abs(arma::log(x.variances)) > std::log(factor));
  return {x.variances(kept), x.directions.cols(kept)};
}

// The negative Hessian in scaled coordinates, averaged over a few of the draws. Its products are
// central differences of exact gradients, so they need no kernel of their own.
class Curvature {
 public:
  Curvature(const mat& positions, vec scales, const Probe& probe)
      : scales_(std::move(scales)), probe_(probe) {
    const uword count =
        std::min(static_cast<uword>(std::clamp(probe.at_once, 4, 16)), positions.n_cols);
    anchors_ =
        positions.cols(arma::regspace<arma::uvec>(0, count - 1) * (positions.n_cols / count));
  }

  mat times(const mat& vectors) const {
    constexpr double step = 1e-4;
    Vector all;
    for (uword k = 0; k < vectors.n_cols; ++k) {
      for (const double side : {-step, step}) {
        const mat moved = anchors_.each_col() + side * (scales_ % vectors.col(k));
        all.insert(all.end(), moved.begin(), moved.end());
      }
    }
    const Points found = probe_.evaluate(std::move(all));
    const mat gradients(found.gradients.data(), found.size, found.count());

    const uword count = anchors_.n_cols;
    mat products(arma::size(vectors), arma::fill::zeros);
    for (uword k = 0; k < vectors.n_cols; ++k) {
      double used = 0;
      for (uword below = 2 * k * count; below < (2 * k + 1) * count; ++below) {
        if (std::isnan(found.values[below] + found.values[below + count])) continue;
        products.col(k) += gradients.col(below) - gradients.col(below + count);
        ++used;
      }
      products.col(k) %= scales_ / (2 * step * used);
    }
    return products;
  }

 private:
  mat anchors_;
  vec scales_;
  const Probe& probe_;
};

// Away from the mode a curvature may be negative, but its size still gives the scale.
Spectrum invert(const mat& curvature) {
  const Spectrum found = decompose(curvature);
  return {1 / arma::clamp(arma::abs(found.variances), 1 / widest_ratio, widest_ratio),
          found.directions};
}

// `x` is in the coordinates of the `basis`.
Spectrum within(const mat& basis, const Spectrum& x) { return {x.variances, basis * x.directions}; }

// LAPACK can take seconds, and can't look for an interrupt. `find` must own what it reads.
template <class Find>
Spectrum interruptibly(Find find) {
  const auto found = std::make_shared<Spectrum>();
  interrupts::run_in_background(
      [found, find = std::move(find)](auto& /*cancelled*/) { *found = find(); });
  return *found;
}

// The Lanczos iteration finds both ends of the spectrum first, and only those matter.
Spectrum extreme_directions(const Curvature& curvature, vec next) {
  mat basis(next.n_elem, 0);
  mat products(next.n_elem, 0);
  while (basis.n_cols < lanczos_steps) {
    const double length = arma::norm(next);
    for (int pass = 0; pass < 2 && !basis.empty(); ++pass) next -= basis * (basis.t() * next);
    if (!(arma::norm(next) > 1e-6 * length)) break;
    basis.insert_cols(basis.n_cols, arma::normalise(next));
    next = curvature.times(basis.tail_cols(1));
    products.insert_cols(products.n_cols, next);
  }
  return without_ordinary(within(basis, invert(basis.t() * products)), 2);
}

// The solution S of S A S = B, for the covariance A of the gradients and B of the positions.
Spectrum geometric_mean(const mat& positions, const mat& gradients) {
  const auto covariance = [](const mat& x) -> mat {
    return x * x.t() / static_cast<double>(x.n_cols) + arma::eye(x.n_rows, x.n_rows) / widest_ratio;
  };
  const Spectrum stiffness = decompose(covariance(gradients));
  const mat root = power(stiffness, 0.5);
  const mat inverse_root = power(stiffness, -0.5);
  const mat middle = power(decompose(root * covariance(positions) * root), 0.5);
  Spectrum mean = decompose(inverse_root * middle * inverse_root);
  mean.variances.clamp(1 / widest_ratio, widest_ratio);
  return mean;
}

vec scales_of(const mat& positions, const mat& gradients, const Vector& before) {
  const vec spread = arma::stddev(positions, 1, 1);
  vec scales = arma::sqrt(spread / arma::stddev(gradients, 1, 1));
  for (uword i = 0; i < scales.n_elem; ++i) {
    // The gradient is constant where the density is flat or exponential.
    if (!(scales[i] < widest_ratio * spread[i])) scales[i] = spread[i];
    if (!(scales[i] > 0 && std::isfinite(scales[i]))) scales[i] = before[i];
  }
  return scales;
}

}  // namespace

Metric estimate_metric(const Points& draws, const Metric& before, MetricKind kind, bool is_first,
                       const Probe& probe) {
  mat positions(draws.positions.data(), draws.size, draws.count());
  mat gradients(draws.gradients.data(), draws.size, draws.count());
  const vec scales = scales_of(positions, gradients, before.scales);
  Metric metric{{scales.begin(), scales.end()}};
  const uword size = scales.n_elem;
  if (kind == MetricKind::diagonal || size == 1) return metric;

  const Curvature curvature(positions, scales, probe);
  positions.each_col() -= arma::mean(positions, 1);
  positions.each_col() /= scales;
  gradients.each_col() -= arma::mean(gradients, 1);
  gradients.each_col() %= scales;
  const auto draws_suffice = [&](uword directions) {
    return !is_first && positions.n_cols >= 4 * directions + 10;
  };

  Spectrum found;
  bool is_dense = kind == MetricKind::dense || size <= always_dense;
  if (!is_dense) {
    // A draw has some of each long direction, and its gradient some of each stiff one.
    found = extreme_directions(curvature, positions.col(0) + gradients.tail_cols(1));
    is_dense =
        !is_first && size <= sometimes_dense && found.variances.n_elem > lanczos_steps * 2 / 3;
  }
  if (is_dense && draws_suffice(size)) {
    found = interruptibly([=] { return geometric_mean(positions, gradients); });
  } else if (is_dense) {
    found = interruptibly(
        [hessian = curvature.times(arma::eye(size, size))] { return invert(hessian); });
  } else if (!found.variances.empty() && draws_suffice(found.variances.n_elem)) {
    const mat basis = found.directions;
    found = within(basis, geometric_mean(basis.t() * positions, basis.t() * gradients));
  }

  // A direction costs time at every step, and the estimate of a slight one is mostly noise.
  found = without_ordinary(found, 1.25);
  const vec stretches = arma::sqrt(found.variances) - 1;
  metric.directions.assign(found.directions.begin(), found.directions.end());
  metric.stretches.assign(stretches.begin(), stretches.end());
  return metric;
}

}  // namespace rcudaenv::inference
// NOLINTEND(bugprone-exception-escape)
