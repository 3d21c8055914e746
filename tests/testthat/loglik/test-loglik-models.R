skip_on_cran() # many kernels to compile

for (name in names(reference_models())) {
  test_on_devices(paste("the model", name, "has R's value and maximum"), {
    skip_if_not_installed("numDeriv")
    model <- reference_models()[[name]]()
    ll <- cuda_loglik(model$fn, model$data, model$start, device = device)
    plain <- function(par) plain_rows(model$fn, model$data, model$start, par)
    par <- unlist(model$start, use.names = FALSE)
    par <- par + seq_along(par) / 1000

    found <- ll$evaluate(par)
    expect_relative(found$value, sum(plain(par)), 1e-12)
    expect_relative(ll$value(par), sum(plain(par)), 1e-12)
    scores <- numDeriv::jacobian(plain, par, method.args = list(r = 2))
    expect_equal(unname(ll$scores(par)), scores, tolerance = 1e-6)
    expect_equal(unname(found$gradient), colSums(scores), tolerance = 1e-6)
    curvature <- numDeriv::jacobian(ll$gradient, par)
    expect_equal(unname(found$hessian), curvature, tolerance = 1e-6)

    fit <- nlminb(par, ll$value, ll$gradient, ll$hessian, negate = TRUE)
    expect_lt(abs(fit$objective + model$loglik), 1e-6)
  })
}

test_that("every kernel of the models compiles for a GPU", {
  skip_on_cran()
  skip_if_not(cpp_has_nvrtc(), "no NVRTC")
  skip_if(cuda_available(), "the GPU has run them")
  for (make in reference_models()) {
    model <- make()
    ll <- cuda_loglik(model$fn, model$data, model$start, check = FALSE)
    pointer <- model_of(ll)$pointer
    for (exact in c(FALSE, TRUE)) {
      code <- cpp_model_code(pointer, if (exact) 1L else 2L, exact, TRUE)
      expect_match(cpp_compile_cuda(code, 90), "Used [0-9]+ registers")
    }
  }
})
