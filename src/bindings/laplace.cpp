// A likelihood's prior, and the Laplace approximation that integrates out its random effects.
#include "bindings/handles.h"
#include "bindings/model.h"
#include "bindings/prior.h"
#include "bindings/sparse.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;
using compiler::Role;
using inference::Vector;
using Rcpp::Named;

namespace {

struct LaplaceHandle {
  static constexpr const char* r_class = "cuda_loglik";

  LaplaceHandle(const std::vector<Model*>& terms, const Vector& start,
                inference::TailPlacement placement)
      : density(terms, Role::conditional, count_of(start)), laplace(density, start, placement) {}

  TermSum density;
  inference::Laplace laplace;
};

inference::Laplace& laplace_at(SEXP pointer) { return handle_of<LaplaceHandle>(pointer).laplace; }

}  // namespace

// The arguments are as in cpp_model(), with no columns.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_prior(SEXP reader, SEXP fn, SEXP arguments, const std::string& device,
                     double working_bytes) {
  return with_model(R_NilValue, [&] {
    Data data{&device_named(device), 0, {}, nullptr, static_cast<std::size_t>(working_bytes)};
    const compiler::Signature signature = read_signature(reader, fn, arguments, data);
    auto handle = std::make_unique<PriorHandle>(signature, data);
    const Rcpp::List warnings = describe_warnings(handle->prior.terms()[0]->warnings());
    const Rcpp::List kept = Rcpp::List::create(reader, arguments);
    const Rcpp::RObject pointer = make_handle(handle.release(), kept);
    return Rcpp::List::create(Named("pointer") = pointer, Named("warnings") = warnings);
  });
}

// The value and its derivatives up to `order`. The Hessian is sparse, or NULL if the value is NaN.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_prior_evaluate(SEXP pointer, const std::vector<double>& par, int order) {
  return with_model(R_NilValue, [&] {
    auto& handle = handle_of<PriorHandle>(pointer);
    inference::Point point;
    point.x = par;
    handle.sum.evaluate(point, order);
    if (std::isnan(point.value)) {
      handle.prior.check(par.data());
      point.gradient.assign(par.size(), point.value);
    }
    Rcpp::List out(order + 1);
    out[0] = point.value;
    if (order >= 1) out[1] = point.gradient;
    if (order == 2 && !std::isnan(point.value)) {
      point.information.values = inference::times(-1, std::move(point.information.values));
      out[2] = describe_symmetric(point.information);
    }
    return Rcpp::RObject(out);
  });
}

// `prior` may be NULL. A factor's tail of at least `least_tail` rows goes to the model's device,
// unless that is 0.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_laplace(SEXP model, SEXP prior, const std::vector<double>& start,
                          int least_tail) {
  return guarded([&] {
    std::vector<Model*> terms{&model_at(model)};
    if (prior != R_NilValue) append(terms, handle_of<PriorHandle>(prior).prior.terms());
    const inference::TailPlacement placement{least_tail > 0 ? &terms[0]->device() : nullptr,
                                             static_cast<std::size_t>(least_tail)};
    const Rcpp::List kept = Rcpp::List::create(model, prior);
    return make_handle(new LaplaceHandle(terms, start, placement), kept);
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_laplace_restart(SEXP pointer, const std::vector<double>& start) {
  guarded([&] { laplace_at(pointer).restart(start); });
}

// A list of the value and, for an `order` of 1, the gradient. On failure it gives that one's
// number.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_laplace_evaluate(SEXP pointer, const std::vector<double>& par, int order) {
  return with_model(R_NilValue, [&]() -> Rcpp::RObject {
    inference::Laplace& laplace = laplace_at(pointer);
    const inference::Laplace::Failure failure = laplace.move_to(par);
    if (failure != inference::Laplace::Failure::none) return Rcpp::wrap(static_cast<int>(failure));
    if (order == 0) return Rcpp::RObject(Rcpp::List::create(laplace.value()));
    const Vector gradient = laplace.gradient();
    return Rcpp::RObject(Rcpp::List::create(laplace.value(), gradient));
  });
}

// These two are about the last evaluation, which must have succeeded.
// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_laplace_mode(SEXP pointer) {
  return guarded([&] { return laplace_at(pointer).mode(); });
}

// The sparse `information` in the random effects, and the diagonal of its inverse.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_laplace_curvature(SEXP pointer) {
  return guarded([&] {
    inference::Laplace& laplace = laplace_at(pointer);
    const inference::Symmetric& covariance = laplace.covariance();
    Vector variances(covariance.size);
    for (std::size_t i = 0; i < variances.size(); ++i) variances[i] = covariance.diagonal(i);
    return Rcpp::List::create(Named("information") = describe_symmetric(laplace.information()),
                              Named("variances") = variances);
  });
}
