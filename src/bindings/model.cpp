// Creates and evaluates the Model behind a cuda_loglik.
#include <algorithm>
#include <memory>
#include <numeric>

#include "bindings/model_handle.h"
#include "compiler/autodiff/derivatives.h"
#include "compiler/ir/print.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;
using compiler::Precision;

namespace {

// `row` is from 1, or NULL for all.
RowRange rows_of(const Model& model, SEXP row) {
  if (row == R_NilValue) return {0, model.rows()};
  return model.places_of(static_cast<i64>(Rf_asReal(row)) - 1);
}

// Returns the size of the largest group.
int add_groups(Data& data, SEXP groups) {
  const auto sizes = Rcpp::as<std::vector<int>>(field(groups, "sizes"));
  std::optional<TeamShape> team;
  if (SEXP shape = field(groups, "team"); shape != R_NilValue)
    team = TeamShape{INTEGER(shape)[0], INTEGER(shape)[1]};
  const i64 chunk_rows = rows_per_chunk(data, std::accumulate(sizes.begin(), sizes.end(), i64{0}));
  data.groups.emplace(*data.device, sizes, chunk_rows,
                      Rf_asLogical(field(groups, "keeps_order")) == TRUE, team);
  return *std::max_element(sizes.begin(), sizes.end());
}

auto compile(SEXP pointer, int order, bool is_exact, bool is_for_gpu) {
  return model_at(pointer).compile(order, is_exact ? Precision::exact : Precision::quick,
                                   is_for_gpu);
}

Rcpp::RObject zeros(i64 length) {
  Rcpp::RObject out = allocate_vector(REALSXP, length);
  std::fill_n(REAL(out), length, 0);
  return out;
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
                     const std::string& device, double working_bytes, SEXP row_describer) {
  return with_model(R_NilValue, [&] {
    SourceReader& source = *Rcpp::XPtr<SourceReader>(reader);
    compiler::Signature signature{source.read_object(fn).closure, {}, {}, 0};
    Data data{&device_named(device),
              static_cast<i64>(rows),
              {},
              weights != R_NilValue ? &array_at(weights) : nullptr,
              static_cast<std::size_t>(working_bytes)};
    const auto add_column = [&](const std::string& name, SEXP pointer) {
      data.columns.push_back(&array_at(pointer));
      signature.columns.push_back({name, compiler::c_name_of(array_at(pointer).type())});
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
           is_parameter ? signature.parameters : add_column(name, pointer), false,
           Rf_asLogical(field(argument, "is_matrix")) == TRUE});
      if (is_parameter) signature.parameters += length;
    }
    if (groups != R_NilValue) signature.largest_group = add_groups(data, groups);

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
    if (order == 2) compiler::check_hessian_inputs(p);  // before making room for p * p numbers
    const i64 n = Rf_xlength(par) / p;
    std::vector<const double*> sets(static_cast<std::size_t>(n));
    for (i64 i = 0; i < n; ++i) compiler::item(sets, i) = REAL(par) + i * p;

    Rcpp::RObject out = allocate_results(n, p, order);
    model.evaluate(sets, rows_of(model, row), results_in(out));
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
  const std::string text = with_model(
      pointer, [&] { return to_text(compile(pointer, order, is_exact, is_for_gpu)->unit); });
  return {text, CE_UTF8};
}
