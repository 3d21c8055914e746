// Many fits of one model. A list of `tasks` has `par`, as columns, and for each its `first` and
// `end` row and its `resample`, all from 0. `resamples` is NULL, or has `draws` with a column for
// each, `unit_count`, and perhaps `units`.
#include <algorithm>

#include "likelihood/ascend_together.h"
#include "likelihood/resample.h"
#include "model_handle.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;

namespace {

std::vector<Task> read_tasks(SEXP tasks, i64 parameters) {
  const Rcpp::NumericVector firsts = field(tasks, "first");
  const Rcpp::NumericVector ends = field(tasks, "end");
  const Rcpp::IntegerVector resamples = field(tasks, "resample");
  const double* par = REAL(field(tasks, "par"));
  std::vector<Task> all;
  all.reserve(static_cast<std::size_t>(firsts.size()));
  for (R_xlen_t i = 0; i < firsts.size(); ++i) {
    all.push_back({par + i * parameters,
                   {static_cast<i64>(firsts[i]), static_cast<i64>(ends[i])},
                   resamples[i]});
  }
  return all;
}

Rcpp::List describe_tasks(const std::vector<Task>& tasks, i64 parameters) {
  std::vector<double> par;
  std::vector<double> firsts;
  std::vector<double> ends;
  std::vector<int> resamples;
  for (const Task& task : tasks) {
    par.insert(par.end(), task.parameters, task.parameters + parameters);
    firsts.push_back(static_cast<double>(task.places.first));
    ends.push_back(static_cast<double>(task.places.end));
    resamples.push_back(static_cast<int>(task.resample));
  }
  return Rcpp::List::create(Rcpp::Named("par") = par, Rcpp::Named("first") = firsts,
                            Rcpp::Named("end") = ends, Rcpp::Named("resample") = resamples);
}

Resamples read_resamples(SEXP resamples) {
  if (resamples == R_NilValue) return {};
  SEXP units = field(resamples, "units");
  return {&array_at(field(resamples, "draws")), units != R_NilValue ? &array_at(units) : nullptr,
          Rf_asInteger(field(resamples, "unit_count"))};
}

Rcpp::List describe_ends(const Ends& ends) {
  std::vector<int> outcomes;
  outcomes.reserve(ends.outcomes.size());
  for (const Outcome outcome : ends.outcomes) outcomes.push_back(static_cast<int>(outcome) + 1);
  return Rcpp::List::create(Rcpp::Named("par") = ends.parameters,
                            Rcpp::Named("variance") = ends.variances,
                            Rcpp::Named("value") = ends.values, Rcpp::Named("outcome") = outcomes,
                            Rcpp::Named("iterations") = ends.iterations);
}

}  // namespace

// Their values, gradients and Hessians.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_model_tasks(SEXP pointer, SEXP tasks, SEXP resamples) {
  return with_model(pointer, [&] {
    Model& model = model_at(pointer);
    const std::vector<Task> all = read_tasks(tasks, model.parameters());
    Rcpp::RObject out = allocate_results(compiler::count_of(all), model.parameters(), 2);
    model.evaluate_separately(all, read_resamples(resamples), results_in(out));
    return out;
  });
}

// `elsewhere` is NULL, or a function of tasks that stands in for cpp_model_tasks().
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_model_ascend(SEXP pointer, SEXP tasks, SEXP resamples, SEXP elsewhere,
                            std::vector<double> lower, std::vector<double> upper,
                            int max_iterations, double epsilon, double unconfirmed) {
  return with_model(pointer, [&] {
    Model& model = model_at(pointer);
    const i64 p = model.parameters();
    const auto evaluate = [&](const std::vector<Task>& trials, Model::Results results) {
      if (elsewhere == R_NilValue)
        return model.evaluate_separately(trials, read_resamples(resamples), results);
      const Rcpp::RObject sums = Rcpp::Function(elsewhere)(describe_tasks(trials, p));
      const Model::Results found = results_in(sums);
      const i64 n = compiler::count_of(trials);
      std::copy_n(found.value, n, results.value);
      std::copy_n(found.gradient, n * p, results.gradient);
      std::copy_n(found.hessian, n * p * p, results.hessian);
    };
    const SearchSettings settings{std::move(lower), std::move(upper), max_iterations, epsilon,
                                  unconfirmed};
    return describe_ends(ascend_together(evaluate, read_tasks(tasks, p), settings));
  });
}

// Fills the first `count` columns of the integer matrix `counts`. `ends` is as DrawUnits has it.
// [[Rcpp::export(rng = false)]]
void cpp_draw_resamples(SEXP counts, SEXP ends, int units, int draws, int first, int count,
                        const std::vector<double>& key) {
  guarded([&] {
    Device& device = array_at(counts).device();
    device.fill_zero(data_of<int>(counts), bytes_of(ElementType::int32, i64{units} * count));
    for_each_index(device, divide_up(draws, 2) * count,
                   DrawUnits{data_of<int>(counts), data_of<const double>(ends), units, draws, first,
                             key_from(key)});
  });
}
