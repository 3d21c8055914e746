// Laplace's approximation to the integral of a joint density over its random effects.
//
// Let f(u, t) be the log density, u* its mode for the other parameters t, and H the information in
// u there. The approximation is f(u*, t) - log(det(H / (2 pi))) / 2. With S the inverse of H held
// fixed, its derivatives in u and t are those of F = f + sum(S * f_uu) / 2, which needs S only on
// the pattern of H. The mode moves by S f_ut, so with v = S F_u the gradient in t is that of the
// *Lagrangian* F + v'f_u (Kristensen, Nielsen, Berg, Skaug and Bell, 2016).
#pragma once

#include "inference/factorisation.h"
#include "inference/point.h"
#include "support/noncopyable.h"

namespace rcudaenv::inference {

// Its parameters are the random effects, and then the others.
class JointDensity : NonCopyable {
 public:
  virtual ~JointDensity() = default;

  // Fills in the point at its `x`, with the derivatives in the random effects. They are sparse.
  virtual void look(Point& point) = 0;

  // S, which the caller keeps alive.
  virtual void set_weights(const Symmetric& weights) = 0;

  // In all the parameters. The `inputs` are those and then v.
  virtual Vector lagrangian_gradient(const Vector& inputs) = 0;
};

class Laplace : NonCopyable {
 public:
  // In the order of `laplace_failures` in R.
  enum class Failure { none, undefined, no_mode };

  // The search for the first mode starts at `start`. Factorisation explains `placement`.
  Laplace(JointDensity& density, Vector start, TailPlacement placement);

  // Finds the mode for the other `parameters`, starting from the last one. The rest need its
  // success.
  Failure move_to(const Vector& parameters);

  double value() const;
  Vector gradient();
  Vector mode() const { return {here_.x.begin(), here_.x.begin() + effects()}; }
  const Symmetric& information() const { return here_.information; }

  // The inverse of the information, on its pattern.
  const Symmetric& covariance();

  // Makes the results independent of earlier calls.
  void restart(Vector start);

 private:
  std::ptrdiff_t effects() const { return static_cast<std::ptrdiff_t>(start_.size()); }
  Failure find_mode(const Vector& from, const Vector& parameters);
  bool follow();
  bool advance(const Vector& step);
  bool search();
  bool factor_here();
  bool is_nearly_factored() const;

  JointDensity* density_;
  Vector start_;
  Vector last_mode_;
  Point here_;
  Point trial_;
  bool is_at_mode_ = false;
  bool is_quadratic_ = false;           // a step has left the information as it was
  bool is_concave_ = true;              // wherever it has been seen
  bool may_have_changed_mode_ = false;  // the last search climbed far, and there may be several

  Factorisation factor_{true};
  Symmetric factored_;  // or empty
  Symmetric covariance_;
  bool has_covariance_ = false;
};

}  // namespace rcudaenv::inference
