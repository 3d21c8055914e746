// Creates the Model behind a cuda_loglik, evaluates it, and searches for its maxima.
#include <algorithm>
#include <memory>
#include <numeric>

#include "bindings/search.h"
#include "bindings/source_reader.h"
#include "compiler/ir/print.h"
#include "likelihood/ascend_together.h"
#include "likelihood/resample.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;
using compiler::Precision;
using Rcpp::Named;

namespace {

Model& model_at(SEXP pointer) {
  if (R_ExternalPtrAddr(pointer) == nullptr) {
    throw Error(
        ErrorKind::array,
        "This <cuda_loglik> has no data: device memory isn't saved to a file or sent to another "
        "process.",
        "Call `cuda_loglik()` again in this process. Its kernels will load from the cache.");
  }
  return *static_cast<Model*>(R_ExternalPtrAddr(pointer));
}

// For calls that compile or run a model. `pointer` protects what abort_row() needs to know of the
// data.
template <class Body>
auto with_model(SEXP pointer, const Body& body) {
  return compiling([&] {
    try {
      return body();
    } catch (const RowFailure& failure) {
      call_package("abort_row", Rcpp::String(failure.site.message, CE_UTF8),
                   quoted(failure.site.origin), failure.detail,
                   static_cast<double>(failure.row + 1), static_cast<double>(failure.set + 1),
                   pointer != R_NilValue ? R_ExternalPtrProtected(pointer) : R_NilValue);
      throw;
    }
  });
}

// A list of the values of `n` parameter sets, and their derivatives up to `order`.
Rcpp::RObject allocate_results(i64 n, i64 parameters, int order) {
  Rcpp::RObject out = allocate_vector(VECSXP, order + 1);
  for (i64 k = 0, size = n; k <= order; ++k, size *= parameters)
    SET_VECTOR_ELT(out, k, allocate_vector(REALSXP, size));
  return out;
}

Model::Results results_in(SEXP list) {
  const int order = Rf_length(list) - 1;
  const auto part = [&](int k) { return k <= order ? REAL(VECTOR_ELT(list, k)) : nullptr; };
  return {order, part(0), part(1), part(2)};
}

const Array* array_or_null(SEXP x) { return x != R_NilValue ? &array_at(x) : nullptr; }

// `row` is from 1, or NULL for all.
RowRange rows_of(const Model& model, SEXP row) {
  if (row == R_NilValue) return {0, model.rows()};
  return model.places_of(static_cast<i64>(Rf_asReal(row)) - 1);
}

// R's copy of `x`, which is `known` if that has the same elements.
Rcpp::RObject as_integers(const std::vector<int>& x, SEXP known) {
  const bool is_known = TYPEOF(known) == INTSXP && std::equal(x.begin(), x.end(), INTEGER(known),
                                                              INTEGER(known) + Rf_xlength(known));
  if (is_known) return known;
  Rcpp::RObject out = allocate_vector(INTSXP, static_cast<i64>(x.size()));
  std::copy(x.begin(), x.end(), INTEGER(out));
  return out;
}

// Returns the size of the largest group.
int add_groups(Data& data, SEXP groups) {
  const auto sizes = field_as<std::vector<int>>(groups, "sizes");
  std::optional<TeamShape> team;
  if (SEXP shape = field(groups, "team"); shape != R_NilValue)
    team = TeamShape{INTEGER(shape)[0], INTEGER(shape)[1]};
  const i64 chunk_rows = rows_per_chunk(data, std::accumulate(sizes.begin(), sizes.end(), i64{0}));
  data.groups.emplace(*data.device, sizes, chunk_rows, flag_in(groups, "keeps_order"), team);
  return *std::max_element(sizes.begin(), sizes.end());
}

auto compile(SEXP pointer, int order, bool is_exact, bool is_for_gpu) {
  return model_at(pointer).compile(order, is_exact ? Precision::exact : Precision::quick,
                                   is_for_gpu);
}

// For many fits of one model. A list of `tasks` has `par`, as columns, and for each its `first` and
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

// [[Rcpp::export(rng = false)]]
std::vector<std::string> cpp_builtin_names() { return compiler::builtin_names(); }

// [[Rcpp::export(rng = false)]]
SEXP cpp_source_reader(SEXP journal) {
  const Rcpp::RObject kept = Rf_cons(journal, R_NilValue);
  return Rcpp::XPtr<SourceReader>(new SourceReader(kept, journal), true, R_NilValue, kept);
}

// Each of `arguments` has `name`, `shape` and `length`, and a column has `pointer`. `row_describer`
// goes to abort_row(). `groups` is NULL, or has their `sizes`, `keeps_order` and perhaps a `team`.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_model(SEXP reader, SEXP fn, SEXP arguments, SEXP weights, double rows, SEXP groups,
                     const std::string& device, double working_bytes, SEXP row_describer) {
  return with_model(R_NilValue, [&] {
    SourceReader& source = *Rcpp::XPtr<SourceReader>(reader);
    compiler::Signature signature{source.read_object(fn).closure, {}, {}, 0};
    Data data{&device_named(device),
              static_cast<i64>(rows),
              {},
              array_or_null(weights),
              static_cast<std::size_t>(working_bytes)};
    const auto add_column = [&](const std::string& name, SEXP pointer) {
      data.columns.emplace_back(&array_at(pointer));
      signature.columns.push_back({name, compiler::c_name_of(array_at(pointer).type())});
      return count_of(data.columns) - 1;
    };

    for (SEXP argument : Rcpp::List(arguments)) {
      SEXP pointer = field(argument, "pointer");
      const auto name = field_as<std::string>(argument, "name");
      const int length = integer_in(argument, "length");
      const bool is_parameter = pointer == R_NilValue;
      signature.arguments.push_back(
          {name, source.read_object(field(argument, "shape")), length, is_parameter,
           is_parameter ? signature.parameters : add_column(name, pointer), false,
           flag_in(argument, "is_matrix")});
      if (is_parameter) signature.parameters += length;
    }
    if (groups != R_NilValue) signature.largest_group = add_groups(data, groups);

    auto model = std::make_unique<Model>(std::move(signature), std::move(data));
    const Rcpp::List warnings = describe_warnings(model->warnings());
    const Rcpp::List kept = Rcpp::List::create(reader, arguments, weights);
    const Rcpp::XPtr<Model> pointer(model.release(), true, kept, row_describer);
    return Rcpp::List::create(Named("pointer") = pointer, Named("warnings") = warnings);
  });
}

