// Restores a variable when it goes out of scope.
#pragma once

#include <utility>

#include "support/noncopyable.h"

namespace rcudaenv {

template <class T>
class Restore : NonCopyable {
 public:
  explicit Restore(T& variable) : variable_(variable), saved_(variable) {}
  Restore(T& variable, T meanwhile)
      : variable_(variable), saved_(std::exchange(variable, std::move(meanwhile))) {}
  ~Restore() { variable_ = std::move(saved_); }

 private:
  T& variable_;
  T saved_;
};

}  // namespace rcudaenv
