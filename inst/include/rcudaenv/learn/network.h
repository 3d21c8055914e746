// A multilayer network with tanh between its layers, for one tile of rows in one block.
//
// The tile has every layer's units, and stays in shared memory from the inputs to the gradient.
// In the backward pass, each layer's adjoints overwrite its values. A layer's weights are [input,
// output], and its biases follow.
#pragma once

#include <rcudaenv/learn/lanes.h>

namespace rcudaenv::learn {

constexpr int row_groups = tile_rows / lane_count;

// Where a block adds up its tiles' gradients.
struct GradientSink {
  float* sums;
  bool is_first;

  RCUDAENV_INLINE void add(int at, float x) const { sums[at] = is_first ? x : sums[at] + x; }
  RCUDAENV_INLINE GradientSink from(int at) const { return {sums + at, is_first}; }
};

// Adds the sum over the rows of each of `count` units.
RCUDAENV_INLINE void add_row_sums(float* tile, int count, GradientSink sink) {
  each_task(count, [&](int unit) RCUDAENV_LAMBDA {
    Dot sum{};
    RCUDAENV_UNROLL_BY_2
    for (int group = 0; group < row_groups; ++group)
      sum = add_dot(lanes_at(tile, unit, group), all_lanes(1), sum);
    sink.add(unit, total_of(sum));
  });
}

// For each of `To` units and each row, sums `From` units times their weights. A task has four
// units and one or two groups of rows, so that each number that it loads serves four or eight
// products. Then it calls finish(unit, group, sum).
template <int From, int To, bool IsBackward, int Span, class Finish>
RCUDAENV_INLINE void propagate(float* from, const float* __restrict__ weights,
                               const Finish& finish) {
  constexpr int span = on_gpu && To < 64 ? 1 : Span;
  constexpr int across = row_groups / span;
  each_task(To / 4 * across, [&](unsigned task) RCUDAENV_LAMBDA {
    const int unit = static_cast<int>(task / across * 4);
    const int group = static_cast<int>(task % across);
    Lanes sums[4][span] = {};
    RCUDAENV_UNROLL_BY_2
    for (int k = 0; k < From; k += 4) {
      Four square[4];
      RCUDAENV_UNROLL
      for (int i = 0; i < 4; ++i) {
        square[i] = four_at(weights + (IsBackward ? (unit + i) * From + k : (k + i) * To + unit));
      }
      RCUDAENV_UNROLL
      for (int i = 0; i < 4 * span; ++i) {
        const Lanes x = lanes_at(from, k + i / span, group + i % span * across);
        RCUDAENV_UNROLL
        for (int j = 0; j < 4; ++j) {
          const float weight = IsBackward ? square[j][i / span] : square[i / span][j];
          sums[j][i % span] = add_product(x, weight, sums[j][i % span]);
        }
      }
    }
    RCUDAENV_UNROLL
    for (int i = 0; i < 4 * span; ++i)
      finish(unit + i / span, group + i % span * across, sums[i / span][i % span]);
  });
  sync_block();
}

// The forward pass for a layer where there are too few units for tasks of four to fill a GPU's
// block.
template <int From, int To, class Finish>
RCUDAENV_INLINE void propagate_to_few(float* from, const float* __restrict__ weights,
                                      const Finish& finish) {
  each_task(To * row_groups, [&](unsigned task) RCUDAENV_LAMBDA {
    const int unit = static_cast<int>(task / row_groups);
    const int group = static_cast<int>(task % row_groups);
    Lanes sum{};
    RCUDAENV_UNROLL_BY_8
    for (int k = 0; k < From; ++k)
      sum = add_product(lanes_at(from, k, group), weights[k * To + unit], sum);
    finish(unit, group, sum);
  });
  sync_block();
}

// Adds each input times each output's adjoint, summed over the rows. Neighbouring tasks have
// neighbouring outputs.
template <int Inputs, int Outputs>
RCUDAENV_INLINE void add_products(float* inputs, float* adjoints, GradientSink sink) {
  constexpr int span =
      !on_gpu
          ? 2
          : (Inputs * Outputs < 1024 ? 1 : (Inputs % 8 == 0 && Inputs * Outputs >= 4096 ? 8 : 4));
  constexpr int across = Outputs / 4;
  each_task(Inputs / span * across, [&](unsigned task) RCUDAENV_LAMBDA {
    const int input = static_cast<int>(task / across * span);
    const int output = static_cast<int>(task % across);
    Dot sums[span][4] = {};
    RCUDAENV_NO_UNROLL
    for (int group = 0; group < row_groups; ++group) {
      Lanes adjoint[4];
      RCUDAENV_UNROLL
      for (int j = 0; j < 4; ++j) adjoint[j] = lanes_at(adjoints, output + j * across, group);
      RCUDAENV_UNROLL
      for (int i = 0; i < span; ++i) {
        const Lanes x = lanes_at(inputs, input + i, group);
        RCUDAENV_UNROLL
        for (int j = 0; j < 4; ++j) sums[i][j] = add_dot(x, adjoint[j], sums[i][j]);
      }
    }
    RCUDAENV_UNROLL
    for (int i = 0; i < span; ++i) {
      RCUDAENV_UNROLL
      for (int j = 0; j < 4; ++j)
        sink.add((input + i) * Outputs + output + j * across, total_of(sums[i][j]));
    }
  });
}

// An actor and its critic differ only in their last layer, so the code for the hidden layers is
// compiled once for both.
enum class Layers { all, hidden, last };

template <int... Widths>
struct Network;

template <int Last>
struct Network<Last> {
  static constexpr int size = 0;
  static constexpr int units = padded(Last);
  static constexpr int first_output = 0;
};

template <int First, int Second, int... Rest>
struct Network<First, Second, Rest...> {
  using Later = Network<Second, Rest...>;
  static constexpr int features = First;
  static constexpr int inputs = padded(First);
  static constexpr int outputs = padded(Second);
  static constexpr int own_size = (inputs + 1) * outputs;
  static constexpr int size = own_size + Later::size;
  static constexpr int units = inputs + Later::units;
  static constexpr int first_output = inputs + Later::first_output;
  static constexpr bool is_last = sizeof...(Rest) == 0;

