#include "likelihood/hessian.h"

#include "compiler/ir/compile_error.h"
#include "likelihood/staged/tile.h"
#include "runtime/platform/parallel.h"
#include "support/counting_sort.h"
#include "support/host.h"

namespace rcudaenv {
namespace {

using compiler::HessianEntry;

// Sorts the elements from `first` on, which are usually a few runs that are each in order.
void put_in_order(std::vector<int>& x, int first, std::vector<int>& spare) {
  const auto begin = x.begin() + first;
  auto sorted_end = std::is_sorted_until(begin, x.end());
  for (int merges = 0; sorted_end != x.end(); ++merges) {
    if (merges == 8) return std::sort(begin, x.end());
    const auto run_end = std::is_sorted_until(sorted_end, x.end());
    spare.resize(static_cast<std::size_t>(run_end - begin));
    std::merge(begin, sorted_end, sorted_end, run_end, spare.begin());
    sorted_end = std::copy(spare.begin(), spare.end(), begin);
  }
}

// Copies these columns' rows of the upper triangle to the lower, in squares that stay in the cache.
void mirror(double* matrix, i64 p, i64 first, i64 end) {
  constexpr i64 side = 32;
  for (i64 left = first; left < end; left += side) {
    for (i64 top = left; top < p; top += side) {
      for (i64 j = left; j < std::min(left + side, end); ++j) {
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

HessianAssembler::HessianAssembler(const compiler::Unit& unit,
                                   const compiler::HessianEntries& staged)
    : unit_(&unit) {
  if (unit.hoisted.slots == 0) return;  // it has no Hessian
  const auto each = [&](const auto& use) {
    const auto upper = [](int slot, const HessianEntry& x) {
      return HessianEntry{slot, std::min(x.row, x.column), std::max(x.row, x.column)};
    };
    for (const HessianEntry& x : unit.hessian) use(upper(x.slot, x));
    for (const HessianEntry& x : staged) use(upper(~x.slot, x));
  };
  entries_ = counting_sort<HessianEntry>(
      unit.inputs(), each, [](const HessianEntry& x) { return x.column; }, &starts_);

  int place = unit.parameters;
  for (const compiler::SlotMap& support : unit.hoisted.supports) {
    std::vector<Partial>& partials = partials_.emplace_back();
    support.for_each([&](int parameter, int) { partials.push_back({parameter, place++}); });
  }
}

// Calls body(first, end) for ranges of the parameters.
template <class Body>
void HessianAssembler::for_columns(const Body& body) const {
  if (!is_large()) return body(0, unit_->parameters);
  parallel_for(unit_->parameters, 8,
               [&](i64 first, i64 end) { body(static_cast<int>(first), static_cast<int>(end)); });
}

// Let J be the Jacobian of the inputs, and A the rows' half of the Hessian in the inputs. Then half
// the Hessian in the parameters is J'AJ, plus the curvature of the hoisted values themselves. This
// calls add(i, j, value) for the addends that involve a hoisted value, with the same i and j
// whatever their values.
template <class Add>
void HessianAssembler::for_each_chained(TaskSums sums, const double* hoisted,
                                        const Add& add) const {
  for (const HessianEntry& x : unit_->hoisted.curvature) add(x.row, x.column, hoisted[x.slot]);
  if (partials_.empty()) return;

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
  for (int input = p; input < unit_->inputs(); ++input) {
    for (i64 k = item(starts_, input); k < item(starts_, input + 1); ++k) {
      const HessianEntry& x = item(entries_, k);
      if (x.row < p) {
        add_to_row(x.row, sums[x.slot]);
        continue;
      }
      for (const auto [parameter, place] : item(partials_, x.row - p))
        add_to_row(parameter, product_or_zero(sums[x.slot], hoisted[place]));
    }
    for (const auto [parameter, place] : item(partials_, input - p)) {
      for (const Element& y : row)
        add(parameter, y.parameter, product_or_zero(hoisted[place], y.value));
    }
    for (const Element& y : row) item(where, y.parameter) = -1;
    row.clear();
  }
}

void HessianAssembler::write_dense(TaskSums sums, const double* hoisted, double* out) const {
  const i64 p = unit_->parameters;
  for_columns([&](int first, int end) {
    std::fill(out + first * p, out + end * p, 0.0);
    for (i64 k = item(starts_, first); k < item(starts_, end); ++k) {
      const HessianEntry& x = item(entries_, k);
      out[x.column * p + x.row] += sums[x.slot];
    }
  });
  for_each_chained(sums, hoisted, [&](int i, int j, double value) {
    out[std::max(i, j) * p + std::min(i, j)] += value;
  });
  for (i64 i = 0; i < p; ++i) out[i * p + i] *= 2;
  for_columns([&](int first, int end) { mirror(out, p, first, end); });
}

void HessianAssembler::find_pattern(TaskSums sums, const double* hoisted) {
  const int p = unit_->parameters;
  const auto each = [&](const auto& use) {
    int number = 0;
    for_each_chained(sums, hoisted, [&](int i, int j, double) {
      if (number + item(starts_, p) + p > i64{2000000000})
        throw compiler::TooLarge("Its Hessian has over 2e9 entries that may not be zero.");
      if (number % (1 << 22) == 0) host::check_interrupt();
      use(HessianEntry{number++, std::min(i, j), std::max(i, j)});
    });
  };
  std::vector<i64> chained_starts;
  const compiler::HessianEntries chained = counting_sort<HessianEntry>(
      p, each, [](const HessianEntry& x) { return x.column; }, &chained_starts);

  SparsePattern pattern{{0}, {}};
  std::vector<int>& rows = pattern.rows;
  rows.reserve(entries_.size() + chained.size() + static_cast<std::size_t>(p));
  places_.resize(static_cast<std::size_t>(item(starts_, p)));
  chained_places_.resize(chained.size());
  std::vector<int> spare;

  // Each row's, in the last column to have it.
  std::vector<int> places(static_cast<std::size_t>(p), -1);
  for (int j = 0; j < p; ++j) {
    if (j % 1024 == 1023) host::check_interrupt();
    const int start = count_of(rows);
    const auto note = [&](int row) {
      if (item(places, row) >= start) return;
      item(places, row) = start;
      rows.push_back(row);
    };
    for (i64 k = item(starts_, j); k < item(starts_, j + 1); ++k) note(item(entries_, k).row);
    for (i64 k = item(chained_starts, j); k < item(chained_starts, j + 1); ++k)
      note(item(chained, k).row);
    note(j);
    put_in_order(rows, start, spare);
    for (int k = start; k < count_of(rows); ++k) item(places, item(rows, k)) = k;
    for (i64 k = item(starts_, j); k < item(starts_, j + 1); ++k)
      item(places_, k) = item(places, item(entries_, k).row);
    for (i64 k = item(chained_starts, j); k < item(chained_starts, j + 1); ++k)
      item(chained_places_, item(chained, k).slot) = item(places, item(chained, k).row);
    pattern.starts.push_back(count_of(rows));
  }
  pattern_ = std::make_shared<const SparsePattern>(std::move(pattern));
}

void HessianAssembler::write_sparse(TaskSums sums, const double* hoisted, const SparseRoom& room) {
  if (!pattern_) find_pattern(sums, hoisted);
  double* out = room(pattern_);
  const std::vector<int>& starts = pattern_->starts;
  for_columns([&](int first, int end) {
    std::fill(out + item(starts, first), out + item(starts, end), 0.0);
    for (i64 k = item(starts_, first); k < item(starts_, end); ++k)
      out[item(places_, k)] += sums[item(entries_, k).slot];
  });
  const int* place = chained_places_.data();
  for_each_chained(sums, hoisted, [&](int, int, double value) { out[*place++] += value; });
  for (int j = 1; j <= unit_->parameters; ++j) out[item(starts, j) - 1] *= 2;
}

}  // namespace rcudaenv
