// A likelihood compiled for one purpose: its kernel's source, and the host's work around that.
#pragma once

#include <memory>
#include <tuple>

#include "compiler/autodiff/differentiate.h"
#include "compiler/codegen/given.h"
#include "compiler/codegen/signature.h"
#include "compiler/codegen/skeleton.h"
#include "likelihood/hoisted_work.h"
#include "likelihood/outer_products.h"
#include "likelihood/slot_map.h"

namespace rcudaenv {

using compiler::Signature;

struct Purpose {
  int order;       // of the derivatives
  bool is_by_row;  // each row's results, unweighted, rather than their sums
  compiler::Precision precision;
  bool is_for_gpu;
  compiler::Tasking tasking;

  // The parameters are followed by a direction, and the value is the slope along that.
  bool is_directional = false;

  // Otherwise each row repeats the work on the parameters, and the host has none.
  bool is_staged = true;

  auto key() const {
    return std::tuple(order, is_by_row, precision, is_for_gpu, tasking, is_directional, is_staged);
  }
};

// The host's work before and after a kernel. Each thread needs its own copy.
class HostWork {
 public:
  HostWork(StagedWork staged, compiler::Given given, int parameters);

  StagedWork& staged() { return staged_; }

  // Writes the RowFunction's `parameters` numbers for one task.
  void pack(const double* parameters, double* task);

  HostWork for_another_thread() const;

 private:
  StagedWork staged_;
  compiler::Given given_;
  int parameters_;
  std::vector<double> inputs_;
};

constexpr int max_hessian_inputs = 5000;

// Throws a CompileError if there are more.
void check_hessian_inputs(i64 inputs);

class Program {
 public:
  // The results are a flat array: these, and then those of derivative_sums().
  enum Slot {
    value_slot,
    failure_slot,  // how many rows fail, or by row the site of the failure
    detail_slot,
    derivatives_slot
  };

  static std::unique_ptr<Program> build(const Signature& signature, const Purpose& purpose);

  Program(const Signature& signature, const Purpose& purpose, int short_vector);

  const compiler::RowFunction& kernel() const { return kernel_; }
  const std::string& code() const { return code_; }
  const compiler::Lowered& lowered() const { return lowered_; }
  HostWork& host_work() { return *host_work_; }
  const Purpose& purpose() const { return purpose_; }
  i64 slots() const { return slots_; }

  // Where the kernel's results belong. By row, all are in `stored`.
  std::vector<int> outputs;
  SlotMap accumulated;
  SlotMap scattered;
  SlotMap stored;
  std::vector<std::pair<int, int>> from_products;  // a slot, and its place among the accumulators
  int accumulator_slots = 0;                       // those of `accumulated`, and then the products

 private:
  std::vector<compiler::Effect> route(std::vector<compiler::Share> sums);
  void add_product(const OuterProduct& product, int width, std::vector<compiler::Effect>& effects);

  Purpose purpose_;
  compiler::Ir ir_;
  compiler::Lowered lowered_;
  compiler::RowFunction kernel_;
  std::string code_;
  std::optional<HostWork> host_work_;
  i64 slots_ = 0;
};

}  // namespace rcudaenv
