// A refusal to compile.
#pragma once

#include <climits>
#include <stdexcept>
#include <string>

namespace rcudaenv::compiler {

struct CompileError : std::runtime_error {
  explicit CompileError(const std::string& problem, const void* blamed = nullptr)
      : std::runtime_error(problem), origin(blamed) {}

  const void* origin;  // the user's expression, if one is to blame (see Expr)
};

// The code is beyond a limit of size.
struct TooLarge : CompileError {
  explicit TooLarge(const std::string& problem, const void* blamed = nullptr,
                    int unrolled = INT_MAX)
      : CompileError(problem, blamed), longest_unrolled(unrolled) {}

  int longest_unrolled;  // as in Ir, or INT_MAX if it isn't known
};

// An attempt that was only worth a little time has used that up (Ir::is_hurried).
struct OutOfTime : TooLarge {
  explicit OutOfTime(int unrolled) : TooLarge("It takes long to compile.", nullptr, unrolled) {}
};

}  // namespace rcudaenv::compiler
