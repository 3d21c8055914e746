// What the built-ins do with lists.
//
// A list of single numbers whose length varies, or is too long to list, is held as their vector. So
// whatever takes a list also takes a vector, as the list of its elements.
#pragma once

#include "compiler/frontend/core/lowering.h"

namespace rcudaenv::compiler {

Value make_list(Ir& ir, const Arguments& parts);

bool has_names(const Value& x);

// The name that c() gives to one of the `count` elements of its argument `outer`.
std::string joined_name(const std::string& outer, const std::string& own, int position, int count);

// `x[[position + 1]]`, unchecked. In a list the position must be a constant.
Value element_of(const Value& x, Term position);

// All the elements, with their names. A function is its own only element.
Arguments elements_of(Lowering& lowering, const Value& x);

// c() of the `parts`, which is a list if any of them is a list or a function.
Value combine(Lowering& lowering, const Arguments& parts);

// `list[subscripts]`, and the list after `list[subscripts] <- value`.
Value sublist(Lowering& lowering, const Value& list, const Arguments& subscripts);
Value replace_sublist(Lowering& lowering, const Value& list, const Arguments& subscripts,
                      const Value& value);

}  // namespace rcudaenv::compiler
