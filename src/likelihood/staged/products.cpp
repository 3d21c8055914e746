#include "likelihood/staged/products.h"

#include "runtime/device/built_in.h"

namespace rcudaenv {
namespace {

using compiler::Axis;
using compiler::Predictor;
using compiler::StagedSum;

// With this many weights for one pair of designs, the products of the designs' columns are formed
// once for all the weights. With fewer, each weight scales one design.
constexpr int many_weights = 16;

bool is_predictor(Axis x) { return x.kind == Axis::Kind::predictor; }

// Calls f(i, j, place) for the entries of X'WY that are kept: its rows one after another, or for
// X'WX the columns of its upper triangle.
template <class F>
void for_each_entry(int rows, int columns, bool is_symmetric, const F& f) {
  int place = 0;
  for (int outer = 0; outer < rows; ++outer) {
    for (int inner = 0; inner < (is_symmetric ? outer + 1 : columns); ++inner)
      is_symmetric ? f(inner, outer, place++) : f(outer, inner, place++);
  }
}

int place_quadratic(StageLayout& layout, const Predictor& x, const Predictor& y) {
  const int rows = count_of(x.coefficients);
  const int columns = count_of(y.coefficients);
  const bool is_symmetric = x.design == y.design;
  const int first = layout.reserve(is_symmetric ? i64{rows} * (rows + 1) / 2 : i64{rows} * columns);
  for_each_entry(rows, columns, is_symmetric, [&](int i, int j, int place) {
    layout.add_entry(first + place, input_of(x, i), input_of(y, j));
    if (is_symmetric && i != j) layout.add_entry(first + place, input_of(x, j), input_of(y, i));
  });
  return first;
}

int place_linear(StageLayout& layout, const Predictor& x, int input) {
  const int first = layout.reserve(count_of(x.coefficients));
  for (int j = 0; j < count_of(x.coefficients); ++j)
    layout.add_entry(first + j, input_of(x, j), input);
  return first;
}

LeftKind kind_of(const std::vector<LeftOperand>& left, bool is_exact) {
  if (is_exact) return LeftKind::exact_pair;
  const auto is_pair = [](const LeftOperand& x) { return x.second != ones_column; };
  return any_of(left, is_pair) ? LeftKind::pair : LeftKind::single;
}

}  // namespace

std::vector<ProductSum> place_products(StageLayout& layout) {
  const compiler::Stages& stages = layout.stages();
  std::vector<ProductSum> placed;
  for (StagedSum sum : stages.sums) {
    if (!is_predictor(sum.row) || sum.column.kind == Axis::Kind::key) continue;
    if (!is_predictor(sum.column)) {
      placed.push_back(
          {sum, place_linear(layout, stages.predictor(sum.row), input_of(sum.column))});
      continue;
    }
    if (stages.predictor(sum.row).design > stages.predictor(sum.column).design)
      std::swap(sum.row, sum.column);
    placed.push_back(
        {sum, place_quadratic(layout, stages.predictor(sum.row), stages.predictor(sum.column))});
  }
  return placed;
}

CrossProduct::CrossProduct(Device& device, const std::vector<LeftOperand>& left,
                           const std::vector<RightOperand>& right, bool is_exact)
    : device_(&device),
      lefts_(count_of(left)),
      rights_(count_of(right)),
      kind_(kind_of(left, is_exact)),
      left_(device.allocate_copy(left)),
      right_(device.allocate_copy(right)) {
  std::vector<Square> squares;
  for (int i = 0; i < lefts_; i += product_side) {
    const int end = std::min(i + product_side, lefts_);
    int least_rank = item(left, i).rank;
    for (int k = i; k < end; ++k) least_rank = std::min(least_rank, item(left, k).rank);
    for (int j = 0; j < rights_; j += product_side) {
      const int last = std::min(j + product_side, rights_) - 1;
      if (item(right, last).rank < least_rank) continue;
      squares.push_back({i, j});
      cost_ += (end - i + 8.0) * (last - j + 8.0);  // loading an operand counts too
    }
  }
  square_count_ = count_of(squares);
  squares_ = device.allocate_copy(squares);
}

Operands CrossProduct::operands() const {
  return {left_.as<const LeftOperand>(), right_.as<const RightOperand>(), lefts_, rights_};
}

bool CrossProduct::only_reads() const {
  return device_->is_gpu() && lefts_ == 1 && kind_ == LeftKind::single;
}

i64 CrossProduct::blocks_per_part() const {
  return only_reads() ? divide_up(rights_, CrossMultiplyOne::width) : square_count_;
}

// Squares at an edge take less time, so a GPU needs several waves of blocks. A CPU's parts depend
// on the work alone, and not on the number of threads.
void CrossProduct::start(i64 rows, std::size_t working_bytes) {
  const int multiprocessors = device_->info().multiprocessors;
  const i64 blocks = !device_->is_gpu() ? 64
                                        : i64{multiprocessors} * (only_reads()        ? 24
                                                                  : square_count_ > 4 ? 18
                                                                                      : 6);
  const std::size_t part_bytes = doubles(i64{lefts_} * rights_);
  const i64 most = std::min(rows / (device_->is_gpu() ? 128 : 1024),
                            static_cast<i64>(working_bytes / part_bytes));
  parts_ = static_cast<int>(std::max<i64>(std::min(blocks / blocks_per_part(), most), 1));
  partials_ = device_->allocate_zeros(part_bytes * static_cast<std::size_t>(parts_));
}

void CrossProduct::add(const Tile& tile) {
  const i64 rows = tile.end - tile.first;
  const i64 part_rows = divide_up(divide_up(rows, parts_), 32) * 32;
  const LaunchShape shape{divide_up(rows, part_rows) * blocks_per_part(), product_threads};
  const double cost =
      cost_ / static_cast<double>(blocks_per_part()) * static_cast<double>(part_rows);
  if (only_reads()) {
    return launch(*device_,
                  CrossMultiplyOne{{}, tile, operands(), part_rows, partials_.as<double>()}, shape,
                  cost);
  }
  const auto run = [&](auto kernel) {
    kernel = {{},
              tile,
              operands(),
              squares_.as<const Square>(),
              square_count_,
              part_rows,
              partials_.as<double>()};
    launch(*device_, kernel, shape, cost);
  };
  if (kind_ == LeftKind::single) run(CrossMultiply<LeftKind::single>{});
  if (kind_ == LeftKind::pair) run(CrossMultiply<LeftKind::pair>{});
  if (kind_ == LeftKind::exact_pair) run(CrossMultiply<LeftKind::exact_pair>{});
}

void CrossProduct::finish(double* results) {
  const Buffer partials = std::move(partials_);
  const int threads = device_->is_gpu() && parts_ > 4 ? AddParts::max_threads : AddParts::per_block;
  launch(*device_, AddParts{{}, operands(), partials.as<const double>(), parts_, results},
         {divide_up(i64{lefts_} * rights_, AddParts::per_block), threads},
         AddParts::per_block * (50.0 + 10 * parts_));
}

Products::Products(Device& device, const StageLayout& layout, const std::vector<ProductSum>& sums,
                   int tasks)
    : device_(&device), layout_(&layout), tasks_(tasks) {
  add_predictions();
  add_cross_products(sums);
}

bool Products::reads_ones() const {
  for (int number = 0; number < count_of(predictions_); ++number) {
    if (contains(layout_->design(number), ones_column)) return true;
  }
  return any_of(cross_products_,
                [](const CrossProduct& x) { return x.kind() != LeftKind::single; });
}

void Products::add_predictions() {
  const compiler::Stages& stages = layout_->stages();
  std::vector<std::vector<Predict::Output>> outputs(stages.designs.size());
  int coefficients = 0;
  for (int task = 0; task < tasks_; ++task) {
    for (int k = 0; k < count_of(stages.predictors); ++k) {
      const Predictor& predictor = item(stages.predictors, k);
      item(outputs, predictor.design).push_back({coefficients, layout_->slot_column(task, k)});
      coefficients += count_of(predictor.coefficients);
    }
  }
  for (int number = 0; number < count_of(outputs); ++number) {
    const std::vector<ColumnId>& design = layout_->design(number);
    predictions_.push_back({device_->allocate_copy(design), count_of(design),
                            device_->allocate_copy(item(outputs, number)),
                            count_of(item(outputs, number))});
  }
}

// All that multiplies one design goes in one product, so that the design is read once.
void Products::add_cross_products(const std::vector<ProductSum>& sums) {
  const compiler::Stages& stages = layout_->stages();
  std::map<std::pair<int, int>, std::vector<RightOperand>> quadratic;  // weights, by their designs
  std::map<int, std::vector<LeftOperand>> linear;
  for (int task = 0; task < tasks_; ++task) {
    for (const auto& [sum, first] : sums) {
      const int design = stages.predictor(sum.row).design;
      const ColumnId weight = layout_->slot_column(task, sum.slot);
      const int place = task * layout_->results() + first;
      if (is_predictor(sum.column)) {
        quadratic[{design, stages.predictor(sum.column).design}].push_back({weight, place});
      } else {
        linear[design].push_back({weight, ones_column, place});
      }
    }
  }

  std::map<int, std::vector<LeftOperand>> by_design;
  for (const auto& [designs, weights] : quadratic) {
    const std::vector<ColumnId>& x = layout_->design(designs.first);
    const std::vector<ColumnId>& y = layout_->design(designs.second);
    const bool is_symmetric = designs.first == designs.second;
    if (count_of(weights) >= many_weights) {
      std::vector<LeftOperand> pairs;
      for_each_entry(count_of(x), count_of(y), is_symmetric, [&](int i, int j, int place) {
        pairs.push_back({item(x, i), item(y, j), place});
      });
      cross_products_.emplace_back(*device_, pairs, weights, layout_->is_exact());
      continue;
    }
    for (int i = 0; i < count_of(x); ++i) {
      for (const RightOperand& weight : weights) {
        by_design[designs.second].push_back({weight.column, item(x, i),
                                             weight.place + (is_symmetric ? i : i * count_of(y)),
                                             is_symmetric ? i : -1});
      }
    }
  }
  for (const auto& [design, weights] : linear) append(by_design[design], weights);

  for (const auto& [design, left] : by_design) {
    std::vector<RightOperand> right;
    for (const ColumnId column : layout_->design(design))
      right.push_back({column, count_of(right), count_of(right)});
    cross_products_.emplace_back(*device_, left, right, layout_->is_exact());
  }
}

void Products::predict(const Tile& tile, const double* coefficients) const {
  const i64 rows = tile.end - tile.first;
  for (const auto& [design, width, outputs, count] : predictions_) {
    const int block_rows = device_->is_gpu() && width > 32 ? product_side : Predict::max_rows;
    const Predict kernel{{},    tile,         design.as<const ColumnId>(),
                         width, coefficients, outputs.as<const Predict::Output>(),
                         count, block_rows,   layout_->is_exact()};
    const double row_cost = (std::min(count, product_side) + 8.0) * width;
    if (device_->is_gpu() && count <= PredictFew::max_outputs) {
      launch(*device_, PredictFew{{}, kernel}, {divide_up(rows, product_threads), product_threads},
             row_cost * product_threads);
    } else {
      launch(*device_, kernel,
             {divide_up(rows, block_rows) * divide_up(count, product_side), product_threads},
             row_cost * block_rows);
    }
  }
}

}  // namespace rcudaenv
