// A kernel's arrays: its arguments and shared memory. A name for one is a reference.
#pragma once

#include "compiler/frontend/builtins.h"

namespace rcudaenv::compiler {

// `extents` is empty for a vector.
Value refer_to(Lowering& lowering, KernelArray& array, Kind kind, const Terms& extents);

// Whether it is a vector that is better kept in a thread's memory than in its registers.
bool suits_memory(const Value& x);
Value copy_to_memory(Lowering& lowering, const std::string& name, const Value& x, Kind kind);

// cumsum() and its kin by a loop, for a vector that suits memory.
Value cumulate_in_memory(Lowering& lowering, const Value& x, Term neutral,
                         const std::function<Term(Term before, Term element)>& combine);

// Where the subscripts are single numbers, the index of that element, which has been checked.
// Otherwise none.
Term place_of(Lowering& lowering, const Value& x, const Arguments& subscripts);

// The element at an index, here and now.
Term load(Lowering& lowering, const KernelArray& array, Term place);

// `x[...] <- value`.
void store_elements(Lowering& lowering, const Value& x, const Arguments& subscripts,
                    const Value& value);

// A store or an atomic operation. The latter gives what was there before.
Term write(Lowering& lowering, Op op, KernelArray& array, Term place, Term value,
           bool is_new_at_each_step = false);

// Fails where `index` is outside 1 to `extent`. `axis` is -1 for a lone subscript.
void check_index(Lowering& lowering, const std::string& array, int axis, Term index, Term extent,
                 bool allows_missing);

}  // namespace rcudaenv::compiler
