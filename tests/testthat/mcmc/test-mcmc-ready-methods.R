# The methods that know what a ready-made model's variables mean.
skip_on_cran()

# Each name here would mislead a reader of subscripts.
awkward <- function(levels) {
  rows <- plots # nolint: object_usage_linter.
  levels(rows$a) <- levels
  rows$m <- cbind(rows$x)
  cuda_glmm(y ~ m[, 1] + (m[, 1] | a), data = rows)
}

texts <- c("a,b", "a;b", "[0,5)", "x]", " y z", 7:1)
delayedAssign("texts_model", awkward(texts))
delayedAssign("texts_fit", withr::with_seed(1, short_mcmc(texts_model)))

# The draws of the effects, by draw, level and column.
effects_in <- function(fit) array(fit$draws[, , 7:30], c(80, 12, 2))

test_that("rvars have the shapes of the terms, whatever their labels", {
  numbers <- as.character(c(308, 2, 400:409))
  fits <- list(texts_fit, short_mcmc(awkward(numbers)))
  for (k in 1:2) {
    rvars <- posterior::as_draws_rvars(fits[[k]])
    expect_named(rvars, c(
      "(Intercept)", "m[, 1]", "sd_a", "cor_a", "sigma", "r_a", "lp__"
    ))
    expect_identical(
      dimnames(rvars$r_a),
      list(list(texts, numbers)[[k]], c("(Intercept)", "m[, 1]"))
    )
    draws <- unname(posterior::draws_of(rvars$r_a))
    expect_identical(draws, effects_in(fits[[k]]))
    expect_equal(posterior::nchains(rvars), 4)
  }
  some <- posterior::as_draws_rvars(fits[[2]], "r_a[2,(Intercept)]")
  expect_identical(c(posterior::draws_of(some$r_a)), draws[, 2, 1])
})

test_that("fixef() and ranef() are means, in the shapes of the model's own", {
  expected <- fixef(texts_model)
  expected[] <- apply(texts_fit$draws[, , 1:2], 3, mean)
  expect_equal(fixef(texts_fit), expected)
  expected <- ranef(texts_model)
  expected$a[] <- colMeans(effects_in(texts_fit))
  attr(expected$a, "std.error")[] <- apply(effects_in(texts_fit), 2:3, sd)
  expect_equal(ranef(texts_fit), expected)
  expect_argument_error(fixef(texts_fit, "zi"), "`component` must be")
  expect_argument_error(ranef(stops_fit), "ready-made")
})

test_that("fitted() and residuals() say what to do instead", {
  expect_argument_error(fitted(texts_fit), "model.matrix")
  expect_argument_error(residuals(stops_fit), "`derived`")
})

test_that("tidy() exponentiates only coefficients and effects", {
  skip_without("generics")
  tidy <- function(...) generics::tidy(texts_fit, TRUE, variables = 7:1, ...)
  expected <- tidy()
  expected[c(1, 6:7), c(2, 4:5)] <- exp(expected[c(1, 6:7), c(2, 4:5)])
  expect_equal(tidy(exponentiate = TRUE), expected)
})

test_that("a rejection's cause has the user's row, variables and words", {
  cause <- function(model, prior, beta) {
    problem <- sampling_problem(model, prior)
    par <- unlist(replace(problem$ll$start, "beta_cond", list(beta)))
    rejection_cause(sampling_target(problem$ll), par, problem$report)
  }
  rows <- data.frame(x = c(NA, 0, 0, 0, 2, 2, 2), y = c(0, 1, 0, 0, 0, 1, 0))
  model <- cuda_glm(y ~ x, binomial("log"), rows)
  # The slope is 4 / 2, and the intercept is log(1 / 3) less that.
  expect_identical(cause(model, NULL, c(0, 4)), paste(
    "The log-likelihood of row 5 is undefined at a proposal. The chain had",
    "`(Intercept) = -3.099` and `x = 2`."
  ))
  prior <- list(x = function(x) if (x > 1) stop("Too steep") else 0)
  expect_match(cause(model, prior, c(0, 4)), "proposal[.] [^`]*Too steep")
})
