# Interpolation, splines, links and the multivariate densities. The cases are R
# as users write it, a program to a line.
# nolint start: brace_linter, line_length_linter, semicolon_linter.

data <- list(x = c(-0.5, 0, 0.7, 2, 4.9, 5, 6.5, NA))
par <- list(a = 0.7, b = c(0.2, -0.4, 1.1, 2))
knots <- c(0, 1, 2, 5)

test_on_devices("interpolation matches R inside, outside and at the knots", {
  heights <- c(1, 1.5, 4, 4.2)
  line <- approxfun(c(2, 0, 5, 2), heights, rule = 1:2, ties = mean)
  steps <- stepfun(knots[-1], heights, right = TRUE)
  share <- ecdf(heights)
  curves <- lapply(c("fmm", "natural"), splinefun, x = knots, y = heights)
  cycle <- splinefun(knots, c(1, 3, 2, 1), "periodic")
  monotone <- splinefun(knots, heights, "monoH.FC")
  known <- list(x = data$x[!is.na(data$x)])
  expect_like_r(data = data, par = par, device = device, tells_na = FALSE, cases(
    line(x), steps(x), share(x), curves[[1]](x), curves[[2]](x), cycle(x), approx(rev(knots), b, x, rule = 2)$y,
    approx(c(0, 2, 2, NA), b, x, "constant", yleft = 7, f = 0.25, ties = max)$y, approx(b, n = 3)$y,
    approxfun(b, knots)(x), splinefun(knots, b, "natural")(x), splinefun(knots, heights, "hyman")(a),
    spline(knots, c(b[-4], b[1]), xout = a, method = "periodic")$y
  ))
  expect_like_r(data = known, par = par, device = device, cases(
    curves[[2]](x, deriv = 1), monotone(x)
  ))
})

test_on_devices("spline bases match those of splines", {
  skip_if_not_installed("splines")
  expect_like_r(data = data, par = par, device = device, tells_na = FALSE, cases(
    splines::bs(c(x, a), knots = 2:1, Boundary.knots = c(0, 5)), splines::bs(c(x, a), Boundary.knots = c(0, 5)),
    splines::bs(c(x, 1), knots = c(a, 2, 2), degree = 2, intercept = TRUE, Boundary.knots = c(0, 5)),
    splines::ns(c(x, a), knots = 1:2, Boundary.knots = c(0, 5)),
    splines::ns(c(x, a), knots = 2, intercept = TRUE, Boundary.knots = c(0, 5)),
    splines::splineDesign(-1:6, max(x, -9, na.rm = TRUE), outer.ok = TRUE),
    splines::splineDesign(-2:8, a, 3, derivs = 1)
  ))
})

test_on_devices("families and links match R, with its limits", {
  names <- c("logit", "probit", "cauchit", "cloglog", "identity", "log", "sqrt", "1/mu^2", "inverse")
  links <- lapply(names, make.link)
  families <- list(binomial(), poisson(), Gamma(), inverse.gaussian(), quasi(stats::power(0.4), "mu^2"))
  rows <- list(x = c(-40, -2, 0, 0.3, 29, 31), u = c(1e-9, 0.2, 0.5, 0.6, 0.9, 0.999))
  expect_like_r(data = rows, par = par, device = device, cases(
    sapply(links, function(link) c(link$linkinv(x), link$mu.eta(x), link$linkfun(u))),
    sapply(families, function(family) c(family$variance(u), family$dev.resids(0.4, u, 2), family$linkinv(u))),
    binomial("cloglog")$linkinv(a * x), make.link("probit")$linkinv(x), binomial()$dev.resids(0:1, u, 1)
  ))
})

test_on_devices("multivariate densities match R and mvtnorm", {
  skip_if_not_installed("mvtnorm")
  skip_if_not_installed("Matrix")
  rows <- list(y = rbind(c(0, 3, 2), c(1, 0, 0), c(4, 4, 9)), r = c(0.3, 1.5, -0.2))
  shape <- function(r) r + diag(1 - r, 3)
  expect_like_r(data = rows, par = par, device = device, cases(
    dmultinom(y, prob = b[-2]), dmultinom(y, sum(y), c(0, a, 1), log = TRUE), mvtnorm::dmvnorm(y),
    mvtnorm::dmvnorm(y, b[-1], shape(r), log = TRUE), mvtnorm::dmvnorm(rbind(y, b[-1]), sigma = shape(r)),
    mvtnorm::dmvt(y, b[-1], shape(r), df = 4 * a), mvtnorm::dmvt(y, df = 0, log = FALSE),
    as.matrix(Matrix::expm(r * matrix(b, 2)))
  ))
})

test_that("the self-starting curves are R's", {
  for (name in grep("^SS[a-z]", getNamespaceExports("stats"), value = TRUE)) {
    expect_identical(formals(paste0("lib_", name)), formals(name))
    arguments <- as.list(seq_along(formals(name)) / 3)
    expect_equal(do.call(paste0("lib_", name), arguments), do.call(name, arguments))
  }
})

