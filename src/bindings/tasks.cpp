// Many fits of one Model: their tasks, their searches, and the bootstrap's resamples.
#include "bindings/model.h"
#include "bindings/search.h"
#include "likelihood/ascend_together.h"
#include "likelihood/resample.h"
#include "runtime/device/built_in.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;
using Rcpp::Named;

namespace {

// A list of `tasks` has `par`, as columns, and for each its `first` and
// `end` row and its `resample`, all from 0.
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
  return Rcpp::List::create(Named("par") = par, Named("first") = firsts, Named("end") = ends,
                            Named("resample") = resamples);
}

// `resamples` is NULL, or has `draws` with a column for each, `unit_count`, and perhaps `units`.
Resamples read_resamples(SEXP resamples) {
  if (resamples == R_NilValue) return {};
  return {&array_at(field(resamples, "draws")), array_or_null(field(resamples, "units")),
          integer_in(resamples, "unit_count")};
}

// Each field has those of the searches, one after another. Findings count from 1.
class SearchResults {
 public:
  SearchResults(i64 count, i64 p)
      : parameters_(count * p),
        variances_(count * p),
        values_(count),
        outcomes_(count),
        findings_(count * p),
        iterations_(count) {}

  // It calls nothing of R's, so any thread may.
  void keep(i64 number, const inference::SearchResult& result) {
    const auto place = [&](const auto& part, auto& all) {
      return all.begin() + number * count_of(part);
    };
    const auto put = [&](const inference::Vector& part, Rcpp::NumericVector& all) {
      std::copy(part.begin(), part.end(), place(part, all));
    };
    put(result.parameters, parameters_);
    put(result.variances, variances_);
    std::transform(result.findings.begin(), result.findings.end(),
                   place(result.findings, findings_), code_of);
    values_.begin()[number] = result.value;
    outcomes_.begin()[number] = code_of(result.outcome);
    iterations_.begin()[number] = result.iterations;
  }

  Rcpp::List describe() const {
    return Rcpp::List::create(Named("par") = parameters_, Named("variance") = variances_,
                              Named("value") = values_, Named("outcome") = outcomes_,
                              Named("finding") = findings_, Named("iterations") = iterations_);
  }

 private:
  Rcpp::NumericVector parameters_, variances_, values_;
  Rcpp::IntegerVector outcomes_, findings_, iterations_;
};

}  // namespace

// Their values, gradients and Hessians.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_model_tasks(SEXP pointer, SEXP tasks, SEXP resamples) {
  return with_model(pointer, [&] {
    Model& model = model_at(pointer);
    check_dense_hessian(model.parameters());
    const std::vector<Task> all = read_tasks(tasks, model.parameters());
    Rcpp::RObject out = allocate_results(count_of(all), model.parameters(), 2);
    model.evaluate_separately(all, read_resamples(resamples), results_in(out));
    return out;
  });
}

// `elsewhere` is NULL, or a function of tasks that stands in for cpp_model_tasks().
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_model_ascend(SEXP pointer, SEXP tasks, SEXP resamples, SEXP elsewhere,
                            SEXP settings) {
  return with_model(pointer, [&] {
    const inference::SearchSettings search = read_search_settings(settings);
    const i64 p = count_of(search.lower);
    const auto evaluate = [&](const std::vector<Task>& trials, Model::Results results) {
      if (elsewhere == R_NilValue)
        return model_at(pointer).evaluate_separately(trials, read_resamples(resamples), results);
      const Rcpp::RObject sums = Rcpp::Function(elsewhere)(describe_tasks(trials, p));
      const Model::Results found = results_in(sums);
      const i64 n = count_of(trials);
      std::copy_n(found.value, n, results.value);
      std::copy_n(found.gradient, n * p, results.gradient);
      std::copy_n(found.hessian, n * p * p, results.hessian);
    };
    const std::vector<Task> all = read_tasks(tasks, p);
    SearchResults found(count_of(all), p);
    ascend_together(evaluate, all, search, [&](i64 number, const inference::SearchResult& result) {
      found.keep(number, result);
    });
    return found.describe();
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
