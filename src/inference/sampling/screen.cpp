#include "inference/sampling/screen.h"

#include <array>
#include <cmath>
#include <utility>

#include "inference/sampling/points.h"
#include "runtime/platform/interrupts.h"
#include "runtime/platform/parallel.h"
#include "support/containers.h"

namespace rcudaenv::inference {
namespace {

constexpr int batches_in_half = 4;
constexpr i64 most_chains = 512;

struct Moments {
  double count = 0;
  double sum = 0;
  double squares = 0;

  void add(double x) {
    ++count;
    sum += x;
    squares += x * x;
  }
  double variance() const { return (squares - sum * sum / count) / (count - 1); }
};

// Split R-hat, and an effective sample size from the means of batches.
class Mixer {
 public:
  explicit Mixer(i64 batch_length) : length_(static_cast<double>(batch_length)) {}

  void add_batch(double sum, double squares) {
    batches_.add(sum / length_);
    half_ = {half_.count + length_, half_.sum + sum, half_.squares + squares};
    if (half_.count < batches_in_half * length_) return;
    halves_.add(half_.sum / half_.count);
    within_ += std::exchange(half_, {}).variance();
  }

  Mixing result() const {
    const double within = within_ / halves_.count;
    const double total = within * (1 - 1 / (batches_in_half * length_)) + halves_.variance();
    return {std::sqrt(total / within), batches_.count * total / batches_.variance()};
  }

 private:
  double length_;
  Moments half_;
  Moments halves_;
  Moments batches_;
  double within_ = 0;
};

// A bounded function of the draws stands in for their ranks.
Mixing screen_variable(const double* x, i64 iterations, i64 chains) {
  const i64 length = iterations / (i64{2} * batches_in_half);
  if (length == 0) return {NAN, NAN};
  Vector some(255);
  for (i64 k = 0; k < count_of(some); ++k)
    item(some, k) = x[k * iterations * chains / count_of(some)];
  if (!are_finite(some)) return {NAN, NAN};
  const double centre = quantile(some, 0.5);
  const double scale = quantile(some, 0.95) - quantile(some, 0.05);

  Mixer plain(length);
  Mixer folded(length);
  const i64 taken = std::min(chains, most_chains);
  for (i64 batch = 0; batch < taken * 2 * batches_in_half; ++batch) {
    const auto [chain, within] = std::div(batch, i64{2} * batches_in_half);
    const double* first = x + chain * iterations + within * length;
    double sum = 0;
    double sizes = 0;
    double squares = 0;
#pragma omp simd reduction(+ : sum, sizes, squares)
    for (i64 i = 0; i < length; ++i) {
      const double y = (first[i] - centre) / (std::abs(first[i] - centre) + scale);
      sum += y;
      sizes += std::abs(y);
      squares += y * y;
    }
    plain.add_batch(sum, squares);
    folded.add_batch(sizes, squares);
  }
  const Mixing a = plain.result();
  const Mixing b = folded.result();
  return {std::max(a.rhat, b.rhat),
          std::min(a.ess, b.ess) * static_cast<double>(chains) / static_cast<double>(taken)};
}

}  // namespace

std::vector<Mixing> screen(const double* draws, i64 iterations, i64 chains, i64 variables) {
  std::vector<Mixing> all(static_cast<size_t>(variables));
  const i64 each = iterations * chains;
  interrupts::for_each_slice(variables, 1 + 50000000 / each, [&](i64 first, i64 count) {
    parallel_for(count, 1 + 50000 / each, [&](i64 begin, i64 end) {
      for (i64 k = first + begin; k < first + end; ++k)
        item(all, k) = screen_variable(draws + k * each, iterations, chains);
    });
  });
  return all;
}

}  // namespace rcudaenv::inference