// `par` holds the parameter sets one after another. So does each element of the result.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_model_evaluate(SEXP pointer, SEXP par, int order, SEXP row) {
  return with_model(pointer, [&] {
    Model& model = model_at(pointer);
    const i64 p = model.parameters();
    if (order == 2) check_dense_hessian(p);  // before making room for p * p numbers
    const i64 n = Rf_xlength(par) / p;
    std::vector<const double*> sets(static_cast<std::size_t>(n));
    for (i64 i = 0; i < n; ++i) item(sets, i) = REAL(par) + i * p;

    Rcpp::RObject out = allocate_results(n, p, order);
    model.evaluate(sets, rows_of(model, row), results_in(out));
    return out;
  });
}

// [[Rcpp::export(rng = false)]]
bool cpp_model_is_sparse(SEXP pointer) {
  return with_model(pointer, [&] { return model_at(pointer).is_sparse(); });
}

// The `value`, the `gradient`, and the `p`, `i` and `x` of the Hessian, for the rows after `first`
// up to `end`. `known` is NULL, or has a `p` and an `i` to be used again if they are still right.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_model_sparse(SEXP pointer, SEXP par, double first, double end, SEXP known) {
  return with_model(pointer, [&] {
    Model& model = model_at(pointer);
    const Rcpp::RObject out = allocate_results(1, model.parameters(), 1);
    Rcpp::RObject p;
    Rcpp::RObject i;
    Rcpp::RObject x;
    const SparseRoom room = [&](const SparsePattern& pattern) {
      p = as_integers(pattern.starts, field(known, "p"));
      i = as_integers(pattern.rows, field(known, "i"));
      x = allocate_vector(REALSXP, Rf_xlength(i));
      return REAL(x);
    };
    const Model::Results dense = results_in(out);
    model.evaluate({REAL(par)}, {static_cast<i64>(first), static_cast<i64>(end)},
                   {2, dense.value, dense.gradient, nullptr, &room});
    if (std::isnan(*dense.value)) std::fill_n(REAL(x), Rf_xlength(x), *dense.value);
    return Rcpp::List::create(Named("value") = VECTOR_ELT(out, 0),
                              Named("gradient") = VECTOR_ELT(out, 1), Named("p") = p,
                              Named("i") = i, Named("x") = x);
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_model_rows(SEXP pointer, SEXP par, SEXP row, bool allows_missing,
                             bool is_literal) {
  return with_model(pointer, [&] {
    Model& model = model_at(pointer);
    const RowRange rows = rows_of(model, row);
    Rcpp::RObject out = allocate_vector(REALSXP, rows.end - rows.first);
    model.row_values(REAL(par), rows, is_literal ? Precision::literal : Precision::exact,
                     allows_missing, REAL(out));
    return out;
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_model_scores(SEXP pointer, SEXP par) {
  return with_model(pointer, [&] {
    Model& model = model_at(pointer);
    Rcpp::RObject out = allocate_vector(REALSXP, model.rows() * model.parameters());
    std::fill_n(REAL(out), Rf_xlength(out), 0);
    model.scores(REAL(par), REAL(out));
    return out;
  });
}

// The fields of each Coefficient in turn.
// [[Rcpp::export(rng = false)]]
std::vector<int> cpp_model_coefficients(SEXP pointer) {
  return with_model(pointer, [&] {
    std::vector<int> fields;
    for (const compiler::Coefficient& x : model_at(pointer).coefficients())
      fields.insert(fields.end(), {x.parameter, x.column, x.element});
    return fields;
  });
}

// [[Rcpp::export(rng = false)]]
std::string cpp_model_code(SEXP pointer, int order, bool is_exact, bool is_for_gpu) {
  return with_model(pointer, [&] { return compile(pointer, order, is_exact, is_for_gpu)->code; });
}

// The IR from which that code is written.
// [[Rcpp::export(rng = false)]]
Rcpp::String cpp_model_ir(SEXP pointer, int order, bool is_exact, bool is_for_gpu) {
  return with_model(pointer, [&] {
    return Rcpp::String(to_text(compile(pointer, order, is_exact, is_for_gpu)->unit), CE_UTF8);
  });
}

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
