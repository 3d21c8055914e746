// What a term's value can change with.
#pragma once

#include "compiler/ir/slot_map.h"
#include "compiler/ir/unit.h"

namespace rcudaenv::compiler {

// The inputs that these terms read themselves. A lookup counts as reading all that its index can
// reach.
SlotMap inputs_read(const Terms& terms);

// Whether it reads an input in any way, even one that has no derivative.
bool depends_on_inputs(Term x);

// Whether the value looks up an input at a position that comes from the data.
bool looks_up_by_data(Term value);

// A bound on the entries of the upper triangle of a likelihood's Hessian, in the parameters, that
// aren't always zero. It leaves out those of two different keys, of which a row has only a few.
double dense_entries(const Unit& unit);

}  // namespace rcudaenv::compiler
