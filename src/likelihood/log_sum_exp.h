// The sum over rows of log(sum(exp(a + b * t))), for many parameter sets at once.
#pragma once

#include <rcudaenv/core/column.h>
#include <rcudaenv/math/sum.h>

#include <vector>

#include "runtime/device/device.h"

namespace rcudaenv {

// A set's `a` or `b` in host memory: a vector, or a row of a matrix.
struct Coefficients {
  const void* data;
  ElementType type;
  int stride;

  double operator[](int term) const { return Column{data, type}[i64{term} * stride]; }
};

struct ParameterSet {
  Coefficients a;
  Coefficients b;
  int terms;
};

// Takes the rows in as many pieces as they come in.
class LogSumExp {
 public:
  static constexpr int max_terms = 100000;

  explicit LogSumExp(std::vector<ParameterSet> sets);

  void add_rows(Device& device, Column t, i64 rows);
  double total(std::size_t set) const { return totals_[set].value(); }

 private:
  // A launch takes sets of one size, so the smaller ones are padded to the largest.
  struct Group {
    std::vector<std::size_t> members;
    int most_terms = 0;
  };

  std::vector<ParameterSet> sets_;
  std::vector<Group> groups_;  // by the power of two of their terms, which bounds the padding
  std::vector<Sum> totals_;
};

}  // namespace rcudaenv
