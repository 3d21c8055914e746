// The one exception that the back end throws. The bindings turn it into a classed R condition.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace rcudaenv {

enum class ErrorKind { argument, array, capture, compile, device, kernel, memory };

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& problem, std::string cure = "", std::string cause = "")
      : std::runtime_error(problem),
        kind_(kind),
        cure_(std::move(cure)),
        cause_(std::move(cause)) {}

  ErrorKind kind() const { return kind_; }
  const std::string& cure() const { return cure_; }
  const std::string& cause() const { return cause_; }

 private:
  ErrorKind kind_;
  std::string cure_;
  std::string cause_;
};

}  // namespace rcudaenv
