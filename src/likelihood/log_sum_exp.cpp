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
  std::vector<std::size_t> members;
  int most_terms = 0;
};

std::vector<SizeClass> classes_of(const std::vector<ParameterSet>& sets) {
  std::vector<SizeClass> classes;
  for (std::size_t i = 0; i < sets.size(); ++i) {
    const auto power = static_cast<std::size_t>(std::ilogb(sets[i].terms));
    classes.resize(std::max(classes.size(), power + 1));
    classes[power].members.push_back(i);
    classes[power].most_terms = std::max(classes[power].most_terms, sets[i].terms);
  }
  return classes;
}

void add_sums(Device& device, const Reduction& reduction, const std::vector<ParameterSet>& sets,
              const SizeClass& alike, std::vector<Sum>& totals) {
  const int stride = Terms::offset_of(alike.most_terms);
  const auto size = static_cast<i64>(alike.members.size());
  const i64 batch = std::min<i64>(size, max_tasks(device, reduction.kernels, stride));
  std::vector<double> parameters(static_cast<std::size_t>(batch * stride));

  for (i64 first = 0; first < size; first += batch) {
    const std::size_t* members = alike.members.data() + first;
    const auto count = static_cast<int>(std::min(batch, size - first));
    parallel_for(count, 1 + (1 << 16) / stride, [&](i64 begin, i64 end) {
      for (i64 i = begin; i < end; ++i) pack(sets[members[i]], parameters.data() + i * stride);
    });
    std::vector<Sum> sums;
    reduce(device, reduction, {parameters.data(), stride, count}, sums);
    for (std::size_t i = 0; i < sums.size(); ++i) totals[members[i]].add(sums[i]);
  }
}

}  // namespace

std::vector<Sum> log_sum_exp(const Data& data, const std::vector<ParameterSet>& sets) {
  std::vector<Sum> totals(sets.size());
  if (data.rows == 0) return totals;
  const std::vector<SizeClass> classes = classes_of(sets);
  const RowKernels kernels = with_target(
      data.device->info().target, [](auto target) { return built_in_row<LogSumExpRow>(target); });

  for_each_window(data, {0, data.rows}, [&](const Window& window) {
    const LogSumExpRow row_function{{}, {window.columns[0], data.columns[0].type}};
    const auto [first, end] = window.places;
    for (const SizeClass& alike : classes) {
      if (alike.members.empty()) continue;
      const double multiply_adds_per_row = 16.0 * alike.most_terms + 48;
      add_sums(*data.device, {kernels, &row_function, first, end, multiply_adds_per_row}, sets,
               alike, totals);
    }
  });
  return totals;
}

}  // namespace rcudaenv
