// Takes chains from their starts to the posterior, and finds the metric and the step size that they
// all then share. The chains pool what they have seen at the end of each window.
#pragma once

#include "inference/sampling/chains.h"

namespace rcudaenv::inference {

struct WarmupSettings {
  int iterations;
  bool may_last_longer;   // while the chains are still climbing
  double target;          // for the mean probability of acceptance
  bool may_raise_target;  // after divergences
  bool may_move_strays;
  int max_depth;
  MetricKind metric;
};

// All that sampling needs, and that a saved fit needs to go on.
struct Tuning {
  Metric metric;
  double step;
  double target;
  int max_depth;
};

// Moves each chain a little way from its start, in a direction of its own.
void scatter(Chains& chains, Points& starts);

class Warmup {
 public:
  Warmup(Chains& chains, Points starts, const WarmupSettings& settings);

  // As Chains::advance().
  bool advance();

  // Goes on from `points` after divergences, to tune a smaller step.
  void resume(Points points);

  int finished() const { return finished_ + (is_open_ ? chains_->progress() : 0); }
  int planned() const { return planned_; }

  const Points& points() const { return points_; }
  const Tuning& tuning() const { return tuning_; }
  double rejections() const { return rejections_; }

  // How often a chain was moved that had settled far below the others.
  int settled_strays() const { return settled_strays_; }

  // The elements of the position that seem to spread without end, as under an improper posterior.
  std::vector<int> runaways() const;

 private:
  struct Stage {
    int iterations;
    bool finds_metric;
  };

  void open_window();
  void close_window();
  std::vector<bool> find_strays() const;
  void move_strays(const std::vector<bool>& is_stray, const Vector& earlier_values);
  void note_spreads(const Points& draws);
  void tune_step(const std::vector<Tally>& tallies);
  double typical_gap() const;

  Chains* chains_;
  WarmupSettings settings_;
  Points points_;
  Tuning tuning_;

  std::vector<Stage> stages_;
  size_t stage_ = 0;
  Window window_{};
  bool is_open_ = false;
  int finished_ = 0;
  int planned_;
  int repeats_ = 0;
  int settled_strays_ = 0;
  double rejections_ = 0;
  Vector spreads_;
  std::vector<int> growths_;  // for each element, the windows in a row in which its spread grew
};

}  // namespace rcudaenv::inference
