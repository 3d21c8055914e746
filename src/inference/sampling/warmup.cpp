#include "inference/sampling/warmup.h"

#include <array>
#include <cmath>

namespace rcudaenv::inference {
namespace {

// Where the windows end, as fractions of the warm-up. The last few only tune the step size.
constexpr std::array window_ends{0.05, 0.1, 0.18, 0.3, 0.5, 0.79, 0.86, 0.93, 1.0};
constexpr size_t metric_windows = 6;
constexpr int least_for_metric = 20;  // iterations

// A poor metric makes trees deep, and the next metric is soon ready.
constexpr std::array early_depths{5, 6, 7, 8};

constexpr int most_repeats = 40;
constexpr int runaway_growths = 3;
constexpr int runaway_depth = 5;
constexpr double careful_target = 0.95;

// It suits a standard normal density.
double natural_step(size_t size) { return std::pow(static_cast<double>(size), -0.25); }

// The error in the energy grows about as the square of the step, and faster near instability.
double step_change(double acceptance, double target) {
  return std::pow((1 - target) / (1 - acceptance + 1e-9), 0.4);
}

// Where the gradient is steep, the density is narrow.
Metric first_metric(const Points& starts) {
  Vector scales(starts.size);
  for (size_t i = 0; i < starts.gradients.size(); ++i)
    scales[i % starts.size] += std::abs(starts.gradients[i]) / static_cast<double>(starts.count());
  for (double& x : scales) x = 1 / std::sqrt(std::max(x, 1.0));
  return {scales};
}

}  // namespace

// A start may lie towards one mode on purpose, so a move that lowers the density much is shortened.
void scatter(Chains& chains, Points& starts) {
  const Points given = starts;
  const double allowed = 10 + static_cast<double>(starts.size);
  std::vector<size_t> waiting(starts.count());
  std::iota(waiting.begin(), waiting.end(), 0);
  for (unsigned attempt = 0; attempt < 12 && !waiting.empty(); ++attempt) {
    const double width = 2 * std::pow(0.25, attempt);
    Vector moved;
    for (const size_t chain : waiting) {
      for (size_t i = 0; i < starts.size; ++i) {
        const Words bits = philox(
            {{static_cast<unsigned>(chain), attempt, static_cast<unsigned>(i), ~0U}}, chains.key());
        moved.push_back(given.positions[chain * starts.size + i] +
                        width * (uniform_from(bits.at[0], bits.at[1]) - 0.5));
      }
    }
    const Points found = chains.probe(std::move(moved));
    std::vector<size_t> failed;
    for (size_t k = 0; k < waiting.size(); ++k) {
      if (found.values[k] > given.values[waiting[k]] - allowed) {
        starts.copy(waiting[k], found, k);
      } else {
        failed.push_back(waiting[k]);
      }
    }
    waiting = std::move(failed);
  }
}

Warmup::Warmup(Chains& chains, Points starts, const WarmupSettings& settings)
    : chains_(&chains),
      settings_(settings),
      points_(std::move(starts)),
      tuning_{first_metric(points_), natural_step(points_.size) / 4, settings.target,
              settings.max_depth},
      planned_(settings.iterations),
      growths_(points_.size) {
  int start = 0;
  for (size_t i = 0; i < window_ends.size(); ++i) {
    const auto end = static_cast<int>(std::lround(window_ends.at(i) * settings.iterations));
    const bool finds_metric = i < metric_windows && settings.iterations >= least_for_metric;
    if (end - start < (finds_metric ? 3 : 1)) continue;
    stages_.push_back({end - start, finds_metric});
    start = end;
  }
}

bool Warmup::advance() {
  if (stage_ == stages_.size()) return false;
  if (!std::exchange(is_open_, true)) open_window();
  if (!chains_->advance()) close_window();
  return stage_ < stages_.size();
}

void Warmup::resume(Points points) {
  points_ = std::move(points);
  tuning_.step *= step_change(tuning_.target, careful_target);
  tuning_.target = careful_target;
  const int iterations = 1 + settings_.iterations / 10;
  stages_.insert(stages_.end(), 2, {iterations, false});
  planned_ += 2 * iterations;
}

void Warmup::open_window() {
  const auto [iterations, finds_metric] = stages_[stage_];
  window_ = {iterations, tuning_.max_depth};
  if (finds_metric || settings_.iterations < least_for_metric) {
    window_.gain = stage_ < 3 ? 2 : 1;
    window_.target = finds_metric ? std::min(tuning_.target, 0.9) : tuning_.target;
  }
  if (finds_metric) {
    if (stage_ < early_depths.size())
      window_.max_depth = std::min(window_.max_depth, early_depths.at(stage_));
    // More draws would add little but the time to read them.
    const int wanted = std::clamp(1000000 / static_cast<int>(points_.size), 100, 2000);
    const int usable = stage_ < 3 ? (iterations + 1) / 2 : iterations;
    window_.keeping_chains = std::min(chains_->count(), wanted);
    window_.kept = std::min(usable, wanted / window_.keeping_chains);
    window_.thinning = usable / window_.kept;
  }
  chains_->open(window_, points_, tuning_.metric, tuning_.step);
}

// Two chains that have reached the posterior rarely differ by this much in log-density.
double Warmup::typical_gap() const { return 20 + 6 * std::sqrt(static_cast<double>(points_.size)); }

void Warmup::close_window() {
  is_open_ = false;
  finished_ += window_.iterations;
  const Vector earlier_values = std::exchange(points_, chains_->points()).values;
  const std::vector<Tally> tallies = chains_->tallies();
  double cut_off = 0;
  for (const Tally& tally : tallies) {
    rejections_ += tally.rejections;
    cut_off += tally.cut_off;
  }
  // Chains that run away never turn back, so deep trees would only waste time.
  if (window_.max_depth >= std::min(early_depths.back(), tuning_.max_depth) &&
      2 * cut_off > 1.0 * chains_->count() * window_.iterations && !runaways().empty())
    tuning_.max_depth = std::min(tuning_.max_depth, runaway_depth);
  tune_step(tallies);
  if (!stages_[stage_].finds_metric) return static_cast<void>(++stage_);

  const bool climbs = quantile(points_.values, 0.5) > quantile(earlier_values, 0.5) + typical_gap();
  Points draws = chains_->kept();
  const std::vector<bool> is_stray = find_strays();
  if (settings_.may_move_strays) move_strays(is_stray, earlier_values);
  size_t count = 0;
  for (size_t i = 0; i < draws.count(); ++i) {
    if (!is_stray[i / static_cast<size_t>(window_.kept)]) draws.copy(count++, draws, i);
  }
  draws.positions.resize(count * draws.size);
  draws.gradients.resize(count * draws.size);

  if (count > 0) {
    if (!climbs) note_spreads(draws);
    tuning_.metric =
        estimate_metric(draws, tuning_.metric, settings_.metric, stage_ == 0,
                        {[&](Vector x) { return chains_->probe(std::move(x)); }, chains_->count()});
  }
  if (stage_ < 2) tuning_.step = std::max(tuning_.step, natural_step(points_.size) / 2);
  if (climbs && stage_ > 0 && settings_.may_last_longer && repeats_++ < most_repeats) {
    planned_ += window_.iterations;
  } else {
    ++stage_;
  }
}

// A chain far below the others is slow to arrive, or is in another mode. Either way it would spoil
// the pooled estimates.
std::vector<bool> Warmup::find_strays() const {
  const double least = quantile(points_.values, 0.75) - 2 * typical_gap();
  return transformed(points_.values, [&](double value) { return stage_ >= 3 && value < least; });
}

// Each goes on from where one of the others is.
void Warmup::move_strays(const std::vector<bool>& is_stray, const Vector& earlier_values) {
  for (size_t chain = 0, other = 0; chain < is_stray.size(); ++chain) {
    if (!is_stray[chain]) continue;
    const double rise = points_.values[chain] - earlier_values[chain];
    const bool has_moved = rise != 0;
    settled_strays_ += has_moved && rise < typical_gap() ? 1 : 0;
    do {
      other = (other + 1) % is_stray.size();
    } while (is_stray[other]);
    points_.copy(chain, points_, other);
  }
}

// Under an improper posterior an element spreads further in every window, until rounding stops it.
// On a ridge that comes soon, when it has spread far beyond what the other elements allow.
void Warmup::note_spreads(const Points& draws) {
  constexpr double beyond_others = 1e7;
  const size_t count = std::min<size_t>(draws.count(), 200);
  Vector some(count);
  const auto spread_of = [&](const Vector& all, size_t i) {
    for (size_t k = 0; k < count; ++k) some[k] = all[k * draws.count() / count * draws.size + i];
    return quantile(some, 0.75) - quantile(some, 0.25);
  };
  spreads_.resize(draws.size, HUGE_VAL);
  for (size_t i = 0; i < draws.size; ++i) {
    const double spread = spread_of(draws.positions, i);
    int& growths = growths_[i];
    if (growths < runaway_growths) growths = spread > 5 * spreads_[i] ? growths + 1 : 0;
    if (stage_ >= 2 && spread * spread_of(draws.gradients, i) > beyond_others)
      growths = runaway_growths;
    spreads_[i] = spread;
  }
}

std::vector<int> Warmup::runaways() const {
  std::vector<int> elements;
  for (int i = 0; i < count_of(growths_); ++i) {
    if (item(growths_, i) == runaway_growths) elements.push_back(i);
  }
  return elements;
}

void Warmup::tune_step(const std::vector<Tally>& tallies) {
  if (window_.gain > 0) {
    const int counted = window_.iterations - window_.iterations / 2;
    tuning_.step = std::exp(quantile(transformed(tallies, &Tally::log_step), 0.5) / counted);
    return;
  }
  double acceptance = 0;
  double divergences = 0;
  const double transitions = 1.0 * chains_->count() * window_.iterations;
  for (const Tally& tally : tallies) {
    acceptance += tally.acceptance / transitions;
    divergences += tally.divergences;
  }
  // The first of these windows may have a step that suited the metric before.
  const bool is_tuned = acceptance > tuning_.target - 0.1;
  if (settings_.may_raise_target && is_tuned && divergences > 1e-4 * transitions)
    tuning_.target = std::max(tuning_.target, careful_target);

  const double change = step_change(acceptance, tuning_.target);
  tuning_.step *= std::clamp(change, 0.3, stage_ + 1 < stages_.size() ? 1.5 : 1.1);
}

}  // namespace rcudaenv::inference
