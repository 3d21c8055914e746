// Reasons about numbers that are computed from a group's size. They differ from lane to lane, so
// they can't be indices, but their ranges decide bounds checks as those of indices do.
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

// The term in that form, if it has it. A whole constant has it, with `times` zero.
std::optional<OfSize> as_of_size(Term x);

// Whether `length` is a multiple of `other` in every group.
bool is_multiple(Term length, Term other);

// Whether the number of a loop's steps follows from the size.
bool runs_over_rows(const Scope& loop);

// A simpler term for a node, or none.
Term simplify_with_sizes(const Node& node);

}  // namespace rcudaenv::compiler
