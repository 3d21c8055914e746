// What lowering reports beside the IR: the errors that can happen at run time, and warnings.
//
// An `origin` identifies one of the user's expressions (see Expr in source.h).
#pragma once

#include <map>
#include <set>
#include <string>

#include "compiler/ir/ir.h"

namespace rcudaenv::compiler {

// The first of a row's run-time errors.
struct Failure {
  Term failed;  // a mask
  Term site;    // which FailureSite, counted from 1, or 0 for none
  Term detail;  // the number that replaces "{}" in the site's message
};

// A check in the user's code that may fail at run time.
struct FailureSite {
  const void* origin;
  std::string message;
  bool is_from_missing;  // it is a missing value that causes it
};

// Ways in which a call suggests that the function was written for the whole sample.
enum class Sign {
  summary,  // it summarises or lags a column of single numbers, which is of no use in one row
  vector,   // it treats such a column as a vector, which code for any length may also do
  outside,  // it runs over a column that was read from outside the function
};

struct SampleSigns {
  std::vector<std::pair<const void*, Sign>> found;
  bool is_for_one_row = false;  // some call makes no sense on whole columns
  bool reads_row = true;        // the result depends on the row
  bool relates_rows = false;    // it compares its row with the others, as a kernel density does
  std::set<double> picked;      // the constant subscripts of columns from outside

  void add(const void* origin, Sign sign);
};

struct Warnings {
  SampleSigns signs;
  std::set<std::string> unknown_labels;  // compared with a column that never has them

  // Pairs of lengths of which neither divides the other, and the call in which they first meet.
  std::map<std::string, const void*> recycled;
};

// Thrown if the function assigns to an argument that was passed by value. It must be lowered again,
// with that argument as an array.
struct WritesToValue {
  int argument;
};

}  // namespace rcudaenv::compiler
