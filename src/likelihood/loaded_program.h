// Runs one of a likelihood's compiled programs on a device.
#pragma once

#include "likelihood/hessian.h"
#include "likelihood/stage_runner.h"

namespace rcudaenv {

// Integer arrays, as a RowMemory has them.
struct Resamples {
  const Array* draws = nullptr;
  const Array* units = nullptr;
  i64 unit_count = 0;
};

// Where a program keeps a task's sums, before they are added up by slot.
enum class SumArea { outputs, collected, staged };

// The arrays of tasks that stay on the device. Each is by task.
struct ResidentArrays {
  int tasks;
  const int* wanted;  // as in a ReducePlan
  Watch watch;        // with signals for each task
  const double* packed;
  const double* coefficients;
  Sum* outputs;
  double* collected;
  double* staged;
};

class LoadedProgram : NonCopyable {
 public:
  // If it `is_frugal`, it may throw TooManyKeys.
  LoadedProgram(std::unique_ptr<compiler::CompiledLikelihood> program, const Data& data,
                bool is_frugal);

  bool has_stale_keys() const { return stages_ && stages_->has_stale_keys(); }

  compiler::CompiledLikelihood& program() { return *program_; }
  HessianAssembler& hessian() { return hessian_; }

  bool are_finite(TaskSums sums);

  // Calls use(task, sums, work) for each task, from several threads at once. Unless the program is
  // for separate tasks, they must all have the same places.
  using UseSums = std::function<void(std::size_t task, TaskSums sums, compiler::HostWork& work)>;
  void sum(const std::vector<Task>& tasks, const Resamples& resamples, const UseSums& use);

  // Queues the same sums over all rows, and waits for nothing. The data must not be streamed.
  void queue_sums(const ResidentArrays& arrays);

  // How many numbers a task has in an area, and f(slot, area, position) for each that a slot needs.
  int size_of(SumArea area);
  template <class F>
  void for_each_addend(const F& f);

  // The results are packed as the unit's `layout.stored` says.
  void by_row(const double* parameters, RowRange places, const LoadedRow::UseChunk& use);

 private:
  std::size_t accumulator_budget() const;
  int most_accumulator_blocks(int tasks) const;
  int most_tasks(int limit) const;

  // These fill in `outputs_`, unless the batch is resident. `collected` is on the device.
  void run(RowMemory memory, const Batch& batch, const StageRunner::Arrays& staging,
           double* collected);
  void run_stages(const RowMemory& memory, const Batch& batch, const StageRunner::Arrays& staging,
                  int accumulator_blocks);

  std::vector<double> interpret(const double* parameters);
  void pack(Batch& batch);
  TaskSums gather(i64 task, double* sums);
  void sum_batch(const Batch& batch, const Resamples& resamples, const UseSums& use);
  void for_each_range(i64 tasks,
                      const std::function<void(i64 first, i64 end, compiler::HostWork&)>& body);
  const compiler::SumLayout& layout() const { return program_->unit.layout; }
  int collected_count() const { return layout().accumulator_slots + layout().scattered.size(); }
  int staged_count() { return stages_ ? stages_->layout().results() : 0; }

  std::unique_ptr<compiler::CompiledLikelihood> program_;
  const Data* data_;
  std::unique_ptr<LoadedRow> row_;       // null if the program is interpreted
  std::unique_ptr<StageRunner> stages_;  // or null
  HessianAssembler hessian_;
  std::vector<compiler::HostWork> helpers_;  // one for each thread

  // Each is by task. They are reused, since new pages cost more than writing to them.
  Batch batch_;
  std::vector<double> coefficients_;
  std::vector<Sum> outputs_;
  std::vector<double> collected_;
  std::vector<double> staged_;
};

template <class F>
void LoadedProgram::for_each_addend(const F& f) {
  const compiler::SumLayout& sinks = layout();
  for (int at = 0; at < count_of(sinks.outputs); ++at)
    f(item(sinks.outputs, at), SumArea::outputs, at);
  sinks.accumulated.for_each([&](int slot, int at) { f(slot, SumArea::collected, at); });
  for (const auto& [slot, at] : sinks.from_products) f(slot, SumArea::collected, at);
  sinks.scattered.for_each(
      [&](int slot, int at) { f(slot, SumArea::collected, sinks.accumulator_slots + at); });
  if (!stages_) return;
  for (const compiler::HessianEntry& x : stages_->layout().gradient)
    f(compiler::derivatives_slot + x.row, SumArea::staged, x.slot);
}

}  // namespace rcudaenv
