// The No-U-Turn sampler (Hoffman and Gelman, 2014), with multinomial sampling and the generalised
// criterion (Betancourt, 2017). A chain is a state machine that asks for one gradient at a time, so
// a launch takes each chain one leapfrog step further, wherever it is in its tree.
#pragma once

#include <rcudaenv/core/block.h>
#include <rcudaenv/math/random.h>

#include "inference/sampling/chain_memory.h"

namespace rcudaenv::inference {

struct Leapfrog : BlockDefaults {
  static constexpr int max_threads = largest_crew;
  static constexpr int blocks_per_multiprocessor = 2;

  Evaluations sets;
  Transform transform;
  const WindowMemory* window;
  u64 key;
  int size;  // of a position

  ChainState* states;
  int* progress;    // [chain]: its iterations so far, and one more once it rests
  double* vectors;  // [vector][chain][element]
  double* roots;    // [chain][parameter]

  Need evaluator;  // who is asked first
  int crew_size;
  int chains_per_block;

  RCUDAENV_INLINE void operator()(ThreadBlock block) const;
};

class Chain {
 public:
  RCUDAENV_INLINE Chain(const Leapfrog& all, Crew crew, int number)
      : all_(all), memory_(*all.window), crew_(crew), number_(number), state_(all.states[number]) {}

  RCUDAENV_INLINE void advance() {
    Need need = all_.sets.needs[number_];
    if (state_.phase == Phase::rest || need == Need::host) return;
    need = state_.phase == Phase::leap || state_.phase == Phase::end_probe ? take_answer(need)
                                                                           : Need::nothing;
    if (need != Need::host) need = go_on();

    crew_.sync();
    if (crew_.member() != 0) return;
    all_.states[number_] = state_;
    all_.progress[number_] = state_.iteration + (state_.phase == Phase::rest ? 1 : 0);
    all_.sets.needs[number_] = need;
    all_.sets.signals[number_].endless_row = 0;
  }

 private:
  // A rise in energy that only a failure of the integrator can explain.
  static constexpr double divergence = 1000;

  // The momenta at the two ends of a run of points, in the order of travel, and the sum of all.
  struct Span {
    double* first;
    double* last;
    double* sum;
  };

  enum class Outcome { goes_on, ends, diverges, is_rejected };
  enum RandomUse : unsigned { for_momentum, for_point, for_direction };

  RCUDAENV_INLINE double* at(int vector) const {
    return all_.vectors + (i64{vector} * all_.sets.count + number_) * all_.size;
  }

  RCUDAENV_INLINE Span span(int depth) const {
    const int first = first_span + 3 * depth;
    return {at(first), at(first + 1), at(first + 2)};
  }

  RCUDAENV_INLINE i64 own_parameters() const { return i64{number_} * all_.sets.size; }

  template <class F>
  RCUDAENV_INLINE void each(const F& f) const {
    crew_.each(all_.size, f);
  }

  // A position and the vector that follows it.
  RCUDAENV_INLINE void copy_point(int to, int from) const {
    each([&, x = at(to), y = at(from), g = at(to + 1), h = at(from + 1)](int i) RCUDAENV_LAMBDA {
      const double gradient = h[i];
      x[i] = y[i];
      g[i] = gradient;
    });
  }

  RCUDAENV_INLINE Pair uniforms(RandomUse use, int which) const {
    const Words bits = philox({{static_cast<unsigned>(number_),
                                static_cast<unsigned>(memory_.first_iteration + state_.iteration),
                                static_cast<unsigned>(which), use}},
                              all_.key);
    return {uniform_from(bits.at[0], bits.at[1]), uniform_from(bits.at[2], bits.at[3])};
  }