test_that("integrate() is accurate, or says that it isn't", {
  expect_integral <- function(value, ..., tolerance = 1e-10) expect_equal(lib_integrate(...)$value, value, tolerance = tolerance)
  expect_integral(1 / 23, function(u) u^22, 0, 1)
  expect_integral(-2, sin, pi, 0)
  expect_integral(1, dnorm, -Inf, Inf, mean = 3, sd = 0.2)
  expect_integral(pt(-1, 2), dt, -Inf, -1, df = 2)
  expect_integral(gamma(0.3), function(u) u^-0.7 * exp(-u), 0, Inf, tolerance = 1e-8)
  expect_integral(0.7, function(u) u > 0.3, 0, 1, tolerance = 1e-9)
  expect_integral(1, dbeta, 0, 1, 0.5, 0.5, tolerance = 1e-8)
  expect_integral(1, dbeta, 0, 1, 2, 0.15, tolerance = 1e-7)
  expect_integral(100, function(u) u^-0.99, 0, 1)
  expect_integral(pweibull(3, 0.3), function(u) dweibull(u - 2, 0.3), 2, 5, tolerance = 1e-4)
  expect_error(lib_integrate(function(u) 1 / u, 0, 1), "may diverge")
  expect_error(lib_integrate(function(u) NaN, 0, 1), "isn't finite")
})

test_on_devices("curves have derivatives in their points and knots", {
  skip_if_not_installed("numDeriv")
  skip_if_not_installed("splines")
  curve <- splinefun(knots, c(1, 1.5, 4, 4.2))
  expect_derivatives(data = list(x = c(0.4, 3)), par = par, device = device, order = 1L, cases(
    approx(knots * (1 + a), b^2, x)$y, curve(a * x), splinefun(knots, b)(a * x), binomial()$linkinv(a * x),
    sum(b * splines::bs(a * x, knots = b[3], Boundary.knots = c(0, 5))), dmultinom(1:2, prob = c(a, x)),
    integrate(function(u) exp(-a * u^2), b[1], b[4] * x)$value,
    sum(b[1:2] * splines::ns(a * x, knots = 1, Boundary.knots = c(0, 2)))
  ))
})

test_on_devices("an integrand that is flat has accurate derivatives", {
  fn <- function(k, b) {
    f <- function(u) exp(b * switch(k, cos(2 * pi * u / 7)^2, dnorm(u, 3, 0.2), log(u), u > 1.3))
    result <- integrate(f, 0, 7)
    if (identical(result$message, "OK")) result$value else -1e10
  }
  ll <- cuda_loglik(fn, list(k = 1:4), c(b = 0), device = device)
  expect_equal(c(ll$scores()), c(3.5, 1, 7 * log(7) - 7, 5.7), tolerance = 1e-7)
})

test_on_devices("a singular end has accurate derivatives", {
  fn <- function(y, a, b) log(integrate(function(u) u^y * dbeta(u, a, b), 0, 1)$value)
  ll <- cuda_loglik(fn, list(y = 2), c(a = 0.67, b = 0.157), device = device)
  both <- digamma(0.827) - digamma(2.827)
  expect_equal(unname(ll$gradient()), both + c(digamma(2.67) - digamma(0.67), 0), tolerance = 1e-6)
})

test_that("a saved fit carries its curves and families", {
  skip_if_not_installed("Matrix")
  make <- function() {
    curve <- splinefun(knots, c(1, 1.5, 4, 4.2))
    line <- approxfun(knots, 4:1)
    family <- binomial()
    expm <- Matrix::expm
    function(x, a) -(a - family$linkinv(curve(x)) - line(x) * expm(diag(2))[1, 1])^2
  }
  fn <- make()
  x <- c(0.5, 1, 3)
  fit <- cuda_mle(cuda_loglik(fn, list(x = x), c(a = 1), device = "cpu"))
  opened <- unserialize(serialize(fit, NULL))
  best <- optimize(function(a) sum(fn(x, a)), c(0, 20), maximum = TRUE, tol = 1e-9)$maximum
  expect_equal(coef(update(opened, start = c(a = 2)))[[1]], best, tolerance = 1e-6)
  expect_identical(unserialize(serialize(self_contained(fn), NULL))(x, 2), fn(x, 2))
})

test_that("curves that would depend on the sample are refused", {
  skip_if_not_installed("splines")
  expect_refusal(sum(splines::bs(x, knots = 1)), "`Boundary.knots`")
  expect_refusal(sum(splines::ns(x, df = 3, Boundary.knots = c(0, 5))), "`df`")
  expect_refusal(sum(splines::ns(x, knots = a, Boundary.knots = c(0, 5))), "`knots` can't depend")
  expect_refusal(splinefun(b, 1:3)(x), "must be constants")
  expect_refusal(splinefun(1:3, b, "hyman")(x), "monotone")
})

# nolint end
