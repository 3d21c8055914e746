// What can be known of a kernel's barriers before it runs.
#pragma once

#include <set>

#include "compiler/ir/schedule.h"

namespace rcudaenv::compiler {

struct Barriers {
  bool are_sure = true;       // all of a block's threads come to each, unless one has failed
  std::set<int> conditional;  // the sites of those that a thread may pass by
};

Barriers find_barriers(const Block& kernel);

}  // namespace rcudaenv::compiler
