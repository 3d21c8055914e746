// The one exception that the back end throws. The bindings turn it into a classed R condition.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace rcudaenv {

enum class ErrorKind { argument, array, capture, compile, device, kernel, memory };

// what() states the problem.
struct Error : std::runtime_error {
  Error(ErrorKind of_kind, const std::string& problem, std::string advice = "",
        std::string why = "")
      : std::runtime_error(problem),
        kind(of_kind),
        cure(std::move(advice)),
        cause(std::move(why)) {}

  ErrorKind kind;
  std::string cure;
  std::string cause;
};

}  // namespace rcudaenv
