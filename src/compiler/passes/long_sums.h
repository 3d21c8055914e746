// Takes a prior apart. Each long loop of independent steps that it adds up can run as a kernel,
// with a row for each step. The host interprets the rest.
#pragma once

#include <map>

#include "compiler/ir/ir.h"

namespace rcudaenv::compiler {

struct PriorPart {
  Term value;
  Term failed;
};

// The prior is the rest plus the rows of each part, and it fails if any of those does.
struct PriorParts {
  PriorPart rest;
  std::map<int, PriorPart> by_rows;  // by their number
  std::vector<int> sums;             // the steps of each sum that they took, in order
};

// The parts by rows are in terms of `row`, which counts from 0.
PriorParts find_long_sums(PriorPart whole, Term row);

}  // namespace rcudaenv::compiler
