// What is known of the numbers that follow from a group's size. They differ from lane to lane, so
// they can't be indices, but their ranges settle the same checks.
#pragma once

#include <optional>

#include "compiler/ir/ir.h"

namespace rcudaenv::compiler {

// times * size + plus, where both are whole.
struct OfSize {
  double times;
  double plus;

  double least() const { return times + plus; }  // `times` isn't negative, and a group has a row
};

// A whole constant counts too.
std::optional<OfSize> as_of_size(Term x);

// Whether a length is always a multiple of another, and so is the longer.
bool is_multiple(Term length, Term other);

// Whether the number of a loop's steps follows from the size.
bool runs_over_rows(const Scope& loop);

// A simpler term for a node, or none.
Term simplify_with_sizes(const Node& node);

}  // namespace rcudaenv::compiler
