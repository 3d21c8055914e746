// One search for a maximum, by Newton's method in a trust region. It asks for one point at a time,
// so that many searches can share each launch. Its verdicts are those of R/maximise-verdict.R.
#pragma once

#include <rcudaenv/config.h>

#include <vector>

#include "likelihood/cholesky.h"

namespace rcudaenv {

struct SearchSettings {
  std::vector<double> lower;  // a parameter is fixed where they are equal
  std::vector<double> upper;
  int max_iterations;
  double epsilon;      // a smaller gain isn't worth a step
  double unconfirmed;  // a smaller one is judged by the slopes, and not by the values
};

// In the order of `batch_outcomes` in R.
enum class Outcome { converged, separation, singular, unfinished, impossible, searching };

class Ascent {
 public:
  using Vector = std::vector<double>;

  // `size` is the number of observations, roughly.
  Ascent(const SearchSettings& settings, const double* start, i64 size);

  const double* trial() const { return trial_.data(); }

  // The log-likelihood at trial(). Unless the search ends, that is then another point.
  void take(double value, const double* gradient, const double* hessian);

  Outcome outcome() const { return outcome_; }
  int iterations() const { return iterations_; }
  double value() const { return value_; }
  const Vector& parameters() const { return x_; }
  const Vector& variances() const { return newton_.variances; }  // NaN where there is none

 private:
  enum class Move { newton, bold, damped, escape };

  // Newton's step from x_, in the parameters that aren't held on a bound.
  struct Newton {
    bool exists = false;
    Vector step{};
    Vector variances{};
    double gain = 0;
  };

  bool is_free(std::size_t i) const { return settings_->lower[i] < settings_->upper[i]; }
  bool has_finite_slopes(const double* gradient, const double* hessian) const;
  void start_again(double value);
  bool accepts(double value, const double* gradient);
  void move_to_trial(double value, const double* gradient, const double* hessian);

  void reduce();
  Vector solved() const;
  Vector unscaled(const Vector& reduced) const;
  double length_of(const Vector& step) const;
  double curvature(const Vector& x, const Vector& y) const;
  double promise_of(const Vector& step) const;
  bool is_negligible(double gain) const;

  void find_newton();
  void judge(const Newton& before);
  void propose();
  Vector damped_step();
  void escape();
  void try_step(const Vector& step, Move move);

  const SearchSettings* settings_;
  double size_;
  Outcome outcome_ = Outcome::searching;
  int iterations_ = 0;
  int evaluations_ = 0;

  // The best point so far.
  Vector x_;
  double value_;
  Vector gradient_;
  Vector information_;
  Newton newton_;
  int restless_steps_ = 0;  // on a plateau, with variances that won't settle

  // The same in the parameters that may move, scaled so that the information's diagonal is at
  // most 1.
  Vector scale_;
  std::vector<std::size_t> moving_;
  Vector reduced_;
  Cholesky cholesky_;

  Vector trial_;
  Vector step_;
  Move move_ = Move::newton;
  double radius_ = 0;
  double damping_ = 1e-3;
  bool is_bold_ = true;  // it may try Newton's step beyond the radius
  int refusals_ = 0;     // since the last move
};

}  // namespace rcudaenv
