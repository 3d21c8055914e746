// Takes what depends on the parameters alone out of a row's work.
#pragma once

#include "compiler/ir/ir.h"

namespace rcudaenv::compiler {

// It also settles how each table is differentiated. One that is short, or that feeds a value which
// a loop carries from step to step, becomes a pick among single inputs. The others stay lookups.
struct Staged {
  Terms roots;
  Terms values;  // the inputs after the parameters, as terms of the parameters
};

struct StageLimits {
  int parameters;
  int short_table;
  bool needs_slopes;
};

Staged stage(const Terms& roots, StageLimits limits);

// Whether a term can be computed once for all rows, outside any loop.
inline bool is_shared(Term x) { return x->rate != Rate::row && x->scope == 0; }

// Every term that the roots need, within loops too. Functions are not entered.
Terms all_terms(const Terms& roots);

}  // namespace rcudaenv::compiler
