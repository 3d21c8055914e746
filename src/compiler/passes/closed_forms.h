// Frees a loop's steps from each other, where they only pass values on. A loop that keeps its
// previous element, or fills a vector, then shows which elements each step links.
#pragma once

#include "compiler/ir/ir.h"

namespace rcudaenv::compiler {

// The same values, with a formula in place of each such variable or element.
Terms with_closed_forms(const Terms& roots);

// A term of an outermost loop that uses none of its variables, at the step `position`. That may be
// a real, and arithmetic on indices then becomes real too.
Term in_step(const Scope& loop, Term x, Term position);

}  // namespace rcudaenv::compiler
