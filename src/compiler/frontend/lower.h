// The front end's entry points, which turn an R function into IR. Each kind of program has one,
// written in programs/. That for an environment's phase is declared in lower_phase.h.
#pragma once

#include "compiler/frontend/diagnostics.h"
#include "compiler/frontend/precision.h"
#include "compiler/frontend/source.h"
#include "compiler/ir/statements.h"

namespace rcudaenv::compiler {

// An argument of a likelihood's or a map's function.
struct RowArgument {
  std::string name;
  Object shape;  // without its numbers, unless they are to be compiled in
  int length;
  bool is_parameter;
  int place;              // its first input, or its column
  bool is_float = false;  // of a column, where the function computes in float32
  bool is_matrix = false;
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

struct LikelihoodOptions {
  Precision precision;
  int short_vector;      // longer vectors become loops
  bool has_derivatives;  // it will be differentiated, so its ties matter (analyses/ties.h)
};

// The log-likelihood of one row or group, which is one number.
Lowered lower_likelihood(Ir& ir, const Closure& function, const std::vector<RowArgument>& arguments,
                         LikelihoodOptions options);

struct MapOptions {
  Precision precision;
  int short_vector;
  bool is_float32;  // for the user's arithmetic. The library always works in doubles
};

// One element of a map, which is a number or a list of numbers.
Lowered lower_map(Ir& ir, const Closure& function, const std::vector<RowArgument>& arguments,
                  MapOptions options);

struct KernelArgument {
  // An array takes several parameters of the kernel: its address, its length and its dimensions.
  // A real or an integer takes one, and a constant is compiled in.
  enum class Passing { array, real, integer, constant };

  std::string tag;   // as the call has it, which may be empty
  std::string name;  // for errors
  Passing passing;
  ElementType type;
  int rank;  // 0 for a vector
  Object constant;
  bool is_written_number = false;  // a number that the kernel assigns to, so it comes as an array
};

struct LoweredKernel {
  KernelBody body;
  std::vector<FailureSite> sites;
  Warnings warnings;
};

// One thread of a user's kernel. It may throw WritesToValue.
LoweredKernel lower_kernel(Ir& ir, const Closure& function,
                           const std::vector<KernelArgument>& arguments, int short_vector,
                           bool has_checks);

// The functions of R, and the library's intrinsics, that the compiler itself implements.
Strings builtin_names();

}  // namespace rcudaenv::compiler
