// R's arithmetic on dates, date-times and time differences, which the IR holds as bare numbers.
#pragma once

#include "compiler/frontend/core/lowering.h"

namespace rcudaenv::compiler {

// Converts the arguments of a call of R's function `name` to one unit, where R would. It refuses a
// call whose numbers would depend on a unit that the code doesn't fix.
Arguments in_common_units(Lowering& lowering, const std::string& name, Arguments arguments);

// Gives the bare `result` of that call the class and unit that R would.
Value with_time(Lowering& lowering, const std::string& name, const Arguments& arguments,
                const Value& result);

// Refuses `x` if R would pick its unit from the data.
void check_has_unit(const Lowering& lowering, const Value& x);

}  // namespace rcudaenv::compiler
