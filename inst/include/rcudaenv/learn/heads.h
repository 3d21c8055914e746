// The distributions of actions, given one row of an actor's outputs. Each has:
//   choose(row, draws, is_greedy, taken)   draws an action
//   assess(row, taken)                     its Assessment
//   differentiate(row, taken, adjoints)    replaces the outputs by their adjoints
//   deliver(taken, bounds, actions)        writes it as the environment takes it
#pragma once

#include <rcudaenv/agents/launch.h>
#include <rcudaenv/learn/lanes.h>

namespace rcudaenv::learn {

struct Outputs {
  // In a tile. The adjoints of the log standard deviations go after the padded outputs.
  float* first;
  const float* log_sds;  // among the weights
  const int* allowed;    // or null

  RCUDAENV_INLINE float& operator[](int unit) const { return first[unit * tile_stride]; }
};

// Of one action. The same type holds the adjoints of these two numbers.
struct Assessment {
  float log_density;
  float entropy;
};

// One component's logits. A mask that rules out every choice is ignored.
class Softmax {
 public:
  RCUDAENV_INLINE Softmax(Outputs row, int start, int count)
      : row_(row), start_(start), end_(start + count) {
    for (int k = start_; k < end_ && row.allowed != nullptr; ++k)
      has_mask_ = has_mask_ || row.allowed[k] != 0;
    each([&](int k) RCUDAENV_LAMBDA { best_ = best_ < 0 || row_[k] > row_[best_] ? k : best_; });
    top_ = row_[best_];
    float total = 0;
    each([&](int k) RCUDAENV_LAMBDA { total += RCUDAENV_LIBM(expf)(row_[k] - top_); });
    log_total_ = RCUDAENV_LIBM(logf)(total);
  }

  RCUDAENV_INLINE bool allows(int k) const { return !has_mask_ || row_.allowed[k] != 0; }
  RCUDAENV_INLINE float log_p(int k) const { return row_[k] - top_ - log_total_; }
  RCUDAENV_INLINE int best() const { return best_; }

  RCUDAENV_INLINE float entropy() const {
    float sum = 0;
    each([&](int k) RCUDAENV_LAMBDA { sum -= RCUDAENV_LIBM(expf)(log_p(k)) * log_p(k); });
    return sum;
  }

  // Any probability that rounding leaves over goes to the most likely choice.
  RCUDAENV_INLINE int at_quantile(double left) const {
    for (int k = start_; k < end_; ++k) {
      left -= allows(k) ? RCUDAENV_LIBM(expf)(log_p(k)) : 0;
      if (left < 0) return k;
    }
    return best_;
  }

 private:
  template <class F>
  RCUDAENV_INLINE void each(const F& f) const {
    RCUDAENV_NO_UNROLL
    for (int k = start_; k < end_; ++k) {
      if (allows(k)) f(k);
    }
  }

  Outputs row_;
  int start_, end_;
  int best_ = -1;
  bool has_mask_ = false;
  float top_ = 0;
  float log_total_ = 0;
};

// Independent categorical components. `taken` counts from 0.
template <int... Sizes>
struct Categorical {
  static constexpr int components = sizeof...(Sizes);
  static constexpr int outputs = (Sizes + ...);
  static constexpr int log_sds = 0;
  using Action = int;

  static RCUDAENV_INLINE void choose(Outputs row, env::Draws draws, bool is_greedy, float* taken) {
    each_component(row, [&](int component, int start, int, const Softmax& p) RCUDAENV_LAMBDA {
      const int k = is_greedy ? p.best() : p.at_quantile(draws.uniform(component, 0));
      taken[component] = static_cast<float>(k - start);
    });
  }

  static RCUDAENV_INLINE Assessment assess(Outputs row, const float* taken) {
    Assessment all{0, 0};
    each_component(row, [&](int component, int start, int, const Softmax& p) RCUDAENV_LAMBDA {
      all.log_density += p.log_p(start + static_cast<int>(taken[component]));
      all.entropy += p.entropy();
    });
    return all;
  }

  static RCUDAENV_INLINE void differentiate(Outputs row, const float* taken, Assessment adjoints) {
    each_component(row, [&](int component, int start, int end, const Softmax& p) RCUDAENV_LAMBDA {
      const int chosen = start + static_cast<int>(taken[component]);
      const float entropy = p.entropy();
      RCUDAENV_NO_UNROLL
      for (int k = start; k < end; ++k) {
        const float log_p = p.log_p(k);
        const float chance = RCUDAENV_LIBM(expf)(log_p);
        const float adjoint = adjoints.log_density * ((k == chosen ? 1.0F : 0.0F) - chance) -
                              adjoints.entropy * chance * (log_p + entropy);
        row[k] = p.allows(k) ? adjoint : 0;
      }
    });
  }

  static RCUDAENV_INLINE void deliver(const float* taken, const double* /*bounds*/, int* actions) {
    for (int k = 0; k < components; ++k) actions[k] = static_cast<int>(taken[k]) + 1;
  }

 private:
  template <class F>
  static RCUDAENV_INLINE void each_component(Outputs row, const F& f) {
    constexpr int sizes[] = {Sizes...};
    RCUDAENV_NO_UNROLL
    for (int k = 0, start = 0; k < components; start += sizes[k++])
      f(k, start, start + sizes[k], Softmax(row, start, sizes[k]));
  }
};

// Independent normals, whose log standard deviations are weights of their own. Outputs of -1 and 1
// stand for the bounds.
template <int Count>
struct Gaussian {
  static constexpr int components = Count;
  static constexpr int outputs = Count;
  static constexpr int log_sds = padded(Count);
  using Action = double;

  static RCUDAENV_INLINE void choose(Outputs row, env::Draws draws, bool is_greedy, float* taken) {
    for (int k = 0; k < Count; ++k) {
      const double z = is_greedy ? 0 : normals_from(draws.uniform(k, 0), draws.uniform(k, 1)).first;
      taken[k] = row[k] + RCUDAENV_LIBM(expf)(row.log_sds[k]) * static_cast<float>(z);
    }
  }

  static RCUDAENV_INLINE Assessment assess(Outputs row, const float* taken) {
    constexpr float log_root_two_pi = 0.918938533F;
    Assessment all{0, 0};
    for (int k = 0; k < Count; ++k) {
      const float z = (taken[k] - row[k]) * RCUDAENV_LIBM(expf)(-row.log_sds[k]);
      all.log_density -= 0.5F * z * z + row.log_sds[k] + log_root_two_pi;
      all.entropy += 0.5F + row.log_sds[k] + log_root_two_pi;
    }
    return all;
  }

  static RCUDAENV_INLINE void differentiate(Outputs row, const float* taken, Assessment adjoints) {
    for (int k = 0; k < Count; ++k) {
      const float precision = RCUDAENV_LIBM(expf)(-row.log_sds[k]);
      const float z = (taken[k] - row[k]) * precision;
      row[k] = adjoints.log_density * z * precision;
      row[padded(Count) + k] = adjoints.log_density * (z * z - 1) + adjoints.entropy;
    }
  }

  // A NaN becomes the lower bound, and is noticed in the loss.
  static RCUDAENV_INLINE void deliver(const float* taken, const double* bounds, double* actions) {
    for (int k = 0; k < Count; ++k) {
      const double fraction = clamp(0.5 + 0.5 * taken[k], 1.0);
      actions[k] =
          lesser(bounds[k] + fraction * (bounds[Count + k] - bounds[k]), bounds[Count + k]);
    }
  }
};

}  // namespace rcudaenv::learn
