// Where it would matter if two of a kernel's arguments shared memory.
#pragma once

#include <vector>

#include "compiler/ir/statements.h"

namespace rcudaenv {

// The kernel reads one argument and writes another, as if they were apart.
struct Hazard {
  int read, written;  // positions among its parameters

  // In a grid of one dimension, each thread touches only its own elements of the two, and reads
  // each before it writes it. Then they can be one array.
  bool is_elementwise = false;
};

std::vector<Hazard> find_hazards(const compiler::KernelBody& body);

}  // namespace rcudaenv
