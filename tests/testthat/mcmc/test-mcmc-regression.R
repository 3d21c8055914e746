# The likelihoods and priors that ready-made fits are sampled with.
skip_on_cran()

flat <- function(x) 0
line <- model.matrix(~x, plots)
delayedAssign("straight", cuda_glm(y ~ x, data = plots))

test_that("each family of GLM has its full density", {
  fit <- cuda_glm(y ~ x, data = plots, weights = w)
  expect_rows(fit, function(seen) {
    sd <- seen[["sigma"]] / sqrt(plots$w)
    dnorm(plots$y, predictor_at(seen, line), sd, log = TRUE)
  })
  times <- rep(0:2, 80)
  fit <- cuda_glm(cbind(hits, size - hits) ~ x, binomial, plots, times)
  expect_rows(fit, function(seen) {
    p <- plogis(predictor_at(seen, line))
    times * dbinom(plots$hits, plots$size, p, log = TRUE)
  })
  fit <- cuda_glm_fit(line, plots$hits / plots$size, binomial, plots$size)
  expect_rows(fit, function(seen) {
    dbinom(plots$hits, plots$size, plogis(predictor_at(seen, line)), log = TRUE)
  })
  expect_rows(cuda_glm(count ~ x + offset(o), poisson, plots), function(seen) {
    dpois(plots$count, exp(predictor_at(seen, line) + plots$o), log = TRUE)
  })
  expect_rows(cuda_glm(count ~ x, "negbin", plots), function(seen) {
    mu <- exp(predictor_at(seen, line))
    dnbinom(plots$count, seen[["theta"]], mu = mu, log = TRUE)
  })
  fit <- cuda_glm(amount ~ x, Gamma, plots, weights = w)
  expect_rows(fit, function(seen) {
    shape <- seen[["shape"]] * plots$w
    dgamma(plots$amount, shape, shape * predictor_at(seen, line), log = TRUE)
  })
})

test_that("the default priors are those that are documented", {
  problem <- sampling_problem(straight, NULL)
  unit <- population_sd(plots$y)
  slope <- 2.5 * unit / population_sd(plots$x)
  expect_prior(problem, function(seen) {
    level <- mean(predictor_at(seen, line))
    dnorm(level, mean(plots$y), 2.5 * unit, log = TRUE) +
      dnorm(seen[["x"]], 0, slope, log = TRUE) +
      dexp(seen[["sigma"]], 1 / unit, log = TRUE)
  })
  expect_identical(problem$priors[2:3], c(
    sprintf("x ~ normal(0, %.3g)", slope),
    sprintf("sigma ~ exponential with mean %.3g", unit)
  ))
})

test_that("other data of the same shape have the same code", {
  other <- cuda_glm(1000 * amount + 5 ~ o, data = plots)
  code <- lapply(list(straight, other), function(fit) {
    ll <- sampling_problem(fit, NULL)$ll
    list(ll$code(1), body(record_loglik(ll, TRUE)$prior))
  })
  expect_identical(code[[1]], code[[2]])
})

test_that("a factor in place of the intercept gets the intercept's prior", {
  rows <- transform(plots, y = y + 1000)
  fit <- cuda_glm(y ~ 0 + f, data = rows)
  unit <- population_sd(rows$y)
  expect_prior(sampling_problem(fit, NULL), function(seen) {
    sum(dnorm(seen[c("flow", "fhigh")], mean(rows$y), 2.5 * unit, log = TRUE)) -
      seen[["sigma"]] / unit
  })
})

test_that("factors of many levels are looked up, and aliased columns dropped", {
  rows <- transform(plots, g = gl(30, 8), h = gl(2, 120))
  formula <- y ~ g + h + g:x
  fit <- cuda_glm(formula, data = rows)
  problem <- sampling_problem(fit, list(g2 = function(x) dnorm(x, log = TRUE)))
  point <- point_of(problem)
  expect_named(point$seen, c(names(na.omit(coef(lm(formula, rows)))), "sigma"))
  mu <- predictor_at(point$seen, model.matrix(formula, rows))
  expect_equal(point$rows, dnorm(rows$y, mu, point$seen[["sigma"]], log = TRUE))
  expect_lt(object.size(record_loglik(problem$ll, TRUE)$data), 8 * 240 * 10)
})

