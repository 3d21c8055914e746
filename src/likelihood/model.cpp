#include "likelihood/model.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "compiler/analysis/dependence.h"
#include "compiler/analysis/linear_forms.h"
#include "compiler/ir/compile_error.h"

namespace rcudaenv {
namespace {

using compiler::CompiledLikelihood;
using compiler::HostWork;
using compiler::Precision;
using compiler::Purpose;
using compiler::Signature;
using compiler::Tasking;

// Runs `body`, and reports an endless loop as any other failure.
template <class Body>
auto bounded(const Data& data, const Body& body) {
  static const compiler::FailureSite site{nullptr, compiler::EndlessLoop::message, false};
  try {
    return body();
  } catch (const EndlessRow& endless) {
    throw RowFailure{data.row_at(endless.row), 0, site, 0, true};
  } catch (const compiler::EndlessLoop&) {
    throw RowFailure{-1, 0, site, 0, true};
  }
}

Model::Results from_task(Model::Results all, i64 task, i64 p) {
  return {all.order, all.value + task, all.order >= 1 ? all.gradient + task * p : nullptr,
          all.hessian != nullptr ? all.hessian + task * p * p : nullptr, all.sparse};
}

void fill_one(Model::Results results, i64 p, double value) {
  *results.value = value;
  if (results.order >= 1) std::fill_n(results.gradient, p, value);
  if (results.hessian != nullptr) std::fill_n(results.hessian, p * p, value);
}

void write_one(HostWork& work, HessianAssembler& assembler, const double* parameters, TaskSums sums,
               i64 p, Model::Results results) {
  const double value = *results.value = sums[compiler::value_slot];
  const double* gradient = sums.slots + compiler::derivatives_slot;
  if (results.order == 1 && !std::isnan(value))
    work.gradient(parameters, gradient, results.gradient);
  if (results.order == 2 && (!std::isnan(value) || results.sparse != nullptr)) {
    const double* hoisted = work.derivatives(parameters, gradient).data();
    std::copy_n(hoisted, p, results.gradient);
    if (results.sparse != nullptr) {
      assembler.write_sparse(sums, hoisted, *results.sparse);
    } else {
      assembler.write_dense(sums, hoisted, results.hessian);
    }
  }
  if (std::isnan(value)) fill_one(results, p, value);
}

// Columns that were computed separately differ from the matching rows by rounding.
void make_symmetric(double* matrix, i64 p) {
  for (i64 i = 0; i < p; ++i) {
    for (i64 j = 0; j < i; ++j)
      matrix[i * p + j] = matrix[j * p + i] = (matrix[i * p + j] + matrix[j * p + i]) / 2;
  }
}

double cost_of_rows(const compiler::RowFunction& row, const Data& data) {
  const auto rows = static_cast<double>(data.rows);
  if (!data.groups) return row.cost * rows;
  const double size = static_cast<double>(data.groups->data_rows()) / rows;
  return row.group_cost.for_each_thread(size, {1, 1}) * rows;
}

template <class Compile>
std::unique_ptr<CompiledLikelihood> unless_too_large(const Compile& compile) {
  try {
    return compile();
  } catch (const compiler::TooLarge&) {
    return nullptr;
  }
}

}  // namespace

Model::Model(Signature signature, Data data)
    : signature_(std::move(signature)), data_(std::move(data)) {
  bounded(data_, [&] {
    const auto program = compile_likelihood(signature_, purpose_for(0, false, Precision::quick));
    warnings_ = program->lowered.warnings;
    long_sums_ = program->lowered.long_sums;
    gradient_cost_ = 2 * cost_of_rows(program->row, data_);
    if (signature_.prior) return;
    coefficients_ = find_coefficients(program->lowered.value());
    has_little_to_hoist_ = has_little_to_hoist(program->lowered.value());
    value_steps_ = program->row.steps;
    has_linear_forms_ = !compiler::find_linear_forms({program->lowered.value()}).empty();
    constexpr int least_sparse = 200;  // parameters
    if (parameters() < least_sparse || !looks_up_by_data(program->lowered.value()))
      is_sparse_ = false;
  });
}

RowRange Model::places_of(i64 row) const {
  const i64 place = data_.place_of(row);
  return {place, place + 1};
}

// A CPU gains nothing from a kernel for one task.
Purpose Model::purpose_for(int order, bool is_by_row, Precision precision, Tasking tasking) const {
  const bool is_gpu = data_.device->is_gpu();
  Purpose purpose{order, is_by_row, precision, is_gpu,
                  tasking == Tasking::one && !is_gpu ? Tasking::several : tasking};
  if (signature_.prior) {
    // Its parts must come from the same formulas, whichever of them needs the exact ones.
    purpose.precision = Precision::exact;
    purpose.is_interpreted = signature_.prior->rows <= compiler::PriorChoice::rest;
    if (purpose.is_interpreted) purpose.staging = compiler::Staging::none;
  }
  if (tasking == Tasking::separate && separate_) {
    purpose.hoists = separate_->hoists || precision != Precision::quick;
    if (!separate_->stages) purpose.staging = compiler::Staging::none;
  }
  return purpose;
}

Purpose Model::purpose_for(const Request& request, int order, Precision precision) const {
  Purpose purpose = purpose_for(order, false, precision, request.tasking);
  purpose.is_directional = request.is_directional;
  purpose.role = request.role;
  purpose.has_many_sets = request.has_many_sets && has_linear_forms_;
  return purpose;
}

std::unique_ptr<CompiledLikelihood> Model::compile_unstaged(Purpose purpose) const {
  purpose.staging = compiler::Staging::none;
  return compile_likelihood(signature_, purpose);
}

std::unique_ptr<CompiledLikelihood> Model::compile_for_data(const Purpose& purpose) const {
  auto program = compile_likelihood(signature_, purpose);
  if (!purpose.is_by_row && program->lowered.long_sums != long_sums_)
    throw compiler::CompileError("The derivatives of `prior` can't be split as its value is.");
  return can_keep_keys(program->unit, data_) ? std::move(program) : compile_unstaged(purpose);
}

LoadedProgram& Model::loaded(const Purpose& purpose) {
  if (const auto found = programs_.find(purpose.key()); found != programs_.end()) {
    if (!found->second.has_stale_keys()) return found->second;
    programs_.erase(found);
  }
  const auto load = [&](std::unique_ptr<CompiledLikelihood> program, bool is_frugal) -> auto& {
    return programs_.try_emplace(purpose.key(), std::move(program), data_, is_frugal).first->second;
  };
  try {
    const bool is_compiled = unloaded_ && unloaded_->purpose.key() == purpose.key() &&
                             can_keep_keys(unloaded_->unit, data_);
    return load(is_compiled ? std::move(unloaded_) : compile_for_data(purpose), true);
  } catch (const TooManyKeys& lists) {
    auto plain = unless_too_large([&] { return compile_unstaged(purpose); });
    const bool is_smaller =
        plain && plain->unit.layout.scattered.size() * double{sizeof(ExactSum)} < lists.bytes;
    return load(is_smaller ? std::move(plain) : compile_for_data(purpose), false);
  }
}

bool Model::is_sparse() {
  if (is_sparse_) return *is_sparse_;
  auto program = bounded(data_, [&] {
    return unless_too_large(
        [&] { return compile_for_data(purpose_for(2, false, Precision::quick)); });
  });
  const double triangle = 0.5 * parameters() * parameters();
  is_sparse_ = program && dense_entries(program->unit) < 0.4 * triangle;
  if (*is_sparse_) unloaded_ = std::move(program);
  return *is_sparse_;
}

std::unique_ptr<CompiledLikelihood> Model::compile(int order, Precision precision,
                                                   bool is_for_gpu) const {
  const Tasking tasking = is_for_gpu ? Tasking::one : Tasking::several;
  return compile_likelihood(signature_, {order, false, precision, is_for_gpu, tasking});
}

// Whether to compute the Hessian one column at a time. The code for a whole Hessian grows with the
// square of the number of values that a loop carries. Its work grows with the square of the steps
// of a loop that looks up parameters. For a column, both grow only linearly.
bool Model::prefers_columns(const Request& request) {
  const Tasking tasking = request.tasking;
  constexpr std::size_t many_steps = 6000;
  constexpr std::size_t slow_to_compile = 30000;
  constexpr double much_work = 2e4;
  if (const auto known = prefers_columns_.find(tasking); known != prefers_columns_.end())
    return known->second;

  // If even the gradient is too large, that is much sooner found out.
  try {
    if (value_steps_ > many_steps / 3)
      compile_likelihood(signature_, purpose_for(1, false, Precision::quick, tasking));
  } catch (const compiler::TooLarge& error) {
    throw compiler::TooLarge(std::string("Even the gradient is too large. ") + error.what(),
                             error.origin);
  }

  const Purpose purpose = purpose_for(request, 2, Precision::quick);
  auto whole = unless_too_large([&] { return compile_for_data(purpose); });
  const auto columns_are_better = [&] {
    if (whole && whole->row.steps < many_steps && whole->row.cost < much_work) return false;
    Purpose for_column =
        purpose_for(1, false, Precision::quick, std::max(tasking, Tasking::several));
    for_column.is_directional = true;
    if (!whole) return compile_likelihood(signature_, for_column) != nullptr;  // or it is refused
    const auto column =
        unless_too_large([&] { return compile_likelihood(signature_, for_column); });
    if (!column) return false;
    const bool saves_code = whole->row.steps >= std::max(many_steps, 2 * column->row.steps);
    if (saves_code && whole->row.steps > slow_to_compile) return true;
    return column->row.cost * parameters() < whole->row.cost * (saves_code ? 6 : 0.5);
  };
  const bool prefers = columns_are_better();
  if (whole && !prefers) unloaded_ = std::move(whole);
  return prefers_columns_[tasking] = prefers;
}

std::optional<std::size_t> Model::sum(const Request& request, Results results) {
  if (request.tasks.empty()) return std::nullopt;
  return bounded(data_, [&] {
    if (results.hessian != nullptr) check_dense_hessian(parameters());
    const bool is_by_columns = results.hessian != nullptr && prefers_columns(request);
    return is_by_columns ? sum_by_columns(request, results) : sum_directly(request, results);
  });
}

std::optional<std::size_t> Model::sum_directly(const Request& request, Results results) {
  enum State : char { unsettled, settled, failed };
  const i64 p = i64{parameters()} * (request.is_directional ? 2 : 1) +
                (request.role == compiler::Role::adjoint ? signature_.random : 0);
  std::vector<State> states(request.tasks.size(), unsettled);

  for (const Precision precision : {Precision::quick, Precision::exact}) {
    std::vector<std::size_t> numbers;
    std::vector<Task> tasks;
    for (std::size_t i = 0; i < states.size(); ++i) {
      if (states[i] != unsettled) continue;
      numbers.push_back(i);
      tasks.push_back(request.tasks[i]);
    }
    if (tasks.empty()) break;

    LoadedProgram& kernel = loaded(purpose_for(request, results.order, precision));
    kernel.sum(tasks, request.resamples, [&](std::size_t i, TaskSums sums, HostWork& work) {
      if (!kernel.program().purpose.is_exact() && !kernel.are_finite(sums)) return;
      states[numbers[i]] = sums[compiler::failure_slot] > 0 ? failed : settled;
      write_one(work, kernel.hessian(), tasks[i].parameters, sums, p,
                from_task(results, static_cast<i64>(numbers[i]), p));
    });
  }
  const auto first = std::find(states.begin(), states.end(), failed);
  if (first == states.end()) return std::nullopt;
  return static_cast<std::size_t>(first - states.begin());
}

std::optional<std::size_t> Model::sum_by_columns(const Request& request, Results results) {
  const auto failed = sum_directly(request, {1, results.value, results.gradient, nullptr});
  const i64 p = parameters();
  const i64 count = count_of(request.tasks);
  std::vector<i64> wanted;  // columns, counted through all the tasks
  for (i64 task = 0; task < count; ++task) {
    const double value = results.value[task];
    if (std::isnan(value)) fill_one(from_task(results, task, p), p, value);
    for (i64 j = 0; j < p && !std::isnan(value); ++j) wanted.push_back(task * p + j);
  }

  const i64 at_once = 1 + (1 << 21) / p;
  for (i64 first = 0; first < count_of(wanted); first += at_once) {
    const i64 n = std::min(at_once, count_of(wanted) - first);
    std::vector<double> inputs(static_cast<std::size_t>(n * 2 * p));
    Request columns{{}, std::max(request.tasking, Tasking::several), request.resamples, true};
    for (i64 i = 0; i < n; ++i) {
      Task& task = columns.tasks.emplace_back(item(request.tasks, item(wanted, first + i) / p));
      double* direction = std::copy_n(task.parameters, p, &item(inputs, i * 2 * p));
      direction[item(wanted, first + i) % p] = 1;
      task.parameters = direction - p;
    }
    std::vector<double> values(static_cast<std::size_t>(n));
    std::vector<double> products(inputs.size());
    sum_directly(columns, {1, values.data(), products.data(), nullptr});
    for (i64 i = 0; i < n; ++i)
      std::copy_n(&item(products, i * 2 * p), p, results.hessian + item(wanted, first + i) * p);
  }
  for (i64 task = 0; task < count; ++task) make_symmetric(results.hessian + task * p * p, p);
  return failed;
}

Model::Request Model::request_for(int sets) const {
  Request request{{}, Tasking::several};
  request.has_many_sets = sets >= (data_.device->is_gpu() ? 8 : 4);
  return request;
}

void Model::evaluate(const std::vector<const double*>& sets, RowRange places, Results results) {
  Request request = request_for(count_of(sets));
  if (sets.size() == 1) request.tasking = Tasking::one;
  for (const double* set : sets) request.tasks.push_back({set, places});
  std::size_t blamed = 0;
  try {
    const std::optional<std::size_t> failed = sum(request, results);
    if (!failed) return;
    blamed = *failed;
    check(sets[blamed], places);
  } catch (RowFailure& failure) {
    failure.set = blamed;
    // An endless loop stops the whole launch, so its set has to be looked for.
    for (std::size_t set = 0; failure.is_endless && sets.size() > 1 && set < sets.size(); ++set) {
      try {
        evaluate({sets[set]}, places, results);
      } catch (RowFailure& alone) {
        alone.set = set;
        throw;
      }
    }
    throw;
  }
}

void Model::evaluate_separately(const std::vector<Task>& tasks, const Resamples& resamples,
                                Results results) {
  if (!separate_) {
    // In the time that the host takes to interpret the hoisted work, the device repeats it for this
    // many rows.
    const i64 few_rows = data_.device->is_gpu() ? 512 : 16;
    i64 rows = 0;
    for (const Task& task : tasks) rows += length_of(task.places);
    // Stages take tasks with different rows one at a time, which needs many rows in each.
    const auto has_same_rows = [&](const Task& task) {
      return task.places.first == tasks[0].places.first;
    };
    const bool stages = all_of(tasks, has_same_rows) || rows > 64 * few_rows * count_of(tasks);
    separate_ = {!has_little_to_hoist_ || data_.groups || rows > few_rows * count_of(tasks),
                 stages};
  }
  sum_despite_loops({tasks, Tasking::separate, resamples, false, true}, results);
}

void Model::sum_despite_loops(Request request, Results results) {
  try {
    sum(request, results);
  } catch (const RowFailure&) {
    // An endless loop, which is in one half or both.
    const std::vector<Task> tasks = std::move(request.tasks);
    if (tasks.size() == 1) return fill_one(results, parameters(), NAN);
    const i64 half = count_of(tasks) / 2;
    request.tasks.assign(tasks.begin(), tasks.begin() + half);
    sum_despite_loops(request, results);
    request.tasks.assign(tasks.begin() + half, tasks.end());
    sum_despite_loops(request, from_task(results, half, parameters()));
  }
}

void Model::evaluate_gradients(const std::vector<const double*>& sets, int total, Results results) {
  Request request = request_for(total);
  for (const double* set : sets) request.tasks.push_back({set, {0, rows()}});
  sum_despite_loops(std::move(request), results);
}

LoadedProgram& Model::gradient_program(int total, Precision precision) {
  return loaded(purpose_for(request_for(total), 1, precision));
}

bool Model::streams() const {
  return any_of(data_.columns, [](const DataColumn& x) { return x.streams; }) ||
         (data_.weights != nullptr && data_.weights->is_pinned());
}

void Model::evaluate_term(const double* inputs, compiler::Role role, const PairWeights* pairs,
                          Results results) {
  const Restore lent(data_.pairs, pairs);
  Request request{{{inputs, {0, rows()}}}, Tasking::one};
  request.role = role;
  try {
    sum(request, results);
  } catch (const RowFailure&) {  // an endless loop
    *results.value = NAN;
  }
}

// The first three slots are always stored, so they keep their places.
void Model::by_row(LoadedProgram& kernel, const double* parameters, RowRange places,
                   bool allows_missing, const LoadedRow::UseChunk& use) {
  bounded(data_, [&] {
    kernel.by_row(parameters, places, [&](RowRange chunk, const double* results) {
      const i64 n = chunk.end - chunk.first;
      for (i64 i = 0; i < n; ++i) {
        const auto number = static_cast<int>(results[compiler::failure_slot * n + i]);
        if (number == 0) continue;
        const compiler::FailureSite& site = item(kernel.program().lowered.sites, number - 1);
        if (allows_missing && site.is_from_missing) continue;
        throw RowFailure{data_.row_at(chunk.first + i), 0, site,
                         results[compiler::detail_slot * n + i]};
      }
      use(chunk, results);
    });
  });
}

void Model::check(const double* parameters, RowRange places) {
  by_row(loaded(purpose_for(0, true, Precision::exact)), parameters, places, false,
         [](RowRange, const double*) {});
}

void Model::row_values(const double* parameters, RowRange places, Precision precision,
                       bool allows_missing, double* out) {
  by_row(loaded(purpose_for(0, true, precision)), parameters, places, allows_missing,
         [&](RowRange chunk, const double* results) {
           for (i64 place = chunk.first; place < chunk.end; ++place)
             out[length_of(places) > 1 ? data_.row_at(place) : 0] = results[place - chunk.first];
         });
}

void Model::scores(const double* parameters, double* out) {
  LoadedProgram& kernel = loaded(purpose_for(1, true, Precision::exact));
  CompiledLikelihood& program = kernel.program();
  const int p = signature_.parameters;

  by_row(kernel, parameters, {0, rows()}, false, [&](RowRange chunk, const double* results) {
    const i64 n = chunk.end - chunk.first;
    const auto add = [&](int parameter, double factor, const double* partials) {
      double* column = out + parameter * rows();
      for (i64 i = 0; i < n; ++i)
        column[data_.row_at(chunk.first + i)] += partials[i] != 0 ? factor * partials[i] : 0;
    };
    program.unit.layout.stored.for_each([&](int slot, int packed) {
      const int input = slot - compiler::derivatives_slot;
      if (input >= 0 && input < p) add(input, 1, results + packed * n);
      if (input < p) return;
      const std::vector<double> gradient = program.host_work->gradient_of(input - p, parameters);
      for (int j = 0; j < p; ++j) {
        if (item(gradient, j) != 0) add(j, item(gradient, j), results + packed * n);
      }
    });
    for (i64 i = 0; i < n; ++i) {
      for (int j = 0; j < p && std::isnan(results[i]); ++j)
        out[j * rows() + data_.row_at(chunk.first + i)] = results[i];
    }
  });
}

}  // namespace rcudaenv
