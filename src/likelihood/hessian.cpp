#include "likelihood/hessian.h"

#include "compiler/ir/compile_error.h"
#include "likelihood/counting_sort.h"
#include "runtime/device/device.h"

namespace rcudaenv {
namespace {

using compiler::HessianEntry;

// Zero times anything is zero.
double chain(double x, double y) { return x == 0 || y == 0 ? 0 : x * y; }

// Copies the upper triangle to the lower, in squares that stay in the cache.
void mirror(double* matrix, i64 p) {
  constexpr i64 side = 32;
  for (i64 left = 0; left < p; left += side) {
    for (i64 top = left; top < p; top += side) {
      for (i64 j = left; j < std::min(left + side, p); ++j) {
        for (i64 i = std::max(top, j + 1); i < std::min(top + side, p); ++i)
          matrix[j * p + i] = matrix[i * p + j];
      }
    }
  }
}

}  // namespace

void check_dense_hessian(i64 parameters) {
  if (parameters <= max_dense_parameters) return;
  throw compiler::TooLarge(
      "A Hessian takes at most 5,000 parameters, unless most of its entries are always zero, as "
      "they are for `alpha[g]`.");
}

HessianAssembler::HessianAssembler(const compiler::Unit& unit, compiler::HessianEntries entries)
    : unit_(&unit), direct_(std::move(entries)) {
  const auto is_chained = [&](const HessianEntry& x) { return x.row >= unit.parameters; };
  for (HessianEntry& x : direct_) {
    if (x.row < x.column) std::swap(x.row, x.column);
    if (is_chained(x)) chained_.push_back(x);
  }
  if (chained_.empty()) return;
  remove_where(direct_, is_chained);
  chained_ =
      counting_sort<HessianEntry>(count_of(unit.hoisted.values), each_of(chained_),
                                  [&](const HessianEntry& x) { return x.row - unit.parameters; });

  int place = unit.parameters;
  for (const compiler::SlotMap& support : unit.hoisted.supports) {
    std::vector<Partial>& partials = partials_.emplace_back();
    support.for_each([&](int parameter, int) { partials.push_back({parameter, place++}); });
  }
}

// Let J be the Jacobian of the inputs, and A the rows' half of the Hessian in the inputs. Then half
// the Hessian in the parameters is J'AJ, plus the curvature of the hoisted values themselves. This
// calls add(i, j, value) for its addends, with the same i and j whatever their values.
template <class Add>
void HessianAssembler::for_each_addend(const double* sums, const double* hoisted,
                                       const Add& add) const {
  for (const HessianEntry& x : direct_) add(x.row, x.column, sums[x.slot]);
  for (const HessianEntry& x : unit_->hoisted.curvature) add(x.row, x.column, hoisted[x.slot]);
  if (chained_.empty()) return;

  // A row of AJ at a time, as in Gustavson (1978). `where` finds a parameter among its elements.
  struct Element {
    int parameter;
    double value;
  };
  const int p = unit_->parameters;
  std::vector<Element> row;
  row.reserve(static_cast<std::size_t>(p));
  std::vector<int> where(static_cast<std::size_t>(p), -1);
  const auto add_to_row = [&](int parameter, double value) {
    int& at = item(where, parameter);
    if (at < 0) {
      at = count_of(row);
      row.push_back({parameter, 0});
    }
    item(row, at).value += value;
  };
  for (auto x = chained_.begin(); x != chained_.end();) {
    const int input = x->row;
    for (; x != chained_.end() && x->row == input; ++x) {
      if (x->column < p) {
        add_to_row(x->column, sums[x->slot]);
        continue;
      }
      for (const auto [parameter, place] : item(partials_, x->column - p))
        add_to_row(parameter, chain(sums[x->slot], hoisted[place]));
    }
    for (const auto [parameter, place] : item(partials_, input - p)) {
      for (const Element& y : row) add(parameter, y.parameter, chain(hoisted[place], y.value));
    }
    for (const Element& y : row) item(where, y.parameter) = -1;
    row.clear();
  }
}

void HessianAssembler::write_dense(const double* sums, const double* hoisted, double* out) const {
  const i64 p = unit_->parameters;
  std::fill_n(out, p * p, 0.0);
  for_each_addend(sums, hoisted, [&](int i, int j, double value) {
    out[std::max(i, j) * p + std::min(i, j)] += value;
  });
  for (i64 i = 0; i < p; ++i) out[i * p + i] *= 2;
  mirror(out, p);
}

void HessianAssembler::find_pattern(const double* sums, const double* hoisted) {
  struct Addend {
    int row;
    int column;
    int number;  // or -1 for the zero that puts a diagonal element in the pattern
  };
  const int p = unit_->parameters;
  double count = 0;
  for_each_addend(sums, hoisted, [&](int, int, double) { ++count; });
  if (count + p > 2e9) check_dense_hessian(max_dense_parameters + 1);
  check_host_memory(count * (2 * sizeof(Addend) + 2 * sizeof(int)));
  const auto each = [&](const auto& use) {
    host::check_interrupt();
    int number = 0;
    for_each_addend(sums, hoisted, [&](int i, int j, double) {
      use(Addend{std::min(i, j), std::max(i, j), number++});
    });
    for (int i = 0; i < p; ++i) use(Addend{i, i, -1});
  };
  const std::vector<Addend> sorted = counting_sort<Addend>(
      p, each_of(counting_sort<Addend>(p, each, [](const Addend& x) { return x.row; })),
      [](const Addend& x) { return x.column; });

  places_.resize(static_cast<std::size_t>(count));
  SparsePattern pattern;
  pattern.rows.reserve(sorted.size());
  for (const auto [row, column, number] : sorted) {
    const bool starts_column = column == count_of(pattern.starts);
    if (starts_column) pattern.starts.push_back(count_of(pattern.rows));
    if (starts_column || row != pattern.rows.back()) pattern.rows.push_back(row);
    if (number >= 0) item(places_, number) = count_of(pattern.rows) - 1;
  }
  pattern.starts.push_back(count_of(pattern.rows));
  pattern_ = std::move(pattern);
}

void HessianAssembler::write_sparse(const double* sums, const double* hoisted,
                                    const SparseRoom& room) {
  if (pattern_.starts.empty()) find_pattern(sums, hoisted);
  double* out = room(pattern_);
  std::fill_n(out, pattern_.rows.size(), 0.0);
  const int* place = places_.data();
  for_each_addend(sums, hoisted, [&](int, int, double value) { out[*place++] += value; });
  for (int j = 1; j <= unit_->parameters; ++j) out[item(pattern_.starts, j) - 1] *= 2;
}

}  // namespace rcudaenv
