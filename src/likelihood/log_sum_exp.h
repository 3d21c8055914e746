// cudaLog(): the example of a hand-written kernel. It has a row function (log_sum_exp_row.h) and a
// layout for its parameters. The data, streaming and reduction are those of a compiled model.
#pragma once

#include <vector>

#include "likelihood/data.h"

namespace rcudaenv {

// A set's `a` or `b` in host memory: a vector, or a row of a matrix.
struct Coefficients {
  Column values;
  int stride;

  double operator[](int term) const { return values[i64{term} * stride]; }
};

struct ParameterSet {
  static constexpr int max_terms = 100000;

  Coefficients a;
  Coefficients b;
  int terms;
};

// Sets that are listed one by one, or else the rows of two matrices, of which the first is listed.
struct ParameterSets {
  std::vector<ParameterSet> listed;
  i64 count;

  bool are_rows() const { return count > static_cast<i64>(listed.size()); }
  ParameterSet operator[](i64 i) const;
};

// For each set, the sum over rows of log(sum(exp(a + b * t))), where t is the data's one column.
std::vector<Sum> log_sum_exp(const Data& data, const ParameterSets& sets);

}  // namespace rcudaenv
