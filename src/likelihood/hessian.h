// Assembles the Hessian in the parameters, from the rows' entries of half the Hessian in the
// inputs.
#pragma once

#include <functional>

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

// Gives room for the values of a pattern.
using SparseRoom = std::function<double*(const SparsePattern& pattern)>;

class HessianAssembler {
 public:
  HessianAssembler(const compiler::Unit& unit, compiler::HessianEntries entries);

  // The entries' slots are in `sums`, and `hoisted` is from HostWork::derivatives(). Several
  // threads may write dense Hessians at once.
  void write_dense(const double* sums, const double* hoisted, double* out) const;
  void write_sparse(const double* sums, const double* hoisted, const SparseRoom& room);

 private:
  // A parameter that a hoisted value depends on, and the place of that derivative in `hoisted`.
  struct Partial {
    int parameter;
    int place;
  };

  template <class Add>
  void for_each_addend(const double* sums, const double* hoisted, const Add& add) const;
  void find_pattern(const double* sums, const double* hoisted);

  const compiler::Unit* unit_;
  compiler::HessianEntries direct_;             // in two parameters
  compiler::HessianEntries chained_;            // in order of their rows, which are hoisted values
  std::vector<std::vector<Partial>> partials_;  // by hoisted value
  SparsePattern pattern_;
  std::vector<int> places_;  // of each addend in the pattern
};

}  // namespace rcudaenv
