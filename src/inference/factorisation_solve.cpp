// What a Factorisation gives by substitution: solutions, and directions without curvature.
#include <cmath>
#include <random>

#include "inference/device_tail.h"
#include "inference/factorisation.h"

namespace rcudaenv::inference {
namespace {

constexpr size_t most_open_axes = 8;
constexpr size_t least_shared = 1 << 19;  // elements of a round

}  // namespace

// Puts x in order, and solves with the head's L. A round with far more elements than there are
// later rows is cut into a fixed number of parts, each of which adds up what it takes from those.
Vector Factorisation::forward(const Vector& x, bool may_share) const {
  constexpr size_t parts = 16;
  const Elimination& order = plan();
  const Lists& below = order.below;
  Vector placed(x.size());
  for (size_t i = 0; i < x.size(); ++i) placed[order.places[i]] = x[i];
  const auto take = [&](size_t first, size_t end, double* later, size_t first_row) {
    for (size_t j = first; j < end; ++j) {
      const double own = placed[j];
      if (own == 0) continue;
      for (size_t e = below.begin(j), last = below.end(j); e < last; ++e)
        later[below.items[e] - first_row] -= numbers_[e] * own;
    }
  };
  for (const Elimination::Round& round : order.rounds) {
    const size_t elements = below.starts[round.end] - below.starts[round.first];
    const size_t rows = x.size() - round.end;
    if (!may_share || elements < std::max<size_t>(4 * parts * rows, least_shared)) {
      take(round.first, round.end, placed.data(), 0);
      continue;
    }
    Vector taken(parts * rows);
    const auto start_of = [&](size_t k) {
      return round.first + (round.end - round.first) * k / parts;
    };
    share_out(parts, static_cast<double>(elements),
              [&](size_t k) { take(start_of(k), start_of(k + 1), &taken[k * rows], round.end); });
    for (size_t k = 0; k < taken.size(); ++k) placed[round.end + k % rows] += taken[k];
  }
  return placed;
}

// Solves with the transpose of that, and undoes the order.
Vector Factorisation::backward(Vector placed, bool may_share) const {
  const Elimination& order = plan();
  const Lists& below = order.below;
  const auto finish = [&](size_t j) {
    double sum = 0;
    for (size_t e = below.begin(j), end = below.end(j); e < end; ++e)
      sum += numbers_[e] * placed[below.items[e]];
    placed[j] -= sum;
  };
  for (auto round = order.rounds.rbegin(); round != order.rounds.rend(); ++round) {
    const size_t elements = below.starts[round->end] - below.starts[round->first];
    if (may_share && elements > least_shared) {
      share_out(round->end - round->first, static_cast<double>(elements),
                [&](size_t k) { finish(round->first + k); });
    } else {
      for (size_t j = round->first; j < round->end; ++j) finish(j);
    }
  }
  Vector x(placed.size());
  for (size_t i = 0; i < x.size(); ++i) x[i] = placed[order.places[i]];
  return x;
}

void Factorisation::solve(Vector& x) const {
  if (!pattern_) return tail_.solve(x);
  Vector placed = forward(x, true);
  for (size_t j = 0; j < plan().head(); ++j) placed[j] /= pivot(j);
  double* last = placed.data() + plan().head();
  Vector rest(last, last + plan().tail());
  device_tail_ ? device_tail_->solve(rest) : tail_.solve(rest);
  std::copy(rest.begin(), rest.end(), last);
  x = backward(std::move(placed), true);
}

Vector Factorisation::times_inverse(Vector x) const {
  if (!pattern_) return tail_.times_inverse(x);
  const size_t head = plan().head();
  const size_t m = plan().tail();
  x = forward(x);
  Vector placed(x.size());
  for (size_t j = 0; j < head; ++j) placed[j] = x[j] * inverse_pivot(j);
  for (size_t i = 0; i < m; ++i) {
    const double own = x[head + i];
    for (size_t k = 0; k < m && own != 0; ++k) placed[head + k] += own * tail_inverse_[i * m + k];
  }
  return backward(std::move(placed));
}

// The sum of the open axes with these weights: first the head's, and then the tail's.
Vector Factorisation::open_mix(const Vector& weights) const {
  const size_t head = pattern_ ? plan().head() : 0;
  Vector placed(head + tail_.size());
  for (size_t k = 0; k < open_.size(); ++k)
    placed[open_[k]] = weights[k] / std::sqrt(pivot(open_[k]));
  for (size_t k = open_.size(); k < weights.size(); ++k) {
    for (size_t i = 0; i < tail_.size() && weights[k] != 0; ++i)
      placed[head + i] += weights[k] * tail_.axis(tail_.rank() + k - open_.size(), i);
  }
  return pattern_ ? backward(std::move(placed)) : placed;
}

Vector Factorisation::open_axis(size_t k) const {
  Vector weights(open_count());
  weights[k] = 1;
  return open_mix(weights);
}

std::vector<Vector> Factorisation::open_axes() const {
  std::vector<Vector> axes;
  if (!pattern_ || open_count() <= most_open_axes) {
    for (size_t k = 0; k < open_count(); ++k) axes.push_back(open_axis(k));
    return axes;
  }
  std::minstd_rand draw;  // NOLINT(bugprone-random-generator-seed): the same on every run
  Vector weights(open_count());
  while (axes.size() < most_open_axes) {
    for (double& weight : weights) {
      const double uniform = static_cast<double>(draw()) / std::minstd_rand::max() - 0.5;
      weight = uniform + std::copysign(1, uniform);
    }
    axes.push_back(open_mix(weights));
  }
  return axes;
}

Vector Factorisation::negative_direction() const {
  if (steepest_.curvature < 0) {
    Vector placed(diagonal_.size());
    placed[steepest_.column] = 1;
    Vector direction = backward(std::move(placed));
    direction[plan().order[steepest_.partner]] += steepest_.amount;
    return direction;
  }
  const Vector& mix = tail_.negative_mix();
  if (mix.empty()) return {};
  Vector weights(open_.size());
  weights.insert(weights.end(), mix.begin(), mix.end());
  return open_mix(weights);
}

}  // namespace rcudaenv::inference