test_that("a user's priors replace the defaults, on the reported scale", {
  fit <- cuda_glm(count ~ x, "negbin", plots)
  prior <- list(
    intercept = function(x) dt(x, 3, log = TRUE),
    coefficients = function(beta) dnorm(beta[["x"]], 1, 0.1, log = TRUE),
    theta = function(theta) dgamma(theta, 2, 0.1, log = TRUE)
  )
  problem <- sampling_problem(fit, prior)
  expect_prior(problem, function(seen) {
    # What is sampled is 1 / sqrt(theta).
    prior$intercept(seen[[1]]) + prior$coefficients(seen) +
      prior$theta(seen[["theta"]]) + 1.5 * log(seen[["theta"]])
  })
  expect_match(problem$priors[3], "theta: .*dgamma\\(theta, 2, 0.1")
})

test_that("a mistake in a prior is named", {
  refuses <- function(prior, text) {
    error <- expect_error(
      sampling_problem(straight, prior),
      class = "rcudaenv_error_argument"
    )
    expect_match(one_line(error), text, fixed = TRUE)
  }
  refuses(flat, "must be a named list of functions")
  refuses(list(flat), "a different name for each")
  refuses(list(sigma = 1), "`sigma` in `prior` must be a function")
  refuses(list(sd = flat), '"sd", which is no class or variable')
  refuses(list(`{x}` = flat), '"{x}"')
  refuses(list(x = flat, coefficients = flat), "would do nothing")
  refuses(list(x = function(x) stop("no")), "`x` in `prior` failed")
  refuses(list(x = function(x) c(0, 0)), "must return 1 number")
  refuses(list(coefficients = function(beta) beta["z"]), "is NA where")
  refuses(list(sigma = function(x) dunif(x, 5, 6, log = TRUE)), "`sigma = ")
  expect_error(
    sampling_problem(straight, list(x = function(x) as.double(Sys.time()))),
    "Sys.time",
    class = "rcudaenv_error_compile"
  )
})

test_that("fits without a likelihood or without data are refused", {
  fit <- cuda_glm(count ~ x + offset(o), quasipoisson, plots)
  expect_error(
    sampling_problem(fit, NULL), "quasipoisson",
    class = "rcudaenv_error_argument"
  )
  for (fit in list(straight, sloped)) {
    expect_error(
      sampling_problem(update(fit, keep_data = FALSE), NULL),
      class = "rcudaenv_error_no_data"
    )
  }
})

test_that("a default that conflicts with the data gives a warning", {
  expect_no_warning(sampling_problem(straight, NULL))
  rows <- transform(plots, year = 2000 + x, square = (2000 + x)^2, y = x^2 + o)
  fit <- cuda_glm(y ~ year + square, data = rows)
  expect_warning(
    sampling_problem(fit, NULL), "square",
    class = "rcudaenv_warning_prior"
  )
  expect_no_warning(sampling_problem(fit, list(coefficients = flat)))
})

test_that("every variable has a name of its own", {
  x <- cbind(sigma = 1, .draw = plots$x)
  seen <- point_of(sampling_problem(cuda_glm_fit(x, plots$y), NULL))$seen
  expect_named(seen, c("sigma", ".draw.1", "sigma.1"))
  expect_identical(as_subscripts(c("[1,2)", "(1;2)")), c("(1;2)", "(1;2).1"))
})

