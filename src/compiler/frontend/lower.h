// From an R function of one row, or of one thread, to IR.
#pragma once

#include <set>

#include "compiler/frontend/source.h"
#include "compiler/ir/statements.h"

namespace rcudaenv::compiler {

enum class Precision {
  quick,    // short formulas, which give NaN where they would be wrong
  exact,    // R's answer everywhere, and better where R overflows or underflows
  literal,  // exact, but overflowing and underflowing as R does
};

// An argument of the row function.
struct RowArgument {
  std::string name;
  Object shape;  // without its numbers, unless they are to be compiled in
  int length;
  bool is_parameter;
  int place;              // its first input, or its column
  bool is_float = false;  // of a column, where the function computes in float32
  bool is_matrix = false;
};

struct LowerOptions {
  Precision precision;
  int short_vector;          // longer ones are loops
  bool allows_list = false;  // as the result
  bool is_float32 = false;   // the user's arithmetic. The library's is always in doubles
  bool has_slopes = false;   // it will be differentiated, so its ties matter (ties.h)
};

// The first of a row's run-time errors.
struct Failure {
  Term failed;  // a mask
  Term site;    // from 1, or 0 for none
  Term detail;  // the number that replaces "{}" in the site's message
};

struct FailureSite {
  const void* origin;
  std::string message;
  bool is_from_missing;  // it is a missing value that causes it
};

// Ways in which a call suggests that the function was written for the whole sample.
enum class Sign {
  summary,  // it summarises or lags a column of single numbers, which is of no use in one row
  vector,   // it takes one for a vector, as code that suits any length does too
  outside,  // it runs over a column that was read from outside
};

struct SampleSigns {
  std::vector<std::pair<const void*, Sign>> found;
  bool is_for_one_row = false;  // some call makes no sense on whole columns
  bool reads_row = true;        // the result depends on the row
  bool relates_rows = false;    // it sets its row beside the others, as a kernel density does
  std::set<double> picked;      // the constant subscripts of columns from outside

  void add(const void* origin, Sign sign);
};

struct Warnings {
  SampleSigns signs;
  std::set<std::string> unknown_labels;  // compared with a column that never has them
  std::map<std::string, const void*>
      recycled;  // lengths that don't divide, and where they first meet
};

struct Result {
  std::string name;
  Kind kind;
  Term value;
};

struct Lowered {
  std::vector<Result> results;
  bool is_list;
  Failure failure;
  std::vector<FailureSite> sites;
  Warnings warnings;

  Term value() const { return results[0].value; }
};

Lowered lower(Ir& ir, const Closure& function, const std::vector<RowArgument>& arguments,
              LowerOptions options);

struct KernelArgument {
  // An array's parameters are its address, length and dimensions. The next two have one.
  enum class Passing { array, real, integer, constant };

  std::string tag;   // as the call has it, which may be empty
  std::string name;  // for errors
  Passing passing;
  ElementType type;
  int rank;  // 0 for a vector
  Object constant;
  bool is_written_number = false;  // and so passed as an array
};

struct LoweredKernel {
  KernelBody body;
  std::vector<FailureSite> sites;
  Warnings warnings;
};

// May throw WritesToValue (effects.h).
LoweredKernel lower_kernel(Ir& ir, const Closure& function,
                           const std::vector<KernelArgument>& arguments, int short_vector,
                           bool has_checks);

// The functions of R, and the library's intrinsics, that the compiler itself implements.
Strings builtin_names();

}  // namespace rcudaenv::compiler
