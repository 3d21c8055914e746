no_gpu <- c(CUDA_VISIBLE_DEVICES = "")

test_that("fits of format 1 open in a new process with no GPU", {
  path <- normalizePath(fixture("fits-1.rds"))
  found <- in_new_process(env = no_gpu, path = path, function(path) {
    fits <- readRDS(path)
    list(
      printed = vapply(fits, function(x) length(capture.output(summary(x))), 1),
      tables = lapply(fits, function(x) unname(coef(summary(x)))),
      wald = confint(fits$lean),
      profile = confint(fits$mle, "b", method = "profile"),
      predicted = lapply(
        fits[c("glm", "lean")], predict, mtcars,
        se.fit = TRUE
      ),
      leverages = hatvalues(fits$glm),
      fractions = colMeans(predict(fits$multinom, mtcars, "probs")),
      mixture = predict(fits$mixture, c(50, 90), "class")
    )
  })
  logit <- tight_glm(am ~ I(wt - 3), binomial, mtcars)
  counts <- tight_glm(carb ~ poly(wt, 2) + factor(am), poisson, mtcars)
  same <- function(x, y) {
    expect_equal(x, y, tolerance = 1e-6, ignore_attr = TRUE)
  }
  expect_true(all(found$printed > 10))
  same(
    found$tables[1:3],
    lapply(list(logit, counts, logit), function(x) coef(summary(x)))
  )
  same(found$wald, confint.default(logit))
  at_limit <- glm(am ~ offset(found$profile[1] * wt), binomial, mtcars)
  same(deviance(at_limit) - deviance(logit), qchisq(0.95, 1))
  same(
    found$predicted, lapply(list(counts, logit), predict, mtcars, se.fit = TRUE)
  )
  same(found$leverages, hatvalues(counts))
  same(found$fractions, c(15, 12, 5) / 32)
  expect_identical(found$mixture, 1:2)
})

test_on_devices("a saved fit has just its helpers and constants, as read", {
  bystander <- runif(1)
  shift <- 3
  helpers <- list(link = function(eta) plogis(eta - shift))
  c <- 2
  fn <- function(am, x, beta) {
    dbinom(am, 1, helpers$link(x %*% c(beta) / c), log = TRUE)
  }
  square <- function(x) x^2
  ll <- cuda_loglik(
    fn, mtcars, list(beta = c(0, 0)), list(x = ~ square(wt)),
    device = device
  )
  shift <- 100
  fit <- cuda_mle(ll)
  expect_false(holds_number(fit, bystander))
  refitted <- in_new_process(fit = fit, env = no_gpu, function(fit) {
    coef(update(fit, data = mtcars[-1, ]))
  })
  expected <- tight_glm(
    am ~ I(wt^2), binomial, mtcars[-1, ],
    offset = rep(-3, 31)
  )
  expect_equal(unname(refitted), 2 * unname(coef(expected)), tolerance = 1e-7)
})

test_that("without keep_data a fit holds no row, and says when it needs them", {
  withr::local_seed(1)
  data <- data.frame(y = rexp(40), x = runif(40), g = gl(2, 1, 40))
  x <- data$x
  link <- "log"
  fn <- function(y, z, beta) -(y - z %*% beta - 0 * x[1])^2
  ll <- cuda_loglik(fn, data, list(beta = c(0, 0)), list(z = ~x))
  lean <- function(f, ...) do.call(f, list(..., keep_data = FALSE))
  fits <- list(
    mle = lean(cuda_mle, ll),
    glm = lean(cuda_glm, y ~ x, Gamma(link), data, offset = x),
    loose = cuda_glm(data$y ~ x, keep_data = FALSE),
    part = lean(cuda_glm, data$y[1:30] ~ x[1:30], weights = quote(x[1:30])),
    centred = lean(cuda_glm, y ~ I(x - mean(data$x)), data = data[1:30, ]),
    matrix = lean(cuda_glm_fit, cbind(1, x), data$y),
    multinom = lean(cuda_multinom, g ~ x, data),
    mixture = lean(cuda_mixture, data$y, 1)
  )
  for (fit in fits) {
    expect_false(any(vapply(c(data$x, data$y), holds_number, NA, object = fit)))
    expect_output(print(summary(fit)), "Std. Error")
    expect_false(anyNA(confint(fit)))
    expect_true(is.finite(BIC(fit)))
  }
  expect_true(holds_number(cuda_mle(ll), x[2]))
  expect_equal(predict(fits$loose, data), fitted(lm(y ~ x, data)))

  expect_needs_rows(confint(fits$mle, method = "profile"))
  expect_needs_rows(update(fits$mle, fixed = c(x = 0)))
  for (method in list(fitted, residuals, predict, hatvalues, model.matrix)) {
    expect_needs_rows(method(fits$glm))
  }
  for (fit in fits[c("multinom", "mixture")]) expect_needs_rows(predict(fit))
  expect_needs_rows(plot(fits$mixture))
})

test_that("a newer format is refused", {
  for (fit in readRDS(fixture("fits-1.rds"))) {
    fit[["format_version"]] <- fit_format + 1L
    expect_argument_error(summary(fit), "newer rcudaenv")
  }
  ll <- cuda_loglik(function(y, m) -(y - m)^2, list(y = 1:3), c(m = 0))
  profile <- profile(cuda_mle(ll))
  attr(profile, "format_version") <- fit_format + 1L
  expect_argument_error(confint(profile), "newer rcudaenv")
})

test_that("a list that borrows a fit's class is not migrated", {
  alias <- normal_expectation
  borrower <- structure(list(terms = terms(y ~ x)), class = "cuda_glm")
  expect_identical(borrower$terms, terms(y ~ x))
  expect_identical(alias, normal_expectation)
})