test_that("correlated effects have their density", {
  fit <- cuda_glmm(y ~ x + (x + o | a), data = plots)
  problem <- sampling_problem(fit, list(
    intercept = flat, x = flat, sigma = flat,
    `sd_a[x]` = function(x) dexp(x, 3, log = TRUE),
    sd = function(x) dnorm(x, log = TRUE),
    cor = function(r) r["o", "(Intercept)"]
  ))
  expect_prior(problem, function(seen) {
    sd <- starting_with(seen, "sd_a")
    cor <- diag(0.5, 3)
    cor[lower.tri(cor)] <- starting_with(seen, "cor_a")
    covariance <- (cor + t(cor)) * (sd %o% sd)
    normal_density(matrix(starting_with(seen, "r_a"), 12), covariance) +
      sum(dnorm(sd[-2], log = TRUE)) + dexp(sd[[2]], 3, log = TRUE) +
      seen[["cor_a[(Intercept),o]"]]
  })
  expect_rows(fit, function(seen) {
    mu <- predictor_at(seen, line) + effects_of(seen, "r_a", plots$a) +
      effects_of(seen, "r_a", plots$a, "x") * plots$x +
      effects_of(seen, "r_a", plots$a, "o") * plots$o
    dnorm(plots$y, mu, seen[["sigma"]], log = TRUE)
  })
})

test_that("independent slopes and a dispersion model have their densities", {
  fit <- cuda_glmm(y ~ x + (x || a), data = plots, dispformula = ~f)
  problem <- sampling_problem(fit, list(
    intercept = flat, x = flat, disp.intercept = flat
  ))
  expect_prior(problem, function(seen) {
    sd <- starting_with(seen, "sd_a")
    normal_density(matrix(starting_with(seen, "r_a"), 12), diag(sd^2)) -
      sum(sd * c(1, population_sd(plots$x))) / population_sd(plots$y) +
      dnorm(seen[["disp.fhigh"]], 0, 2.5, log = TRUE)
  })
  expect_rows(fit, function(seen) {
    mu <- predictor_at(seen, line) + effects_of(seen, "r_a", plots$a) +
      effects_of(seen, "r_a", plots$a, "x") * plots$x
    sd <- exp(predictor_at(seen, model.matrix(~f, plots), "disp."))
    dnorm(plots$y, mu, sd, log = TRUE)
  })
})

test_that("the chains start at the estimates of a mixed model", {
  problem <- sampling_problem(sloped, NULL)
  start <- reported_draws(problem$report, rbind(unlist(problem$ll$start)))
  peer <- by_lmer(sloped)
  table <- as.data.frame(lme4::VarCorr(peer))
  expected <- c(lme4::fixef(peer), table$sdcor, unlist(lme4::ranef(peer)))
  expect_near(c(start), expected, 0.01)
  expect_identical(attr(start, "is_random"), rep(c(FALSE, TRUE), c(6, 24)))
})

test_that("a series has the density of an autoregression", {
  problem <- sampling_problem(serial, list(
    intercept = flat, x = flat, dispersion = flat
  ))
  expect_prior(problem, function(seen) {
    sd <- seen[["sd_g[t]"]]
    covariance <- sd^2 * toeplitz(seen[["ar_g[t]"]]^(0:7))
    normal_density(matrix(starting_with(seen, "r_g"), 12), covariance) -
      sd / population_sd(series$y)
  })
  expect_rows(serial, function(seen) {
    mu <- predictor_at(seen, model.matrix(~x, series)) +
      effects_of(seen, "r_g", series$g, paste0("t", series$t))
    dnorm(series$y, mu, seen[["sigma"]], log = TRUE)
  })
})

test_that("zero inflation and crossed effects have their densities", {
  expect_rows(inflated, function(seen) {
    eta <- predictor_at(seen, model.matrix(~f, plots)) +
      effects_of(seen, "r_a", plots$a)
    p <- plogis(predictor_at(seen, line, "zi."))
    counts <- dnbinom(plots$sparse, seen[["theta"]], mu = exp(eta))
    log(p * (plots$sparse == 0) + (1 - p) * counts)
  })
  expect_rows(crossed, function(seen) {
    mu <- predictor_at(seen, line) + effects_of(seen, "r_a", plots$a) +
      effects_of(seen, "r_b", plots$b)
    dnorm(plots$y, mu, seen[["sigma"]], log = TRUE)
  })
})
