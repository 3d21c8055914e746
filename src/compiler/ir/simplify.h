// Rewrites that apply as each node is made. None changes a result, even for NaN.
#pragma once

#include "compiler/ir/ir.h"

namespace rcudaenv::compiler {

// A simpler term for the node that is about to be made, or none.
Term simplify(const Node& node);

// The least and greatest values of an operation on indices.
std::pair<double, double> index_range(Op op, const Terms& args);

}  // namespace rcudaenv::compiler
