// Which formulas a function is lowered with.
#pragma once

namespace rcudaenv::compiler {

enum class Precision {
  quick,    // short formulas, which give NaN where they would be wrong
  exact,    // R's answer everywhere, and better where R overflows or underflows
  literal,  // exact, but overflowing and underflowing as R does
};

}  // namespace rcudaenv::compiler
