#include "likelihood/model.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace rcudaenv {
namespace {

using compiler::item;
using compiler::Precision;

// Runs `body`, and reports an endless loop as any other failure.
template <class Body>
void bounded(const Body& body) {
  static const compiler::FailureSite site{nullptr, compiler::EndlessLoop::message, false};
  try {
    body();
  } catch (const EndlessRow& endless) {
    throw RowFailure{endless.row, 0, site, 0, true};
  } catch (const compiler::EndlessLoop&) {
    throw RowFailure{-1, 0, site, 0, true};
  }
}

bool all_finite(const double* x, i64 n) {
  return std::all_of(x, x + n, [](double y) { return std::isfinite(y); });
}

void write_results(Program& program, const double* parameters, const double* sums, i64 p, i64 set,
                   Model::Results results) {
  const double value = results.value[set] = sums[Program::value_slot];
  const double* derivatives = sums + Program::derivatives_slot;
  if (results.order >= 1)
    program.staged().gradient(parameters, derivatives, results.gradient + set * p);
  if (results.order >= 2)
    program.staged().hessian(parameters, derivatives, results.hessian + set * p * p);
  if (!std::isnan(value)) return;
  if (results.order >= 1) std::fill_n(results.gradient + set * p, p, value);
  if (results.order >= 2) std::fill_n(results.hessian + set * p * p, p * p, value);
}

}  // namespace

Model::Model(Signature signature, Data data)
    : signature_(std::move(signature)), data_(std::move(data)) {
  bounded([&] {
    const auto program = Program::build(signature_, {0, false, Precision::quick, false, true});
    warnings_ = program->lowered().warnings;
    coefficients_ = find_coefficients(program->lowered().value());
  });
}

LoadedProgram& Model::loaded(int order, bool is_by_row, Precision precision, bool is_single_task) {
  const bool is_gpu = data_.device->is_gpu();
  const Purpose purpose{order, is_by_row, precision, is_gpu, is_single_task && is_gpu};
  const auto found = programs_.find(purpose.key());
  if (found != programs_.end()) return found->second;
  return programs_.emplace(purpose.key(), LoadedProgram(Program::build(signature_, purpose), data_))
      .first->second;
}

std::string Model::code(int order, Precision precision, bool is_for_gpu) const {
  return Program::build(signature_, {order, false, precision, is_for_gpu, is_for_gpu})->code();
}

void Model::evaluate(const std::vector<const double*>& sets, RowRange rows, Results results) {
  try {
    evaluate_together(sets, rows, results);
  } catch (const RowFailure& together) {
    // An endless loop stops the whole launch, so its set has to be looked for.
    for (std::size_t set = 0; together.is_endless && sets.size() > 1 && set < sets.size(); ++set) {
      try {
        evaluate_together({sets[set]}, rows, results);
      } catch (RowFailure& alone) {
        alone.set = set;
        throw;
      }
    }
    throw;
  }
}

void Model::evaluate_together(const std::vector<const double*>& sets, RowRange rows,
                              Results results) {
  std::vector<std::size_t> pending(sets.size());
  std::iota(pending.begin(), pending.end(), 0);
  std::optional<std::size_t> failed;

  for (const Precision precision : {Precision::quick, Precision::exact}) {
    if (pending.empty()) return;
    std::vector<const double*> chosen;
    chosen.reserve(pending.size());
    for (const std::size_t set : pending) chosen.push_back(sets[set]);

    std::vector<std::size_t> unsettled;
    bounded([&] {
      LoadedProgram& kernel = loaded(results.order, false, precision, sets.size() == 1);
      kernel.sum(chosen, rows, [&](std::size_t i, const double* sums) {
        const std::size_t set = pending[i];
        if (precision == Precision::quick && !all_finite(sums, kernel.program().slots()))
          return unsettled.push_back(set);
        if (sums[Program::failure_slot] > 0 && !failed) failed = set;
        write_results(kernel.program(), sets[set], sums, parameters(), static_cast<i64>(set),
                      results);
      });
    });
    pending = std::move(unsettled);
  }

  if (!failed) return;
  try {
    by_row(loaded(0, true, Precision::exact), sets[*failed], rows, false,
           [](RowRange, const double*) {});
  } catch (RowFailure& failure) {
    failure.set = *failed;
    throw;
  }
}

// The first three slots are always stored, so they keep their places.
void Model::by_row(LoadedProgram& kernel, const double* parameters, RowRange rows,
                   bool allows_missing, const LoadedProgram::UseChunk& use) {
  bounded([&] {
    kernel.by_row(parameters, rows, [&](RowRange chunk, const double* results) {
      const i64 n = chunk.end - chunk.first;
      for (i64 i = 0; i < n; ++i) {
        const auto number = static_cast<int>(results[Program::failure_slot * n + i]);
        if (number == 0) continue;
        const compiler::FailureSite& site = item(kernel.program().lowered().sites, number - 1);
        if (allows_missing && site.is_from_missing) continue;
        throw RowFailure{chunk.first + i, 0, site, results[Program::detail_slot * n + i]};
      }
      use(chunk, results);
    });
  });
}

void Model::row_values(const double* parameters, RowRange rows, Precision precision,
                       bool allows_missing, double* out) {
  by_row(loaded(0, true, precision), parameters, rows, allows_missing,
         [&](RowRange chunk, const double* results) {
           std::copy_n(results, chunk.end - chunk.first, out + (chunk.first - rows.first));
         });
}

void Model::scores(const double* parameters, double* out) {
  LoadedProgram& kernel = loaded(1, true, Precision::exact);
  Program& program = kernel.program();
  const int p = signature_.parameters;

  by_row(kernel, parameters, {0, rows()}, false, [&](RowRange chunk, const double* results) {
    const i64 n = chunk.end - chunk.first;
    const auto add = [&](int parameter, double factor, const double* slopes) {
      double* column = out + parameter * rows() + chunk.first;
      for (i64 i = 0; i < n; ++i) column[i] += slopes[i] != 0 ? factor * slopes[i] : 0;
    };
    program.stored.for_each([&](int slot, int packed) {
      const int input = slot - Program::derivatives_slot;
      if (input >= 0 && input < p) add(input, 1, results + packed * n);
      if (input < p) return;
      const std::vector<double> slopes = program.staged().slopes_of(input - p, parameters);
      for (int j = 0; j < p; ++j) {
        if (item(slopes, j) != 0) add(j, item(slopes, j), results + packed * n);
      }
    });
    for (i64 i = 0; i < n; ++i) {
      for (int j = 0; j < p && std::isnan(results[i]); ++j)
        out[j * rows() + chunk.first + i] = results[i];
    }
  });
}

}  // namespace rcudaenv
