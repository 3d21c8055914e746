// A likelihood compiled for one purpose: its kernel's source, and the host's work around that.
#pragma once

#include <memory>
#include <tuple>

#include "compiler/differentiate.h"
#include "compiler/given.h"
#include "compiler/signature.h"
#include "likelihood/outer_products.h"
#include "likelihood/slot_map.h"
#include "likelihood/staged_work.h"

namespace rcudaenv {

using compiler::Signature;

struct Purpose {
  int order;       // of the derivatives
  bool is_by_row;  // each row's results, unweighted, rather than their sums
  compiler::Precision precision;
  bool is_for_gpu;
  bool is_single_task;

  auto key() const { return std::tuple(order, is_by_row, precision, is_for_gpu, is_single_task); }
};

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
  StagedWork& staged() { return *staged_; }
  i64 slots() const { return slots_; }

  // Where the kernel's results belong. By row, all are in `stored`.
  std::vector<int> outputs;
  SlotMap tallied;
  SlotMap scattered;
  SlotMap stored;
  std::vector<std::pair<int, int>> from_products;  // a slot, and its place among the tallies
  int tally_slots = 0;                             // those of `tallied`, and then the products

  // Writes the kernel().parameters numbers of one task.
  void pack(const double* parameters, double* task);

 private:
  std::vector<compiler::Effect> route(std::vector<compiler::Share> sums, const Purpose& purpose);
  void add_product(const OuterProduct& product, int width, std::vector<compiler::Effect>& effects);

  compiler::Graph graph_;
  compiler::Lowered lowered_;
  std::optional<StagedWork> staged_;
  compiler::RowFunction kernel_;
  std::string code_;
  std::optional<compiler::Given> given_;
  int parameters_;
  i64 slots_ = 0;
  std::vector<double> inputs_;
};

}  // namespace rcudaenv
