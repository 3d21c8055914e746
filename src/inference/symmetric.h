// A symmetric matrix, which is stored whole or by its pattern. Only the main thread may work on one
// that is sparse.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "inference/elimination.h"
#include "inference/share_out.h"

namespace rcudaenv::inference {

// The places of the elements of a lower part. Matrices share it, and with it their Elimination.
class Pattern {
 public:
  // It finds the one that exists if it can, which saves choosing an order again.
  static std::shared_ptr<const Pattern> of(Lists lower);

  explicit Pattern(Lists lower) : lower_(std::move(lower)) {}

  const Lists& lower() const { return lower_; }
  const Elimination& elimination(TailCost cost = TailCost::ordinary) const;

 private:
  Lists lower_;
  mutable std::array<std::optional<Elimination>, 2> eliminations_;  // by TailCost
};

struct Symmetric {
  size_t size = 0;
  std::shared_ptr<const Pattern> pattern;  // null if it is dense
  Vector values;                           // those of the pattern, or else both triangles

  static Symmetric from_lower(Sparse lower);
  Sparse lower_part() const;  // of a sparse one

  bool is_sparse() const { return pattern != nullptr; }
  size_t place_of_diagonal(size_t i) const {
    return pattern ? pattern->lower().end(i) - 1 : i * (size + 1);
  }
  double diagonal(size_t i) const { return values[place_of_diagonal(i)]; }

  // Calls f(j, place) for each stored element of row i, with its column and its place in `values`.
  template <class F>
  void each_in_row(size_t i, const F& f) const {
    if (!pattern) {
      for (size_t j = 0; j < size; ++j) f(j, i * size + j);
      return;
    }
    const Lists& lower = pattern->lower();
    for (size_t e = lower.begin(i), end = lower.end(i); e < end; ++e) f(size_t{lower.items[e]}, e);
  }

  // Calls f(i) for each row, in any order and perhaps on several threads.
  template <class F>
  void each_row(const F& f) const {
    if (pattern) return share_out(size, static_cast<double>(values.size()), f);
    for (size_t i = 0; i < size; ++i) f(i);
  }

  // For each row, the sum of f(element, column) over both triangles.
  template <class F>
  Vector row_sums(const F& f) const {
    Vector sums(size);
    for (size_t i = 0; i < size; ++i) {
      each_in_row(i, [&](size_t j, size_t e) {
        sums[i] += f(values[e], j);
        if (pattern && j < i) sums[j] += f(values[e], i);
      });
    }
    return sums;
  }

  Vector times(const Vector& x) const;

  // u'Av
  double bilinear(const Vector& u, const Vector& v) const;
};

}  // namespace rcudaenv::inference