  // Multiplies by I + U diag(stretches) U', in place.
  RCUDAENV_INLINE void stretch(double* x) const {
    constexpr int batch = MetricView::batch;
    const MetricView& metric = memory_.metric;
    const i64 size = all_.size;
    for (int first = 0; first < metric.rank; first += batch) {
      const double* u = metric.directions + first * size;
      Totals<batch> along = crew_.sum<batch>(all_.size, [&](int i) RCUDAENV_LAMBDA {
        Totals<batch> products{};
        RCUDAENV_UNROLL
        for (int k = 0; k < batch; ++k) products.at[k] = u[k * size + i] * x[i];
        return products;
      });
      for (int k = 0; k < batch; ++k) along.at[k] *= metric.stretches[first + k];
      each([&](int i) RCUDAENV_LAMBDA {
        double sum = x[i];
        RCUDAENV_UNROLL
        for (int k = 0; k < batch; ++k) sum = fused(u[k * size + i], along.at[k], sum);
        x[i] = sum;
      });
    }
  }

  RCUDAENV_INLINE void find_force(const double* gradient) const {
    double* force = at(tip_force);
    each([&, scales = memory_.metric.scales](int i)
             RCUDAENV_LAMBDA { force[i] = scales[i] * gradient[i]; });
    stretch(force);
  }

  RCUDAENV_INLINE double constrain(int vector) const {
    return all_.transform.constrain(crew_, at(vector), all_.sets.parameters + own_parameters(),
                                    all_.roots + own_parameters());
  }

  // Returns whether the host must be asked instead.
  RCUDAENV_INLINE Need take_answer(Need need) {
    const double* gradient = all_.sets.gradients + own_parameters();
    double* pulled = at(tip_gradient);
    all_.transform.pull(crew_, at(tip), all_.sets.parameters + own_parameters(),
                        all_.roots + own_parameters(), gradient, pulled);
    const auto zero_if_finite = [&](int i) RCUDAENV_LAMBDA { return Totals<1>{{pulled[i] * 0}}; };
    const double given = all_.sets.values[number_];
    const double value =
        given + state_.log_jacobian + crew_.sum<1>(all_.size, zero_if_finite).at[0];
    if (need == Need::device && (!is_finite(value) || all_.sets.signals[number_].endless_row != 0))
      return Need::host;

    if (state_.phase == Phase::end_probe) {
      state_.sample_value = need == Need::rejected ? not_a_number() : value;
      state_.phase = Phase::rest;
      return Need::nothing;
    }
    const Outcome outcome = need == Need::rejected ? Outcome::is_rejected : add_point(value);
    if (outcome != Outcome::goes_on) end_iteration(outcome);
    return Need::nothing;
  }

  // Asks for the next gradient, if there is one to ask for.
  RCUDAENV_INLINE Need go_on() {
    if (state_.phase == Phase::rest) return Need::nothing;
    if (state_.phase == Phase::start) start_iteration();
    if (state_.phase == Phase::leap) {
      move_tip();
    } else {
      state_.phase = Phase::end_probe;
    }
    state_.log_jacobian = constrain(tip);
    return is_finite(state_.log_jacobian) ? all_.evaluator : Need::answered;
  }

  RCUDAENV_INLINE void start_iteration() {
    find_force(at(sample_gradient));
    const Span root = span(0);
    const Totals<1> squares = crew_.sum<1>(all_.size, [&](int i) RCUDAENV_LAMBDA {
      const Pair u = uniforms(for_momentum, i);
      const double momentum = normals_from(u.first, u.second).first;
      at(tip)[i] = at(tail)[i] = at(sample)[i];
      at(tail_force)[i] = at(tip_force)[i];
      at(tip_momentum)[i] = root.first[i] = root.last[i] = root.sum[i] = momentum;
      return Totals<1>{{momentum * momentum}};
    });
    state_.phase = Phase::leap;
    state_.first_energy = state_.sample_energy = squares.at[0] / 2 - state_.sample_value;
    state_.log_weight = state_.acceptance = 0;
    state_.subtree_log_weight = -infinity();
    state_.depth = state_.point = 0;
  }

