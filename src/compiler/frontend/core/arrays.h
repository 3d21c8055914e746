// Arrays in memory, for a program with effects. A value may be a *reference* to one, and then
// reading or assigning its elements is a statement.
#pragma once

#include "compiler/frontend/core/lowering.h"

namespace rcudaenv::compiler {

// Makes a reference. `extents` is empty for a vector.
Value refer_to(Lowering& lowering, KernelArray& array, Kind kind, const Terms& extents);

// The checked index of the element that the subscripts pick, or none unless each is one number.
Term place_of(Lowering& lowering, const Value& x, const Arguments& subscripts);

// The element at an index, here and now.
Term load(Lowering& lowering, const KernelArray& array, Term place);

// A store or an atomic operation. The latter gives what was there before.
Term write(Lowering& lowering, Op op, KernelArray& array, Term place, Term value,
           bool is_new_at_each_step = false);

// In R a function changes only its own copy of a vector. This refuses an assignment that would make
// the difference visible.
void check_may_assign(const Lowering& lowering, const KernelArray& array);

// Refuses an effect in the generator of a long vector, which may run any number of times.
void refuse_if_deferred(const Lowering& lowering);

// Fails where `index` is outside 1 to `extent`. `axis` is -1 for a lone subscript.
void check_index(Lowering& lowering, const std::string& array, int axis, Term index, Term extent,
                 bool allows_missing);

}  // namespace rcudaenv::compiler
