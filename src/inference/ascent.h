// The search for a maximum, by Newton's method in a trust region. It asks for one point at a time,
// so that many searches can share each launch, and sees only an objective that is a sum of rows.
//
// It is written in continuation-passing style: a member that needs the objective ends by calling
// ask(), with a function to run when the answer comes.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>

#include "inference/quadratic.h"
#include "support/noncopyable.h"

namespace rcudaenv::inference {

struct SearchSettings {
  Vector lower;  // a parameter is fixed where they are equal
  Vector upper;
  Vector basis;  // empty, or the matrix that to_basis() applies to get the user's parameters
  int max_iterations;
  double epsilon;      // a smaller gain isn't worth a step
  double unconfirmed;  // how far values may disagree with derivatives, beyond rounding
  double caution;      // see Ascent::restrain()
  bool is_alone;       // it runs on the main thread, as it must if its Hessians are sparse
  double rough = 0;    // if positive, it ends with no verdict once it has less than this to gain
};

// What became of a search, or of one parameter. Only a parameter is ever on a `bound`. In the order
// of `findings` in R.
enum class Finding { converged, bound, separation, singular, unfinished, impossible };

// `findings` and `variances` are for the user's parameters, and the rest for those searched.
struct SearchResult {
  Finding outcome = Finding::impossible;
  int iterations = 0;
  bool is_concave = true;  // at every point that the search visited
  double value = 0;
  Vector parameters;
  std::vector<Finding> findings;
  Vector variances;  // NaN where there is none
};

class Ascent : NonCopyable {
 public:
  struct Request {
    Vector x;
    i64 first;  // the rows to sum, from 0
    i64 end;
  };

  Ascent(const SearchSettings& settings, const double* start, i64 rows);

  const Request& request() const { return request_; }

  // Takes the answer to request(), and then either ends or makes a new request.
  void take(double value, const double* gradient, const double* hessian);
  void take(double value, const double* gradient, Symmetric hessian);

  bool has_ended() const { return !then_; }
  const SearchResult& result() const { return result_; }
  int iterations() const { return result_.iterations; }
  const Point& point() const { return here_; }
  const Quadratic& model() const { return model_; }  // about that point

 private:
  using Then = std::function<void()>;
  using Shape = Quadratic::Shape;
  enum class Move { newton, bold, other };

  // Climbing (ascent.cpp).
  void ask(Then then);
  void ask_at(const Vector& from, const Vector& step, Then then);
  void ask_of_rows(const Vector& x, i64 first, i64 end, Then then);
  bool is_penalty() const;
  bool looks_inside();
  void begin(bool has_moved);
  void leave_special_case();
  void arrive();
  void rescale();
  void refit();
  void restrain();
  Quadratic& guide() { return restrained_ ? *restrained_ : model_; }
  void propose();
  void weigh();
  void correct(int tries, double worth, Then then);
  void assess();
  size_t find_stray() const;
  void hold_back(size_t i);
  void adjust(double rise);
  void refuse();
  void measure_noise(const Point& at, const Vector& step, std::function<void(double)> then);
  void measure_noise_here(const Vector& step, Then then);
  void set_trial();
  double disagreement() const;
  double unit() const { return std::min(1.0, first_size_); }  // of the value
  double level() const;  // a change in the value that is too small to count
  bool is_noisy() const;
  double reach() const;

  // Deciding when to stop, and what has been found (verdict.cpp).
  void compare_models();
  bool judge();
  bool may_be_saddle() const { return model_.shape() == Shape::saddle && !is_noisy(); }
  bool has_settled() const;
  bool is_exact() const;
  bool is_plain_peak() const;
  size_t vaguest() const;
  void confirm(int side);
  void give_up();
  void look_around();
  const Vector& users_variances() const {
    return in_basis_.empty() ? model_.variances() : in_basis_;
  }
  std::vector<bool> doubtful(const Vector& x, const Vector& now, const Vector& before) const;
  Vector outward_direction() const;
  void look_back(double near, double far, int halvings);
  void look_aside(size_t direction, int rung, int side, bool was_level);
  void look(const Vector& step, bool is_back, std::function<void(double)> then);
  bool are_derivatives_blind() const;
  bool is_at_saddle();
  void jump();
  void after_looking();
  void conclude(Finding outcome);
  void find_unfinished();
  void find_bounds();

  // Edges (edges.cpp).
  void approach_edge();
  void find_failing_row(i64 first, i64 end);
  void find_normal(i64 row);
  void find_failing_parameter(i64 row, size_t i, int side, Vector normal);
  void add_edge(Vector normal, i64 row, bool is_rounding);
  void leave_edge();
  void confirm_edges(size_t contact);
  void stop_at_rounding();

  const SearchSettings* settings_;
  i64 rows_;
  Region region_;
  SearchResult result_;

  Request request_;
  Then then_;
  Point seen_;
  bool is_looking_inside_ = false;

  // The best point so far.
  Point here_;
  Vector scale_;
  Quadratic model_;
  Vector in_basis_;  // the variances of the user's parameters, if those aren't the ones searched
  std::unique_ptr<Quadratic> restrained_;
  Vector start_;
  double first_size_ = 0;  // the absolute value at the start
  double noise_ = 0;       // the rounding error of the values, if it has been measured
  bool has_measured_ = false;

  // The step that is being tried.
  Point trial_;
  Vector step_;
  double predicted_ = 0;  // its rise under the quadratic model
  Move move_ = Move::other;
  double radius_ = 0;
  double damping_ = 1e-3;
  bool is_bold_ = true;  // it may try Newton's step beyond the radius
  int refusals_ = 0;     // steps that were rejected since the last move
  int blocked_ = 0;      // trials that had no value, since the last of Newton's steps

  struct {
    double gain = 0;
    Vector variances;
    Vector in_basis;
  } last_;  // at the point before

  // What the last few steps showed. Each count is of consecutive steps.
  bool is_steady_ = false;  // the variances hardly changed
  bool has_stalled_ = false;
  int restless_steps_ = 0;  // the variances changed, and the gain shrank only linearly
  int drifting_steps_ = 0;  // besides, some variance grew and the step kept its length
  int level_steps_ = 0;
  int crawling_steps_ = 0;              // all that was left to gain lay along a ridge
  int shifts_ = 0;                      // all moves so far to points that were no higher
  std::vector<bool> never_determined_;  // for the user's parameters, or empty if all have been

  // What probing the objective around the best point has shown.
  struct Probes {
    Vector outwards{};
    std::vector<Vector> directions{};
    bool runs_off = false;
    bool is_peak = false;       // the values fell on both sides
    bool is_quadratic = false;  // and by as much as the model said
    bool is_last = false;       // no step is left to try
  } probes_;

  Vector outside_;  // just beyond an edge, with trial_ just within it
};

}  // namespace rcudaenv::inference
