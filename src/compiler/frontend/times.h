// R's arithmetic on dates, date-times and time differences, which the IR holds as bare numbers.
#pragma once

#include "compiler/frontend/lowering.h"

namespace rcudaenv::compiler {

// The arguments of the user's call of R's function `name`, in one unit where R converts them. It
// refuses those whose numbers would depend on a unit that the code doesn't fix.
Arguments in_common_units(Lowering& lowering, const std::string& name, Arguments arguments);

// What that call gives, from the bare `result` for those arguments.
Value with_time(Lowering& lowering, const std::string& name, const Arguments& arguments,
                const Value& result);

// Refuses `x` if R would pick its unit from the data.
void check_has_unit(const Lowering& lowering, const Value& x);

}  // namespace rcudaenv::compiler
