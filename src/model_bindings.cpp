// The pointers inside a cuda_loglik.
#include <algorithm>
#include <array>
#include <memory>

#include "likelihood/ascend_together.h"
#include "likelihood/resample.h"
#include "source_reader.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;
using compiler::Precision;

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

const char* element_name(ElementType type) {
  return type == ElementType::float64 ? "double" : (type == ElementType::float32 ? "float" : "int");
}

// `row` is from 1, or NULL for all.
RowRange rows_of(const Model& model, SEXP row) {
  if (row == R_NilValue) return {0, model.rows()};
  return model.places_of(static_cast<i64>(Rf_asReal(row)) - 1);
}

Rcpp::RObject zeros(i64 length) {
  Rcpp::RObject out = allocate_vector(REALSXP, length);
  std::fill_n(REAL(out), length, 0);
  return out;
}

Rcpp::List describe_searches(const std::vector<Ascent>& searches) {
  std::vector<double> parameters;
  std::vector<double> variances;
  std::vector<double> values;
  std::vector<int> outcomes;
  std::vector<int> iterations;
  for (const Ascent& search : searches) {
    parameters.insert(parameters.end(), search.parameters().begin(), search.parameters().end());
    variances.insert(variances.end(), search.variances().begin(), search.variances().end());
    values.push_back(search.value());
    outcomes.push_back(static_cast<int>(search.outcome()) + 1);
    iterations.push_back(search.iterations());
  }
  return Rcpp::List::create(Rcpp::Named("par") = parameters, Rcpp::Named("variance") = variances,
                            Rcpp::Named("value") = values, Rcpp::Named("outcome") = outcomes,
                            Rcpp::Named("iterations") = iterations);
}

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
                     const std::string& device, SEXP row_describer) {
  return with_model(R_NilValue, [&] {
    SourceReader& source = *Rcpp::XPtr<SourceReader>(reader);
    Signature signature{source.read_object(fn).closure, {}, {}, 0};
    Data data{&device_named(device),
              static_cast<i64>(rows),
              {},
              weights != R_NilValue ? &array_at(weights) : nullptr};
    if (groups != R_NilValue) {
      const auto sizes = Rcpp::as<std::vector<int>>(field(groups, "sizes"));
      std::optional<TeamShape> team;
      if (SEXP shape = field(groups, "team"); shape != R_NilValue)
        team = TeamShape{INTEGER(shape)[0], INTEGER(shape)[1]};
      data.groups.emplace(*data.device, sizes, Rf_asLogical(field(groups, "keeps_order")) == TRUE,
                          team);
      for (const int size : sizes)
        signature.largest_group = std::max(signature.largest_group, size);
    }
    const auto add_column = [&](const std::string& name, SEXP pointer) {
      data.columns.push_back(&array_at(pointer));
      signature.columns.push_back({name, element_name(data.columns.back()->type())});
      return compiler::count_of(data.columns) - 1;
    };

    for (R_xlen_t i = 0; i < Rf_xlength(arguments); ++i) {
      SEXP argument = VECTOR_ELT(arguments, i);
      SEXP pointer = field(argument, "pointer");
      const auto name = Rcpp::as<std::string>(field(argument, "name"));
      const int length = Rf_asInteger(field(argument, "length"));
      const bool is_parameter = pointer == R_NilValue;
      signature.arguments.push_back(
          {name, source.read_object(field(argument, "shape")), length, is_parameter,
           is_parameter ? signature.parameters : add_column(name, pointer)});
      if (is_parameter) signature.parameters += length;
    }

    auto model = std::make_unique<Model>(std::move(signature), std::move(data));
    const Rcpp::List warnings = describe_warnings(model->warnings());
    const Rcpp::List kept = Rcpp::List::create(reader, arguments, weights);
    const Rcpp::XPtr<Model> pointer(model.release(), true, kept, row_describer);
    return Rcpp::List::create(Rcpp::Named("pointer") = pointer, Rcpp::Named("warnings") = warnings);
  });
}

// `par` holds the parameter sets one after another. So does each element of the result.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_model_evaluate(SEXP pointer, SEXP par, int order, SEXP row) {
  return with_model(pointer, [&] {
    Model& model = model_at(pointer);
    const i64 p = model.parameters();
    const i64 n = Rf_xlength(par) / p;
    std::vector<const double*> sets(static_cast<std::size_t>(n));
    for (i64 i = 0; i < n; ++i) compiler::item(sets, i) = REAL(par) + i * p;

    Rcpp::RObject out = allocate_vector(VECSXP, order + 1);
    std::array<double*, 3> results{};
    for (i64 k = 0, size = n; k <= order; ++k, size *= p) {
      compiler::item(results, k) = REAL(SET_VECTOR_ELT(out, k, allocate_vector(REALSXP, size)));
    }
    model.evaluate(sets, rows_of(model, row), {order, results[0], results[1], results[2]});
    return out;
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
    Rcpp::RObject out = zeros(model.rows() * model.parameters());
    model.scores(REAL(par), REAL(out));
    return out;
  });
}

// `tasks` has `starts`, as columns, and for each its `first` and `end` row, from 0. `resamples` is
// NULL, or has `draws` with a column for each task, `unit_count`, and perhaps `units`.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_model_ascend(SEXP pointer, SEXP tasks, SEXP resamples, std::vector<double> lower,
                            std::vector<double> upper, int max_iterations, double epsilon,
                            double unconfirmed) {
  return with_model(pointer, [&] {
    Model& model = model_at(pointer);
    const i64 p = model.parameters();
    const auto firsts = Rcpp::as<std::vector<double>>(field(tasks, "first"));
    const auto ends = Rcpp::as<std::vector<double>>(field(tasks, "end"));
    std::vector<Task> all;
    for (i64 i = 0; i < compiler::count_of(firsts); ++i) {
      const auto row = [&](const auto& rows) { return static_cast<i64>(compiler::item(rows, i)); };
      all.push_back({REAL(field(tasks, "starts")) + i * p, {row(firsts), row(ends)}, i});
    }
    const auto array = [&](const char* name) -> const Array* {
      return field(resamples, name) != R_NilValue ? &array_at(field(resamples, name)) : nullptr;
    };
    const Resamples draws = resamples == R_NilValue
                                ? Resamples{}
                                : Resamples{array("draws"), array("units"),
                                            Rf_asInteger(field(resamples, "unit_count"))};
    const SearchSettings settings{std::move(lower), std::move(upper), max_iterations, epsilon,
                                  unconfirmed};
    return describe_searches(ascend_together(model, all, draws, settings));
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

// The fields of each Coefficient in turn.
// [[Rcpp::export(rng = false)]]
std::vector<int> cpp_model_coefficients(SEXP pointer) {
  return with_model(pointer, [&] {
    std::vector<int> fields;
    for (const Coefficient& x : model_at(pointer).coefficients())
      fields.insert(fields.end(), {x.parameter, x.column, x.element});
    return fields;
  });
}

// [[Rcpp::export(rng = false)]]
std::string cpp_model_code(SEXP pointer, int order, bool is_exact, bool is_for_gpu) {
  return with_model(pointer, [&] {
    return model_at(pointer).code(order, is_exact ? Precision::exact : Precision::quick,
                                  is_for_gpu);
  });
}
