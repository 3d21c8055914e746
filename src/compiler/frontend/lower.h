// The front end's entry points, which turn an R function into a Unit. Each kind of program has one,
// written in programs/. The one for an environment's phase is declared in lower_phase.h.
#pragma once

#include "compiler/frontend/diagnostics.h"
#include "compiler/frontend/source.h"
#include "compiler/ir/purpose.h"
#include "compiler/ir/unit.h"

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

// Which part of a prior a program computes (passes/long_sums.h).
struct PriorChoice {
  static constexpr int rest = 0;
  static constexpr int whole = -1;

  int rows;  // or one of those two, which the host interprets. The only column counts the rows
  MakeRoutine make_routine;
};

// All that a row program's source depends on. The data and their number of rows are not part of it.
struct Signature {
  const Closure* function;
  std::vector<RowArgument> arguments;
  std::vector<ColumnSource> columns;
  int parameters;
  int largest_group = 0;  // 0 without groups. It matters only to the size of a small matrix
  int random = 0;         // so many of the first parameters are random effects
  std::optional<PriorChoice> prior{};
  double rows = 0;  // only for the signs of a function that is written for all of them
};

struct Result {
  std::string name;
  Kind kind;
  Term value;
};

// What a row program computes, as it was before any pass.
struct Lowered : Diagnostics {
  std::vector<Result> results;
  bool is_list;
  Failure failure;
  std::vector<int> long_sums{};  // of a prior: the steps of each

  Term value() const { return results[0].value; }
};

// The log-likelihood of one row or group, which is one number.
Lowered lower_likelihood(Unit& unit, const Signature& signature, const Purpose& purpose);

// One element of a map, which is a number or a list of numbers. `is_float32` applies to the user's
// arithmetic. The library always works in doubles.
Lowered lower_map(Unit& unit, const Signature& signature, Precision precision, bool is_float32);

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

// One thread of a user's kernel. It may throw WritesToValue.
Diagnostics lower_kernel(Unit& unit, const Closure& function,
                         const std::vector<KernelArgument>& arguments, bool has_checks);

// The functions of R, and the library's intrinsics, that the compiler itself implements.
Strings builtin_names();

}  // namespace rcudaenv::compiler
