// What lowering reports beside the IR: the errors that can happen at run time, and warnings.
//
// An `origin` identifies one of the user's expressions (see Expr in source.h).
#pragma once

#include <map>
#include <set>
#include <vector>

#include "support/containers.h"

namespace rcudaenv::compiler {

// A check in the user's code that may fail at run time.
struct FailureSite {
  const void* origin;
  std::string message;
  bool is_from_missing;    // it is a missing value that causes it
  bool is_raised = false;  // by a `stop()` or `stopifnot()` that objects to some values
};

// Ways in which a call suggests that the function was written for the whole sample.
enum class Sign {
  summary,  // it summarises or lags a column of single numbers, which is of no use in one row
  vector,   // it treats such a column as a vector, which code for any length may also do
  outside,  // it runs over a column that was read from outside the function
};

struct SampleSigns {
  double rows = 0;  // of the sample, or 0 if that isn't known
  std::vector<std::pair<const void*, Sign>> found;
  bool is_for_one_row = false;  // some call makes no sense on whole columns
  bool reads_row = true;        // the result depends on the row
  bool relates_rows = false;    // it compares its row with the others, as a kernel density does
  std::set<double> picked;      // the constant subscripts of columns from outside

  void add(const void* origin, Sign sign) { find_or_add(found, std::pair(origin, sign)); }
};

struct Warnings {
  SampleSigns signs;
  std::set<std::string> unknown_labels;  // compared with a column that never has them

  // Pairs of lengths of which neither divides the other, and the call in which they first meet.
  std::map<std::string, const void*> recycled;
};

// While lowering goes on it only grows, since terms refer to the sites by number.
struct Diagnostics {
  std::vector<FailureSite> sites;
  Warnings warnings;
};

// Thrown if the function assigns to an argument that was passed by value. It must be lowered again,
// with that argument as an array.
struct WritesToValue {
  int argument;
};

}  // namespace rcudaenv::compiler
