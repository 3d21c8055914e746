// Finds the signs that a function of one row was written for the whole sample, as for optim().
//
// Each value has a `Reach`, which says what it would be if the function were given whole columns.
// The user's calls that would then combine rows are noted, and R/loglik-whole-sample.R judges them.
#pragma once

#include "compiler/frontend/lowering.h"

namespace rcudaenv::compiler {

// A user's call of one of R's functions.
struct NotedCall {
  const std::string& name;
  const Arguments& arguments;
  Reach returned;  // by the user's functions that it ran, as sapply() does
  const void* origin;
};

// The reach of the call's `result`.
Reach reach_of(const NotedCall& call, const Value& result, SampleSigns& signs);

// Notes a loop over the elements of `x`.
void note_loop_over(const Value& x, const void* origin, SampleSigns& signs);

// Notes what it means that the function ends in `result`.
void note_result(const Value& result, SampleSigns& signs);

// Of a value that may be either.
Reach wider(Reach x, Reach y);

Value with_reach(const Value& x, Reach reach);

}  // namespace rcudaenv::compiler
