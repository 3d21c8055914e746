#include "likelihood/resident_sum.h"

#include <rcudaenv/reduce/set_plan.h>

#include "likelihood/combine.h"
#include "runtime/device/built_in.h"

namespace rcudaenv {
namespace {

using compiler::SetPlace;
using compiler::SetWork;

// A CPU's block should take longer than waking a thread.
int sets_per_cpu_block(int sets, double cost) {
  constexpr double multiply_adds = 5e4;
  return static_cast<int>(std::clamp(multiply_adds / cost, 1.0, 1.0 * sets));
}

// The lists of one launch of Combine.
class Combination {
 public:
  // Returns the target's number.
  int add_target(Strided target) {
    targets_.push_back(target);
    addends_.emplace_back();
    return count_of(targets_) - 1;
  }

  void add(int target, Strided addend) { item(addends_, target).push_back(addend); }

  void queue(Device& device, int tasks, const int* wanted) const {
    const int count = count_of(targets_);
    if (count == 0) return;
    std::vector<int> starts{0};
    std::vector<Strided> all;
    for (const std::vector<Strided>& addends : addends_) {
      append(all, addends);
      starts.push_back(count_of(all));
    }
    constexpr double cost_of_addend = 10;
    const double cost = cost_of_addend * (count + count_of(all));
    int span = device.is_gpu() ? 1 : count;
    while (span < std::min(count, Combine::max_threads)) span *= 2;
    const int together =
        device.is_gpu() ? Combine::max_threads / span : sets_per_cpu_block(tasks, cost);

    const std::array lists{device.allocate_copy(targets_), device.allocate_copy(starts),
                           device.allocate_copy(all)};
    launch(device,
           Combine{{},
                   lists[0].as<const Strided>(),
                   count,
                   lists[1].as<const int>(),
                   lists[2].as<const Strided>(),
                   wanted,
                   tasks,
                   span,
                   together},
           {divide_up(tasks, together) * divide_up(count, span), Combine::max_threads},
           cost * together * span / count);
  }

 private:
  std::vector<Strided> targets_;
  std::vector<std::vector<Strided>> addends_;
};

class ResidentSum {
 public:
  ResidentSum(Device& device, const SetWork& work, const inference::Evaluations& sets)
      : device_(device), work_(work), sets_(sets) {
    plan_.sets = sets.count;
    plan_.wanted = reinterpret_cast<const int*>(sets.needs);
    plan_.watch = {sets.signals, device.mailbox().cancellation, 0, false};
    plan_.parameters = sets.parameters;
    plan_.gradients = sets.gradients;
    plan_.work = allocate(work.size);
    plan_.work_size = work.size;
    plan_.constants = constants_ = device.allocate_copy(work.constants).as<double>();

    gathering_.add_target({sets.values, 1});
    for (int i = 0; i < sets.size; ++i) gathering_.add_target({sets.gradients + i, sets.size});
  }

  void add(LoadedProgram& program, const SetWork::Part& part) {
    const compiler::Unit& unit = program.program().unit;
    if (program.program().interpreter) {
      return unit.layout.stored.for_each(
          [&](int slot, int at) { gather(slot, 0, in_work(part.sums + at)); });
    }
    const int first_seed = count_of(unit.hoisted.values) > 0 ? add_seeds(unit, part) : 0;
    const int outputs = 2 * program.size_of(SumArea::outputs);  // each is a Sum
    const int collected = program.size_of(SumArea::collected);
    const int staged = program.size_of(SumArea::staged);
    double* const totals = allocate(outputs);
    const ResidentArrays arrays{sets_.count,
                                plan_.wanted,
                                plan_.watch,
                                pack(part.packed),
                                pack(part.coefficients),
                                reinterpret_cast<Sum*>(totals),
                                allocate(collected),
                                allocate(staged)};
    program.for_each_addend([&](int slot, SumArea area, int at) {
      if (area == SumArea::collected) gather(slot, first_seed, {arrays.collected + at, collected});
      if (area == SumArea::staged) gather(slot, first_seed, {arrays.staged + at, staged});
      for (int half = 0; area == SumArea::outputs && half < 2; ++half)
        gather(slot, first_seed, {totals + (i64{2} * at + half), outputs});
    });
    kernels_.emplace_back(&program, arrays);
  }

