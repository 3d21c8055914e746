// Work on large matrices, which the host does natively where it interprets the rest.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace rcudaenv::compiler {

struct Numbers {
  const double* data;
  int length;
};

// It writes the whole result. It may keep a state, but the result must depend only on the
// arguments. Only the main thread may run it.
using Routine = std::function<void(const std::vector<Numbers>& arguments, double* result)>;

// Makes the routine that the library calls by this name, for results of this length.
using MakeRoutine = Routine (*)(const std::string& name, int length);

}  // namespace rcudaenv::compiler