  // The first half of a leapfrog step.
  RCUDAENV_INLINE void move_tip() {
    ++state_.point;
    const double step = state_.step;
    double* change = at(velocity);
    each([&, momentum = at(tip_momentum), force = at(tip_force)](int i)
             RCUDAENV_LAMBDA { change[i] = momentum[i] = fused(step / 2, force[i], momentum[i]); });
    stretch(change);
    each([&, position = at(tip), scales = memory_.metric.scales](int i)
             RCUDAENV_LAMBDA { position[i] = fused(step * scales[i], change[i], position[i]); });
  }

  // The second half, and then the point's place in the tree. The spans are a binary counter: there
  // is one at each depth at which the number of points has a bit, and a carry joins two.
  RCUDAENV_INLINE Outcome add_point(double value) {
    int carries = 0;
    while ((state_.point >> carries & 1) != 0) ++carries;
    const Span joined = span(carries);
    find_force(at(tip_gradient));
    const double half_step = state_.step / 2;
    double* momentum = at(tip_momentum);
    const double* force = at(tip_force);
    const Totals<1> squares = crew_.sum<1>(all_.size, [&](int i) RCUDAENV_LAMBDA {
      const double p = fused(half_step, force[i], momentum[i]);
      momentum[i] = joined.first[i] = joined.last[i] = joined.sum[i] = p;
      return Totals<1>{{p * p}};
    });
    const double energy = squares.at[0] / 2 - value;
    const double log_weight = state_.first_energy - energy;
    if (!(log_weight > -divergence) || !is_finite(log_weight)) return Outcome::diverges;
    state_.acceptance += log_weight > 0 ? 1 : RCUDAENV_LIBM(exp)(log_weight);

    const Pair u = uniforms(for_point, state_.point);
    state_.subtree_log_weight = log_sum(state_.subtree_log_weight, log_weight);
    if (u.first < RCUDAENV_LIBM(exp)(log_weight - state_.subtree_log_weight)) {
      copy_point(candidate, tip);
      state_.candidate_value = value;
      state_.candidate_energy = energy;
    }
    const bool doubles_tree = carries > state_.depth;
    RCUDAENV_NO_UNROLL
    for (int depth = 0; depth < carries; ++depth) {
      if (doubles_tree && depth == carries - 1) take_subtree(u.second);
      if (turns_on_joining(span(depth), joined)) return Outcome::ends;
    }
    if (state_.depth == memory_.window.max_depth) return Outcome::ends;
    if (doubles_tree && uniforms(for_direction, carries).first < 0.5) turn_round(joined);
    return Outcome::goes_on;
  }

  static RCUDAENV_INLINE double log_sum(double x, double y) {
    return (x > y ? x : y) + RCUDAENV_LIBM(log1p)(RCUDAENV_LIBM(exp)(-magnitude(x - y)));
  }

  // The subtree is whole and has no U-turn within it. The draw favours it over the older points.
  RCUDAENV_INLINE void take_subtree(double uniform) {
    if (uniform < RCUDAENV_LIBM(exp)(state_.subtree_log_weight - state_.log_weight)) {
      copy_point(sample, candidate);
      state_.sample_value = state_.candidate_value;
      state_.sample_energy = state_.candidate_energy;
    }
    state_.log_weight = log_sum(state_.log_weight, state_.subtree_log_weight);
    state_.subtree_log_weight = -infinity();
    ++state_.depth;
  }

  // Puts `earlier` in front of `later`. Each with the nearest point of the other is tested too,
  // since the whole may have come full circle.
  RCUDAENV_INLINE bool turns_on_joining(Span earlier, Span later) const {
    const Totals<6> products = crew_.sum<6>(all_.size, [&](int i) RCUDAENV_LAMBDA {
      const double a = earlier.first[i];
      const double b = earlier.last[i];
      const double c = later.first[i];
      const double d = later.last[i];
      const double whole = earlier.sum[i] + later.sum[i];
      const double to_c = earlier.sum[i] + c;
      const double from_b = later.sum[i] + b;
      later.first[i] = a;
      later.sum[i] = whole;
      return Totals<6>{{whole * a, whole * d, to_c * a, to_c * c, from_b * b, from_b * d}};
    });
    bool turns = false;
    for (const double x : products.at) turns = turns || !(x > 0);
    return turns;
  }