  void queue() {
    queue_set_work("before", work_.cost_before);
    packing_.queue(device_, sets_.count, plan_.wanted);
    for (const auto& [program, arrays] : kernels_) program->queue_sums(arrays);
    gathering_.queue(device_, sets_.count, plan_.wanted);
    queue_set_work("after", work_.cost_after);
  }

  // What never changes is packed just once.
  void pack_constants() {
    const Capture::Pause now;
    constant_packing_.queue(device_, sets_.count, nullptr);
  }

 private:
  // So many zeros for each set. Products read the coefficients of sets that aren't wanted.
  double* allocate(int size) {
    Buffer buffer;
    {
      const Capture::Pause now;
      buffer = device_.allocate_zeros(doubles(i64{sets_.count} * size));
    }
    return buffer.as<double>();
  }

  Strided in_work(int at) const { return {plan_.work + at, work_.size}; }

  const double* pack(const std::vector<SetPlace>& places) {
    const int size = count_of(places);
    double* const packed = allocate(size);
    for (int i = 0; i < size; ++i) {
      const auto [area, at] = item(places, i);
      if (area == SetPlace::Area::constants) {
        constant_packing_.add(constant_packing_.add_target({packed + i, size}),
                              {constants_ + at, 0});
      } else {
        packing_.add(packing_.add_target({packed + i, size}),
                     area == SetPlace::Area::work ? in_work(at)
                                                  : Strided{sets_.parameters + at, sets_.size});
      }
    }
    return packed;
  }

  // Returns the number of the first target.
  int add_seeds(const compiler::Unit& unit, const SetWork::Part& part) {
    const int first = gathering_.add_target(in_work(part.sums));
    for (int i = 1; i < count_of(unit.hoisted.values); ++i)
      gathering_.add_target(in_work(part.sums + i));
    return first;
  }

  // A row that fails has the value NA, so the slots of failures aren't needed.
  void gather(int slot, int first_seed, Strided addend) {
    const int input = slot - compiler::derivatives_slot;
    if (slot == compiler::value_slot) gathering_.add(0, addend);
    if (input >= 0)
      gathering_.add(input < sets_.size ? 1 + input : first_seed + input - sets_.size, addend);
  }

  void queue_set_work(const char* name, double cost) {
    if (cost == 0) return;
    const int threads = device_.is_gpu() ? SetPlan::gpu_block_threads : 1;
    plan_.sets_per_block = device_.is_gpu() ? threads : sets_per_cpu_block(sets_.count, 4 * cost);
    const void* const arguments[] = {&plan_};
    const std::size_t sizes[] = {sizeof plan_};
    const std::shared_ptr<const Module> module = device_.load(work_.code);
    device_.launch(module->kernel(name),
                   LaunchShape{divide_up(sets_.count, plan_.sets_per_block), threads}.grid(),
                   {arguments, sizes, 1});
  }

  Device& device_;
  const SetWork& work_;
  const inference::Evaluations& sets_;
  SetPlan plan_{};
  double* constants_;
  Combination constant_packing_;
  Combination packing_;
  Combination gathering_;  // the value, the gradient, and then each program's seeds
  std::vector<std::pair<LoadedProgram*, ResidentArrays>> kernels_;
};

}  // namespace

void queue_resident_sum(Device& device, const std::vector<LoadedProgram*>& programs,
                        const SetWork& work, const inference::Evaluations& sets) {
  ResidentSum sum(device, work, sets);
  for (int i = 0; i < count_of(programs); ++i) sum.add(*item(programs, i), item(work.parts, i));
  sum.pack_constants();
  sum.queue();
}

}  // namespace rcudaenv
