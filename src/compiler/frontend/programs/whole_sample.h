// Finds the signs that a function of one row was written for the whole sample, as for optim().
//
// Each value has a SampleShape, which says what it would be if the function were given whole
// columns. The user's calls that would then combine rows are noted, and R judges them.
#pragma once

#include "compiler/frontend/core/value.h"
#include "compiler/frontend/diagnostics.h"

namespace rcudaenv::compiler {

// A user's call of one of R's functions.
struct NotedCall {
  const std::string& name;
  const Arguments& arguments;
  SampleShape returned;  // by the user's functions that it ran, as sapply() does
  const void* origin;
};

// The sample shape of the call's `result`.
SampleShape sample_shape_of(const NotedCall& call, const Value& result, SampleSigns& signs);

// Notes a loop over the elements of `x`.
void note_loop_over(const Value& x, const void* origin, SampleSigns& signs);

// Notes what it means that the function ends in `result`.
void note_result(const Value& result, SampleSigns& signs);

}  // namespace rcudaenv::compiler
