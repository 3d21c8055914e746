// Finds the pairs of a kernel's arguments for which it would matter if they were the same memory.
#pragma once

#include "compiler/ir/statements.h"

namespace rcudaenv::compiler {

// The kernel reads one argument and writes another, and assumes that they don't overlap.
struct Hazard {
  int read, written;  // positions among its parameters

  // In a grid of one dimension, each thread touches only its own elements of the two, and reads
  // each before it writes it. Then they can be one array.
  bool is_elementwise = false;
};

std::vector<Hazard> find_hazards(const KernelBody& body);

}  // namespace rcudaenv::compiler