  // A `Span` of 1 spreads the work over twice the threads.
  template <Layers Which, int Span = 2>
  static RCUDAENV_INLINE void forward(const float* weights, float* tile) {
    float* next = tile + inputs * tile_stride;
    const auto finish = [&](int unit, int group, Lanes sum) RCUDAENV_LAMBDA {
      sum = add_product(all_lanes(1), weights[inputs * outputs + unit], sum);
      set_lanes(next, unit, group, is_last ? sum : tanh_of(sum));
    };
    if constexpr (is_among<Which> && on_gpu && outputs <= 8) {
      propagate_to_few<inputs, outputs>(tile, weights, finish);
    } else if constexpr (is_among<Which>) {
      propagate<inputs, outputs, false, Span>(tile, weights, finish);
    }
    if constexpr (!is_last) Later::template forward<Which, Span>(weights + own_size, next);
  }

  // The caller has replaced the outputs by their adjoints.
  template <Layers Which, bool IsFirst = true>
  static RCUDAENV_INLINE void backward(const float* weights, float* tile, GradientSink sink) {
    float* next = tile + inputs * tile_stride;
    if constexpr (!is_last)
      Later::template backward<Which, false>(weights + own_size, next, sink.from(own_size));
    if constexpr (is_among<Which>) {
      add_products<inputs, outputs>(tile, next, sink);
      add_row_sums(next, outputs, sink.from(inputs * outputs));
      sync_block();
    }
    if constexpr (is_among<Which> && !IsFirst) {
      propagate<outputs, inputs, true, 2>(
          next, weights, [&](int unit, int group, Lanes sum) RCUDAENV_LAMBDA {
            set_lanes(tile, unit, group, tanh_adjoint(sum, lanes_at(tile, unit, group)));
          });
    }
  }

 private:
  template <Layers Which>
  static constexpr bool is_among = Which == Layers::all || is_last == (Which == Layers::last);
};

}  // namespace rcudaenv::learn
