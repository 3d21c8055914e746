// Finds out whether all of a block's threads must reach a kernel's barriers.
#pragma once

#include <set>

#include "compiler/ir/schedule.h"

namespace rcudaenv::compiler {

struct Barriers {
  bool are_sure = true;       // all of a block's threads reach each one, unless one has failed
  std::set<int> conditional;  // the sites of the barriers that a thread may skip
};

Barriers find_barriers(const Block& kernel);

}  // namespace rcudaenv::compiler
