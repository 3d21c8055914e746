// Runs the stages around a row function (compiler/ir/staging.h), a tile of rows at a time.
#pragma once

#include "likelihood/loaded_row.h"
#include "likelihood/staged/keyed_sums.h"
#include "likelihood/staged/products.h"

namespace rcudaenv {

// Whether the rows' keys are few enough to be sorted and kept, and can't change unnoticed.
bool can_keep_keys(const compiler::Unit& unit, const Data& data);

class StageRunner : NonCopyable {
 public:
  // It reads the keys of all the rows. KeyedSums explains `is_frugal`.
  StageRunner(const compiler::CompiledLikelihood& program, const Data& data, bool is_frugal);

  // Whether a column that they came from has been changed since, as a user's array may be.
  bool has_stale_keys() const;

  StageLayout& layout() { return layout_; }
  int coefficients() const { return coefficients_; }  // of a task
  int max_tasks() const;

  // All but the last are on the device.
  struct Arrays {
    const double* coefficients;  // [task][predictor][column]
    double* results;             // [task][place]
    Buffer& tile;                // made if it is too small
  };

  // Calls `run_rows` for each tile of `places`. It waits only if the data are streamed.
  using RunRows = std::function<void(const RowMemory& memory, const Window& window)>;
  void sum(RowMemory memory, RowRange places, int tasks, const Arrays& arrays,
           const RunRows& run_rows);

 private:
  std::vector<KeyValues> read_keys() const;
  i64 tile_numbers(bool has_many_tasks) const;
  Tiling tiling_for(i64 rows, int tasks);
  Buffer addresses_in(const Window& window) const;
  void prepare(RowMemory memory, const Window& window, const Tile& tile) const;

  const compiler::CompiledLikelihood* program_;
  const Data* data_;
  StageLayout layout_;
  int coefficients_ = 0;
  std::optional<LoadedRow> preparation_;
  std::vector<ProductSum> product_sums_;
  std::optional<Products> products_;  // for the last number of tasks
  std::vector<const Array*> key_columns_;
  u64 key_writes_ = 0;
  Tiling keyed_tiling_{};
  std::optional<KeyedSums> keyed_;
};

}  // namespace rcudaenv
