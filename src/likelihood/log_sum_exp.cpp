#include "likelihood/log_sum_exp.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "likelihood/log_sum_exp_row.h"
#include "likelihood/reduction.h"
#include "runtime/jit/built_targets.h"
#include "runtime/platform/parallel.h"

namespace rcudaenv {
namespace {

// Writes a set in the layout that Terms reads.
void pack(const ParameterSet& set, double* parameters) {
  bool can_be_nan = false;
  Term largest{0, 0};
  for (int k = 0; k < set.terms; ++k) {
    const Term term{set.a[k], set.b[k]};
    const bool can_cancel = !is_finite(term.a) && std::abs(term.b) > 1;  // as b * t overflows
    can_be_nan = can_be_nan || can_cancel || is_nan(term.a) || !is_finite(term.b);
    largest = {std::max(largest.a, std::abs(term.a)), std::max(largest.b, std::abs(term.b))};
    std::memcpy(parameters + Terms::offset_of(k), &term, sizeof term);
  }
  // A single term always goes to from_peak(), which returns it exactly.
  const bool has_reach = set.terms > 1 && largest.a < Terms::moderate;
  const double reach = has_reach ? (Terms::moderate - largest.a) / largest.b : 0;
  parameters[Terms::count_at] = set.terms;
  parameters[Terms::reach_at] = can_be_nan ? std::nan("") : reach;
}

// A launch pads its sets to one size, so it takes only those within a factor of two of each other.
struct SizeClass {
  std::vector<i64> members;  // or none, if it has all the sets
  i64 size = 0;
  int most_terms = 0;

  i64 operator[](i64 i) const { return members.empty() ? i : item(members, i); }
};

std::vector<SizeClass> classes_of(const ParameterSets& sets) {
  if (sets.are_rows()) return {{{}, sets.count, sets[0].terms}};
  std::vector<SizeClass> classes;
  for (i64 i = 0; i < sets.count; ++i) {
    const auto power = static_cast<std::size_t>(std::ilogb(sets[i].terms));
    classes.resize(std::max(classes.size(), power + 1));
    SizeClass& alike = classes[power];
    alike.members.push_back(i);
    ++alike.size;
    alike.most_terms = std::max(alike.most_terms, sets[i].terms);
  }
  return classes;
}

void add_sums(Device& device, const Reduction& reduction, const ParameterSets& sets,
              const SizeClass& alike, std::vector<Sum>& totals) {
  const int stride = Terms::offset_of(alike.most_terms);

  // Enough sets to occupy a GPU. More would leave the cache on their way there.
  const i64 enough = std::max(1 << 14, (1 << 21) / stride);
  const i64 batch =
      std::min<i64>({alike.size, enough, max_tasks(device, reduction.kernels, stride)});
  std::vector<double> parameters(static_cast<std::size_t>(batch * stride));
  std::vector<Sum> sums;

  for (i64 first = 0; first < alike.size; first += batch) {
    const auto count = static_cast<int>(std::min(batch, alike.size - first));
    parallel_for(count, 1 + (1 << 16) / stride, [&](i64 begin, i64 end) {
      for (i64 i = begin; i < end; ++i)
        pack(sets[alike[first + i]], parameters.data() + i * stride);
    });
    sums.clear();
    reduce(device, reduction, {parameters.data(), stride, count}, sums);
    for (i64 i = 0; i < count; ++i) item(totals, alike[first + i]).add(item(sums, i));
  }
}

}  // namespace

ParameterSet ParameterSets::operator[](i64 i) const {
  if (!are_rows()) return item(listed, i);
  ParameterSet set = listed[0];
  for (Column* x : {&set.a.values, &set.b.values})
    x->data = static_cast<const std::byte*>(x->data) + bytes_of(x->type, i);
  return set;
}

std::vector<Sum> log_sum_exp(const Data& data, const ParameterSets& sets) {
  std::vector<Sum> totals(static_cast<std::size_t>(sets.count));
  if (data.rows == 0) return totals;
  const std::vector<SizeClass> classes = classes_of(sets);
  const RowKernels kernels = with_target(
      data.device->info().target, [](auto target) { return built_in_row<LogSumExpRow>(target); });

  for_each_window(data, {0, data.rows}, [&](const Window& window) {
    const LogSumExpRow row_function{{}, {window.columns[0], data.columns[0].type}};
    const auto [first, end] = window.places;
    for (const SizeClass& alike : classes) {
      if (alike.size == 0) continue;
      const double multiply_adds_per_row = 16.0 * alike.most_terms + 48;
      add_sums(*data.device, {kernels, &row_function, first, end, multiply_adds_per_row}, sets,
               alike, totals);
    }
  });
  return totals;
}

}  // namespace rcudaenv
