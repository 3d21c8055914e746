// Runs a loop's steps backwards, which reverse mode needs where they depend on each other.
//
// A row has little memory. So a long loop is cut into pieces, and only the state at the start of
// each is stored. Going backwards, each piece is run again and cut in the same way, until the
// pieces are single steps: see chapter 12 of Griewank and Walther (2008), "Evaluating Derivatives".
// All of that is ordinary IR, so it can be differentiated again.
#pragma once

#include "compiler/ir/unit.h"

namespace rcudaenv::compiler {

// What a pass backwards gives, or one step of it.
struct Backwards {
  Terms adjoints;
  Terms sums;
  std::vector<Contribution> contributions;
};

// `loop` has a count and no other condition. Its variables are the state, which goes forwards, and
// `adjoints`, which go backwards. `step` has the adjoints' next values, and what each step adds up.
Backwards run_backwards(const Scope& loop, const Terms& adjoints, const Backwards& step);

}  // namespace rcudaenv::compiler
