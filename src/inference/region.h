// Where a search may go: within the bounds that it was given, and the edges that it has met.
#pragma once

#include <rcudaenv/core/config.h>

#include "inference/point.h"

namespace rcudaenv::inference {

// A plane beyond which the objective isn't defined: normal'x may not exceed `limit`.
struct Edge {
  Vector normal;
  double limit;
  double thickness;  // how well `limit` is known
  i64 row;           // one that fails beyond it
  bool is_rounding;  // it fails only because its probability is rounded to 1

  double room(const Vector& x) const { return limit - dot(normal, x); }

  // The least room at which rounding can't take x over it.
  double margin(const Vector& x) const;
};

// What stops a step from some point.
struct Contacts {
  std::vector<size_t> moving;  // the parameters that are neither fixed nor held on a bound
  std::vector<size_t> edges;
};

class Region {
 public:
  // A parameter is fixed where the two are equal. They must outlive the region.
  Region(const Vector& lower, const Vector& upper) : lower_(&lower), upper_(&upper) {}

  bool is_free(size_t i) const { return (*lower_)[i] < (*upper_)[i]; }
  double room(size_t i, double x) const;

  // 1 on an upper bound, -1 on a lower one, and otherwise 0.
  int outwards(size_t i, double x) const { return (x >= (*upper_)[i]) - (x <= (*lower_)[i]); }

  // As much of the step from x as the region allows. True if that is all of it.
  bool move(const Vector& x, const Vector& step, Vector& to) const;

  // Those that the gradient presses on.
  void find_contacts(const Point& at, const Vector& scale, Contacts& contacts) const;

  // Adds those that `step` would cross at once. False if there are none.
  bool add_contacts(const Vector& x, const Vector& step, Contacts& contacts) const;

  std::vector<Edge> edges;

 private:
  void clamp(Vector& x) const;
  Vector unresisted(const Point& at, const Vector& scale, std::vector<size_t>& pressed) const;

  const Vector* lower_;
  const Vector* upper_;
};

}  // namespace rcudaenv::inference
