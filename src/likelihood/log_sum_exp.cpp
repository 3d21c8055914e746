#include "likelihood/log_sum_exp.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "likelihood/log_sum_exp_kernels.h"
#include "likelihood/log_sum_exp_row.h"
#include "likelihood/reduction.h"
#include "runtime/platform/parallel.h"

namespace rcudaenv {
namespace {

double multiply_adds_per_row(int terms) { return 16.0 * terms + 48; }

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
  // A single term is its own peak, which gives it exactly.
  const bool has_reach = set.terms > 1 && largest.a < Terms::moderate;
  const double reach = has_reach ? (Terms::moderate - largest.a) / largest.b : 0;
  parameters[Terms::count_at] = set.terms;
  parameters[Terms::reach_at] = can_be_nan ? std::nan("") : reach;
}

}  // namespace

LogSumExp::LogSumExp(std::vector<ParameterSet> sets)
    : sets_(std::move(sets)), totals_(sets_.size()) {
  for (std::size_t i = 0; i < sets_.size(); ++i) {
    const auto power = static_cast<std::size_t>(std::ilogb(sets_[i].terms));
    groups_.resize(std::max(groups_.size(), power + 1));
    groups_[power].members.push_back(i);
    groups_[power].most_terms = std::max(groups_[power].most_terms, sets_[i].terms);
  }
}

void LogSumExp::add_rows(Device& device, Column t, i64 rows) {
  if (rows == 0) return;
  const RowKernels kernels =
      with_target(device.info().target, [](auto target) { return log_sum_exp_kernels(target); });
  const LogSumExpRow row_function{{}, t};

  for (const Group& group : groups_) {
    if (group.members.empty()) continue;
    const Reduction reduction{kernels, &row_function, 0, rows,
                              multiply_adds_per_row(group.most_terms)};
    const int stride = Terms::offset_of(group.most_terms);
    const auto size = static_cast<i64>(group.members.size());
    const i64 batch = std::min<i64>(size, max_tasks(device, kernels, stride));
    std::vector<double> parameters(static_cast<std::size_t>(batch * stride));

    for (i64 first = 0; first < size; first += batch) {
      const std::size_t* members = group.members.data() + first;
      const auto count = static_cast<int>(std::min(batch, size - first));
      parallel_for(count, 1 + (1 << 16) / stride, [&](i64 begin, i64 end) {
        for (i64 i = begin; i < end; ++i) pack(sets_[members[i]], parameters.data() + i * stride);
      });
      std::vector<Sum> sums;
      reduce(device, reduction, {parameters.data(), stride, count}, sums);
      for (std::size_t i = 0; i < sums.size(); ++i) totals_[members[i]].add(sums[i]);
    }
  }
}

}  // namespace rcudaenv
