// Creates the Model behind a cuda_loglik, and evaluates it.
#include "bindings/model.h"

#include <algorithm>
#include <memory>
#include <numeric>

#include "bindings/sparse.h"
#include "compiler/ir/print.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;
using compiler::Precision;
using Rcpp::Named;

namespace {

// Works in bands of rows, which stay in the cache.
void transpose(const double* matrix, i64 rows, i64 columns, double* out) {
  constexpr i64 band = 16;
  for (i64 top = 0; top < rows; top += band) {
    for (i64 j = 0; j < columns; ++j) {
      for (i64 i = top; i < std::min(top + band, rows); ++i)
        out[i * columns + j] = matrix[j * rows + i];
    }
  }
}

// `row` is from 1, or NULL for all.
RowRange rows_of(const Model& model, SEXP row) {
  if (row == R_NilValue) return {0, model.rows()};
  return model.places_of(static_cast<i64>(Rf_asReal(row)) - 1);
}

// R's copy of `x`, which is `known` if that has the same elements.
Rcpp::RObject shared_copy(const std::vector<int>& x, SEXP known) {
  const bool is_known = TYPEOF(known) == INTSXP && std::equal(x.begin(), x.end(), INTEGER(known),
                                                              INTEGER(known) + Rf_xlength(known));
  if (is_known) return known;
  return as_integers(x);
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

}  // namespace

compiler::Signature bindings::read_signature(SEXP reader, SEXP fn, SEXP arguments, Data& data) {
  SourceReader& source = *Rcpp::XPtr<SourceReader>(reader);
  compiler::Signature signature{source.read_object(fn).closure, {}, {}, 0};
  signature.rows = static_cast<double>(data.rows);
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
    if (!flag_in(argument, "is_unused")) {
      signature.arguments.push_back(
          {name, source.read_object(field(argument, "shape")), length, is_parameter,
           is_parameter ? signature.parameters : add_column(name, pointer), false,
           flag_in(argument, "is_matrix")});
    }
    if (is_parameter) signature.parameters += length;
    if (flag_in(argument, "is_random")) signature.random += length;
  }
  return signature;
}

// [[Rcpp::export(rng = false)]]
std::vector<std::string> cpp_builtin_names() { return compiler::builtin_names(); }

// [[Rcpp::export(rng = false)]]
SEXP cpp_source_reader(SEXP journal) {
  const Rcpp::RObject kept = Rf_cons(journal, R_NilValue);
  return Rcpp::XPtr<SourceReader>(new SourceReader(kept, journal), true, R_NilValue, kept);
}

// Each of `arguments` has `name`, `shape` and `length`, and a column has `pointer`. A parameter may
// have `is_unused`, and the first ones `is_random`. `row_describer`
// goes to abort_row(). `groups` is NULL, or has their `sizes`, `keeps_order` and perhaps a `team`.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_model(SEXP reader, SEXP fn, SEXP arguments, SEXP weights, double rows, SEXP groups,
                     const std::string& device, double working_bytes, SEXP row_describer) {
  return with_model(R_NilValue, [&] {
    Data data{&device_named(device),
              static_cast<i64>(rows),
              {},
              array_or_null(weights),
              static_cast<std::size_t>(working_bytes)};
    compiler::Signature signature = read_signature(reader, fn, arguments, data);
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

// The same up to order 1, with a row for each set in `sets` and in the gradients. R would take
// longer over new memory for their transposes than a GPU does over the sums.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_model_sets(SEXP pointer, SEXP sets, int order) {
  constexpr std::size_t most_spare = 1 << 22;
  static std::vector<double> spare;  // from the last call
  return with_model(pointer, [&] {
    Model& model = model_at(pointer);
    const i64 p = model.parameters();
    const i64 n = Rf_nrows(sets);
    const i64 size = n * p;
    std::vector<double> by_set = std::move(spare);
    by_set.resize(static_cast<std::size_t>(size * (order + 1)));
    transpose(REAL(sets), n, p, by_set.data());
    std::vector<const double*> each(static_cast<std::size_t>(n));
    for (i64 i = 0; i < n; ++i) item(each, i) = by_set.data() + i * p;

    Rcpp::RObject out = allocate_results(n, p, order);
    const Model::Results results = results_in(out);
    model.evaluate(each, {0, model.rows()}, {order, results.value, by_set.data() + size, nullptr});
    if (order == 1) transpose(by_set.data() + size, p, n, results.gradient);
    if (by_set.capacity() <= most_spare) spare = std::move(by_set);
    return out;
  });
}

// Gives a new result its named `attributes` in place. R would copy it, since whatever Rcpp has once
// protected counts as shared.
// [[Rcpp::export(rng = false)]]
void cpp_label_result(SEXP result, SEXP attributes) {
  guarded([&] {
    unwinding([&] {
      SEXP names = Rf_getAttrib(attributes, R_NamesSymbol);
      for (R_xlen_t i = 0; i < Rf_xlength(attributes); ++i)
        Rf_setAttrib(result, Rf_installChar(STRING_ELT(names, i)), VECTOR_ELT(attributes, i));
    });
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
    const SparseRoom room = [&](const std::shared_ptr<const SparsePattern>& pattern) {
      p = shared_copy(pattern->starts, field(known, "p"));
      i = shared_copy(pattern->rows, field(known, "i"));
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
