// The IR as text, for people and tests to read. Nothing parses it.
#pragma once

#include "compiler/ir/unit.h"

namespace rcudaenv::compiler {

// The unit, in any of its forms, without the nodes that it doesn't use. Values are numbered in
// order of appearance, so equal programs have equal text. A name's letter gives its type: x for a
// real, s for a single, i for an index and m for a mask. Inputs start with $.
std::string to_text(const Unit& unit);

// A C++ expression with all the bits of x.
std::string literal(double x);

std::string buffer_name(int buffer);

// What a function is given: its arguments, and then the buffer for its result if that is an array.
std::string call_operands(Terms arguments, const Terms& results, const std::vector<int>& buffers,
                          const std::function<std::string(Term)>& name);

}  // namespace rcudaenv::compiler
