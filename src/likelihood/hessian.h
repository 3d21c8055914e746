// Assembles the Hessian in the parameters, from the rows' entries of half the Hessian in the
// inputs.
#pragma once

#include <functional>
#include <memory>

#include "compiler/ir/unit.h"

namespace rcudaenv {

constexpr int max_dense_parameters = 5000;

// Throws TooLarge if there are more.
void check_dense_hessian(i64 parameters);

// The upper triangle of a symmetric matrix with its whole diagonal, in compressed columns.
struct SparsePattern {
  std::vector<int> starts;  // [column], and then the end of the last
  std::vector<int> rows;    // rising within a column
};

// Gives room for the values of a pattern, which never changes.
using SparseRoom = std::function<double*(const std::shared_ptr<const SparsePattern>& pattern)>;

// What the rows of one task add up to.
struct TaskSums {
  const double* slots;   // the unit's
  const double* staged;  // the results of its stages

  // An entry's slot is one of the unit's, or the complement of a staged result's place.
  double operator[](int slot) const { return slot >= 0 ? slots[slot] : staged[~slot]; }
};

class HessianAssembler {
 public:
  HessianAssembler(const compiler::Unit& unit, const compiler::HessianEntries& staged);

  // If so, it divides its work among the host's threads, and only the main one may call it.
  bool is_large() const { return entries_.size() > 1 << 16; }

  // `hoisted` is from HostWork::derivatives().
  void write_dense(TaskSums sums, const double* hoisted, double* out) const;
  void write_sparse(TaskSums sums, const double* hoisted, const SparseRoom& room);

 private:
  // A parameter that a hoisted value depends on, and the place of that derivative in `hoisted`.
  struct Partial {
    int parameter;
    int place;
  };

  template <class Body>
  void for_columns(const Body& body) const;
  template <class Add>
  void for_each_chained(TaskSums sums, const double* hoisted, const Add& add) const;
  void find_pattern(TaskSums sums, const double* hoisted);

  const compiler::Unit* unit_;
  compiler::HessianEntries entries_;            // in the upper triangle, in order of their columns
  std::vector<i64> starts_;                     // [input], and then the end of the last
  std::vector<std::vector<Partial>> partials_;  // by hoisted value

  // Where each entry in two parameters goes in the pattern, and each addend of for_each_chained().
  std::shared_ptr<const SparsePattern> pattern_;
  std::vector<int> places_;
  std::vector<int> chained_places_;
};

}  // namespace rcudaenv