  // Goes on from the other end. With the momenta reversed, time always runs forwards.
  RCUDAENV_INLINE void turn_round(Span tree) const {
    const auto swap = [](double& x, double& y, double sign) RCUDAENV_LAMBDA {
      const double old = x;
      x = sign * y;
      y = sign * old;
    };
    each([&](int i) RCUDAENV_LAMBDA {
      swap(at(tip)[i], at(tail)[i], 1);
      swap(at(tip_force)[i], at(tail_force)[i], 1);
      swap(tree.first[i], tree.last[i], -1);
      tree.sum[i] = -tree.sum[i];
      at(tip_momentum)[i] = tree.last[i];
    });
  }

  RCUDAENV_INLINE void end_iteration(Outcome outcome) {
    const Window& window = memory_.window;
    const double acceptance = state_.acceptance / state_.point;
    Tally& tally = state_.tally;
    tally.acceptance += acceptance;
    tally.divergences += outcome == Outcome::diverges ? 1 : 0;
    tally.rejections += outcome == Outcome::is_rejected ? 1 : 0;
    tally.cut_off += state_.depth == window.max_depth ? 1 : 0;
    if (window.gain > 0) {  // Robbins and Monro (1951)
      const double gain = window.gain / RCUDAENV_LIBM(sqrt)(state_.iteration + 1.0);
      state_.step *= RCUDAENV_LIBM(exp)(gain * (acceptance - window.target));
      if (state_.iteration >= window.iterations / 2)
        tally.log_step += RCUDAENV_LIBM(log)(state_.step);
    }
    if (number_ < window.keeping_chains) keep_for_metric();
    if (memory_.out.draws != nullptr) record(acceptance, outcome == Outcome::diverges);
    state_.phase = ++state_.iteration < window.iterations ? Phase::start : Phase::rest;
  }

  RCUDAENV_INLINE void keep_for_metric() const {
    const Window& window = memory_.window;
    const int left = window.iterations - 1 - state_.iteration;
    if (left % window.thinning != 0 || left / window.thinning >= window.kept) return;
    const i64 first = (i64{number_} * window.kept + left / window.thinning) * all_.size;
    each([&](int i) RCUDAENV_LAMBDA {
      memory_.kept_positions[first + i] = at(sample)[i];
      memory_.kept_gradients[first + i] = at(sample_gradient)[i];
    });
  }

  RCUDAENV_INLINE void record(double acceptance, bool diverges) const {
    const DrawArrays& out = memory_.out;
    const i64 iterations = memory_.window.iterations;
    const i64 draw = number_ * iterations + state_.iteration;
    constrain(sample);
    const double* parameters = all_.sets.parameters + own_parameters();
    crew_.each(out.variables, [&](int k) RCUDAENV_LAMBDA {
      out.draws[k * iterations * all_.sets.count + draw] = parameters[out.places[k]];
    });
    if (crew_.member() != 0) return;
    out.real[DrawArrays::lp][draw] = state_.sample_value;
    out.real[DrawArrays::accept_stat][draw] = acceptance;
    out.real[DrawArrays::energy][draw] = state_.sample_energy;
    out.count[DrawArrays::treedepth][draw] = state_.depth;
    out.count[DrawArrays::n_leapfrog][draw] = state_.point;
    out.count[DrawArrays::divergent][draw] = diverges ? 1 : 0;
  }

  const Leapfrog& all_;
  const WindowMemory& memory_;
  Crew crew_;
  int number_;
  ChainState state_;
};

RCUDAENV_INLINE void Leapfrog::operator()(ThreadBlock block) const {
  const int first = static_cast<int>(block.index) * chains_per_block;
#ifdef __CUDACC__
  const int chain = first + static_cast<int>(threadIdx.x) / crew_size;
  if (chain < sets.count) Chain(*this, {crew_size}, chain).advance();
#else
  for (int chain = first; chain < lesser(first + chains_per_block, sets.count); ++chain)
    Chain(*this, {}, chain).advance();
#endif
}

}  // namespace rcudaenv::inference
