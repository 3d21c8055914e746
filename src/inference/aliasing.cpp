// A column is aliased if it is the last one of some combination that vanishes. So the vanishing
// combinations are subtracted from each other until no two end in the same column.
#include "inference/aliasing.h"

#include <cmath>

namespace rcudaenv::inference {
namespace {

// A matrix of one row, scaled to a largest element of 1, without those that are rounding error.
Sparse cleaned(const Sparse& row) {
  constexpr double least = 1e-7;
  double most = 0;
  for (const double x : row.values) most = std::max(most, std::abs(x));
  Sparse clean;
  clean.width = row.width;
  for (size_t e = 0; e < row.items.size(); ++e) {
    if (std::abs(row.values[e]) > least * most) clean.add(row.items[e], row.values[e] / most);
  }
  clean.end_row();
  return clean;
}

}  // namespace

std::vector<size_t> find_aliased(const Factorisation& factor, const std::vector<size_t>& ranks,
                                 const Vector& lengths) {
  const size_t p = ranks.size();
  std::vector<size_t> order(p);
  for (size_t i = 0; i < p; ++i) order[ranks[i]] = i;
  std::vector<Sparse> combinations(factor.open_count());
  share_out(combinations.size(), 20.0 * static_cast<double>(combinations.size() * p),
            [&](size_t k) {
              const Vector axis = factor.open_axis(k);
              Sparse row;
              row.width = p;
              for (size_t rank = 0; rank < p; ++rank) {
                if (axis[order[rank]] != 0) row.add(rank, axis[order[rank]] * lengths[order[rank]]);
              }
              combinations[k] = cleaned(row);
            });

  std::vector<Sparse*> ending_in(p);
  std::vector<size_t> aliased;
  for (Sparse& row : combinations) {
    while (!row.items.empty()) {
      Sparse*& other = ending_in[row.items.back()];
      if (other == nullptr) {
        other = &row;
        aliased.push_back(order[row.items.back()]);
        break;
      }
      if (std::abs(row.values.back()) > std::abs(other->values.back())) std::swap(row, *other);
      row = plus(row, -row.values.back() / other->values.back(), *other);
      row.values.back() = 0;
      row = cleaned(row);
    }
    host::check_interrupt();
  }
  return aliased;
}

}  // namespace rcudaenv::inference
