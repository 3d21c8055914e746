// Runs one search, on an objective that R evaluates.
#include "bindings/search.h"

#include "bindings/sparse.h"
#include "support/containers.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;
using inference::Vector;
using Rcpp::Named;

inference::SearchSettings bindings::read_search_settings(SEXP settings) {
  return {field_as<Vector>(settings, "lower"), field_as<Vector>(settings, "upper"),
          field_as<Vector>(settings, "basis"), integer_in(settings, "maxit"),
          real_in(settings, "epsilon"),        real_in(settings, "unconfirmed"),
          real_in(settings, "caution"),        flag_in(settings, "is_alone"),
          real_in(settings, "rough")};
}

namespace {

// A matrix if the information is dense. Otherwise it is NULL if the covariance is just the inverse
// of the information, and else has the `information` and `normals` that imply it.
Rcpp::RObject describe_covariance(const inference::Ascent& search) {
  const inference::Quadratic& model = search.model();
  const inference::Symmetric& information = search.point().information;
  if (!information.is_sparse())
    return describe_symmetric({information.size, nullptr, model.covariance()});
  if (model.contacts().edges.empty() && model.contacts().moving.size() == information.size)
    return R_NilValue;
  const auto implied = model.implied_covariance();
  return Rcpp::List::create(Named("information") = describe_symmetric(implied.information),
                            Named("normals") = implied.normals);
}

}  // namespace

// `evaluate(par, first, end)` gives the value, gradient and Hessian of those rows, or NULL where
// they are undefined. `report(par, value)` is called after each iteration.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_ascend(const std::vector<double>& start, double rows, const Rcpp::Function& evaluate,
                      const Rcpp::Function& report, SEXP settings) {
  return guarded([&] {
    const inference::SearchSettings chosen = read_search_settings(settings);
    inference::Ascent search(chosen, start.data(), static_cast<i64>(rows));
    const std::size_t p = start.size();
    SymmetricReader hessians;
    for (int reported = 0; !search.has_ended();) {
      host::check_interrupt();
      const inference::Ascent::Request& request = search.request();
      const Rcpp::RObject sums =
          evaluate(request.x, static_cast<double>(request.first), static_cast<double>(request.end));
      if (sums.isNULL()) {
        const Vector undefined(p, NAN);
        search.take(NAN, undefined.data(),
                    inference::Symmetric::from_lower(inference::identity(p)));
      } else {
        const Rcpp::NumericVector gradient = VECTOR_ELT(sums, 1);
        search.take(Rf_asReal(VECTOR_ELT(sums, 0)), gradient.begin(),
                    hessians.read(VECTOR_ELT(sums, 2), p));
      }
      if (search.iterations() > reported) {
        ++reported;
        report(search.point().x, search.point().value);
      }
    }
    const inference::SearchResult& found = search.result();
    return Rcpp::List::create(
        Named("par") = found.parameters, Named("variance") = found.variances,
        Named("covariance") = describe_covariance(search),
        Named("information") = describe_symmetric(search.point().information),
        Named("value") = found.value, Named("outcome") = code_of(found.outcome),
        Named("finding") = transformed(found.findings, code_of),
        Named("iterations") = found.iterations, Named("is_concave") = found.is_concave);
  });
}
