// Runs a Program's kernel on a device.
#pragma once

#include <functional>

#include "likelihood/data.h"
#include "likelihood/program.h"
#include "likelihood/reduction.h"

namespace rcudaenv {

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
  LoadedProgram(std::unique_ptr<Program> program, const Data& data);

  Program& program() { return *program_; }

  // Calls use(task, sums, staged) for each, with program().slots() sums, from several threads at
  // once. Unless the program is for separate tasks, they must all have the same places.
  using UseSums = std::function<void(std::size_t task, const double* sums, StagedWork& staged)>;
  void sum(const std::vector<Task>& tasks, const Resamples& resamples, const UseSums& use);

  // Calls use(chunk, results) for each chunk of places. The results are [slot][place], packed as
  // program().stored says.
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
  void share_out(i64 tasks, const std::function<void(i64 first, i64 end, HostWork&)>& body);
  bool collects() const { return program_->accumulator_slots + program_->scattered.size() > 0; }

  std::unique_ptr<Program> program_;
  const Data* data_;
  std::shared_ptr<const Module> module_;
  RowKernels kernels_{};
  std::vector<HostWork> helpers_;  // one for each thread
  std::vector<Sum> outputs_;       // kept, since fresh pages take longer than filling them
};

}  // namespace rcudaenv
