// A generated row function on a device, and its launches.
#pragma once

#include <functional>

#include "compiler/driver.h"
#include "likelihood/data.h"
#include "likelihood/reduction.h"

namespace rcudaenv {

// One evaluation: a set of parameters, the rows to sum, and the resample that weights them.
struct Task {
  const double* parameters;
  RowRange places;
  i64 resample = 0;
};

// Tasks that go in one launch, and their packed parameters.
struct Batch {
  std::vector<Task> tasks;
  std::vector<double> packed;
  Buffer on_device{};  // a copy of those for several launches, or none

  // If it is set, the tasks have no parameters here, and their sums stay on the device.
  ResidentTasks* resident = nullptr;

  RowRange span() const;
};

// The last few row functions stay loaded after their models have gone, since a script often makes
// one model after another. This lets them go.
void forget_recent_rows();

class LoadedRow {
 public:
  LoadedRow(const compiler::CompiledLikelihood& program, const Data& data);
  LoadedRow(const compiler::CompiledStage& stage, const Data& data);

  // What any launch needs to know, with no sums and no tile.
  RowMemory memory() const;

  const RowKernels& kernels() const { return kernels_; }

  // How many of a GPU's threads the batch's longest task takes, in teams of at most `team_blocks`.
  i64 threads_for(const Batch& batch, int team_blocks) const;

  // Adds the skeleton's sums over the window to `outputs`, as reduce() does. `accumulator_blocks`
  // is 0 if there are no accumulators.
  void run(RowMemory memory, const Window& window, const Batch& batch, int accumulator_blocks,
           std::vector<Sum>& outputs) const;

  // Calls use(chunk, results) for each chunk of places. The results are [slot][place].
  using UseChunk = std::function<void(RowRange chunk, const double* results)>;
  void by_row(const std::vector<double>& packed, int slots, RowRange places,
              const UseChunk& use) const;

 private:
  LoadedRow(const compiler::RowFunction& row, const std::string& code, bool has_separate_tasks,
            const Data& data);

  std::vector<Band> bands_for(const std::vector<Task>& tasks, RowRange span, int team_blocks) const;

  const compiler::RowFunction* row_;
  bool has_separate_tasks_;
  const Data* data_;
  std::shared_ptr<const Module> module_;
  RowKernels kernels_{};
};

}  // namespace rcudaenv
