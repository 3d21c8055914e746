// Runs one of a likelihood's compiled kernels on a device.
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

// Integer arrays, as a RowMemory has them.
struct Resamples {
  const Array* draws = nullptr;
  const Array* units = nullptr;
  i64 unit_count = 0;
};

class LoadedProgram {
 public:
  LoadedProgram(std::unique_ptr<compiler::CompiledLikelihood> program, const Data& data);

  compiler::CompiledLikelihood& program() { return *program_; }

  // Calls use(task, sums, work) for each task, with the sums of all the slots, from several threads
  // at once. Unless the program is for separate tasks, they must all have the same places.
  using UseSums =
      std::function<void(std::size_t task, const double* sums, compiler::HostWork& work)>;
  void sum(const std::vector<Task>& tasks, const Resamples& resamples, const UseSums& use);

  // Calls use(chunk, results) for each chunk of places. The results are [slot][place], packed as
  // the unit's `layout.stored` says.
  using UseChunk = std::function<void(RowRange chunk, const double* results)>;
  void by_row(const double* parameters, RowRange places, const UseChunk& use);

 private:
  // Tasks that go in one launch, and their packed parameters.
  struct Batch {
    std::vector<Task> tasks;
    std::vector<double> packed;
  };

  RowMemory memory_for(const Resamples& resamples) const;
  std::vector<Band> bands_for(const std::vector<Task>& tasks, RowRange span) const;
  int most_accumulator_blocks() const;

  // These leave the skeleton's sums in outputs_.
  void run(RowMemory memory, const Batch& batch, int accumulator_blocks);
  void run_window(RowMemory memory, const Window& window, const Batch& batch,
                  int accumulator_blocks);
  void run_collecting(RowMemory memory, const Batch& batch, double* sums);

  void sum_batch(const Batch& batch, const Resamples& resamples, const UseSums& use);
  void for_each_range(i64 tasks,
                      const std::function<void(i64 first, i64 end, compiler::HostWork&)>& body);
  const compiler::SumLayout& layout() const { return program_->unit.layout; }
  bool collects() const { return layout().accumulator_slots + layout().scattered.size() > 0; }

  std::unique_ptr<compiler::CompiledLikelihood> program_;
  const Data* data_;
  std::shared_ptr<const Module> module_;
  RowKernels kernels_{};
  std::vector<compiler::HostWork> helpers_;  // one for each thread
  std::vector<Sum> outputs_;  // reused, since new pages cost more than writing to them
};

}  // namespace rcudaenv
