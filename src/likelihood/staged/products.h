// The matrix products of a staged sum: X B before the row function, and X'G and X'WX after it.
#pragma once

#include "likelihood/staged/layout.h"
#include "likelihood/staged/product_kernels.h"
#include "runtime/device/device.h"

namespace rcudaenv {

// A staged sum in a predictor that has no key, and where its results start.
struct ProductSum {
  compiler::StagedSum sum;
  int place;
};

// Gives all such sums their places in the layout.
std::vector<ProductSum> place_products(StageLayout& layout);

// One launch of CrossMultiply for each tile.
class CrossProduct {
 public:
  CrossProduct(Device& device, const std::vector<LeftOperand>& left,
               const std::vector<RightOperand>& right, bool is_exact);

  LeftKind kind() const { return kind_; }

  double cost() const { return cost_; }  // of a row, in multiply-adds

  // No tile that is added may have more than `rows`.
  void start(i64 rows, std::size_t working_bytes);
  void add(const Tile& tile);
  void finish(double* results);

 private:
  Operands operands() const;
  bool only_reads() const;  // CrossMultiplyOne suits it
  i64 blocks_per_part() const;

  Device* device_;
  int lefts_;
  int rights_;
  LeftKind kind_;
  int square_count_ = 0;
  double cost_ = 0;
  Buffer left_;
  Buffer right_;
  Buffer squares_;
  int parts_ = 0;
  Buffer partials_;
};

// The products for a certain number of tasks.
class Products {
 public:
  Products(Device& device, const StageLayout& layout, const std::vector<ProductSum>& sums,
           int tasks);

  int tasks() const { return tasks_; }
  bool reads_ones() const;

  // `coefficients` are on the device, as [task][predictor][column].
  void predict(const Tile& tile, const double* coefficients) const;

  std::vector<CrossProduct>& cross_products() { return cross_products_; }

 private:
  struct Prediction {
    Buffer design;
    int width;
    Buffer outputs;
    int output_count;
  };

  void add_predictions();
  void add_cross_products(const std::vector<ProductSum>& sums);

  Device* device_;
  const StageLayout* layout_;
  int tasks_;
  std::vector<Prediction> predictions_;
  std::vector<CrossProduct> cross_products_;
};

}  // namespace rcudaenv
