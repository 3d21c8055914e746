// Finds the sums in a row whose addends are data times parameters, however the user wrote them.
#pragma once

#include "compiler/ir/ir.h"

namespace rcudaenv::compiler {

// `root` is the sum of the addends and the rest.
struct LinearForm {
  // datum * coefficient, summed over the steps of `loop` unless that is null. The datum depends on
  // no parameter, and the coefficient on no data. An intercept's datum is 1.
  struct Addend {
    const Scope* loop;
    Term datum;
    Term coefficient;

    int steps() const { return loop != nullptr ? static_cast<int>(loop->count->number) : 1; }
  };

  Term root;
  std::vector<Addend> addends{};
  Terms rest{};

  // A loop around the root, each of whose steps has other coefficients, as in `x %*% B`. Or null.
  const Scope* family = nullptr;

  // Or a whole number that differs from row to row, on which alone the coefficients then depend.
  // The form may be one of a family's, as `(x %*% B)[y]` is.
  Term choice{};

  double width() const;
  double copies() const { return family != nullptr ? family->count->number : 1; }
};

// Those of at least three columns. A root may have several with a `choice`, if any has a `family`.
std::vector<LinearForm> find_linear_forms(const Terms& roots);

}  // namespace rcudaenv::compiler
