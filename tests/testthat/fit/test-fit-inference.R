table <- data.frame(
  y = c(0:4, NA, 2, 6), x = c(0, 1, 0, 1, 2, 1, 2, 1),
  n = c(7, 29, 35, 14, 15, 3, 0, 4), site = c(1, 1, 2, 2, 3, 3, 4, 4)
)
count_row <- function(y, x, a, b) dpois(y, exp(a + b * x), log = TRUE)

fit_counts <- function(data, weights = NULL, ..., fn = count_row) {
  cuda_mle(suppressMessages(cuda_loglik(
    fn, data, c(a = 0, b = 0),
    weights = weights, na.action = na.omit
  )), ...)
}

expand <- function(data) data[rep(seq_len(nrow(data)), round(data$n)), ]

test_that("sandwich takes frequency weights as the rows they stand for", {
  skip_without("sandwich")
  # The second has as many observations as rows.
  for (n in list(table$n / 100 * 100, c(2, 0, 1, 2, 1, 1, 0, 1))) {
    table$n <- n
    fit <- fit_counts(table, "n")
    peer <- tight_glm(y ~ x, poisson, expand(table))
    same <- function(f) {
      expect_equal(
        f(fit, table), f(peer, expand(table)),
        tolerance = 1e-6, ignore_attr = TRUE
      )
    }
    same(function(x, d) sandwich::estfun(x))
    same(function(x, d) sandwich::bread(x))
    same(function(x, d) sandwich::sandwich(x, adjust = TRUE))
    same(function(x, d) sandwich::vcovOPG(x))
    same(function(x, d) sandwich::vcovCL(x))
    same(function(x, d) sandwich::vcovCL(x, d$site, type = "HC1"))
    same(function(x, d) sandwich::vcovCL(x, d[c("site", "x")]))
    same(function(x, d) sandwich::vcovPL(x, d$site, order.by = d$x))
  }
})

test_that("billions of observations need no row each", {
  skip_without("sandwich")
  fit <- fit_counts(transform(table, n = 1e7 * n), "n")
  peer <- tight_glm(y ~ x, poisson, expand(table))
  expect_equal(
    1e7 * sandwich::sandwich(fit), sandwich::sandwich(peer),
    tolerance = 1e-6, ignore_attr = TRUE
  )
})

test_that("a multinomial's table, weights and cases give the same errors", {
  skip_without("sandwich")
  counts <- data.frame(x = 1:4, a = c(5, 3, 2, 1), b = c(1, 0, 4, 6))
  long <- data.frame(x = 1:4, y = gl(2, 4), n = c(counts$a, counts$b))
  cases <- expand(long)
  peer <- tight_glm(y ~ x, binomial, cases)
  fits <- list(
    cuda_multinom(cbind(a, b) ~ x, counts), cuda_multinom(y ~ x, long, n)
  )
  for (fit in fits) {
    for (f in c(sandwich::sandwich, function(x) sandwich::vcovCL(x, ~x))) {
      expect_equal(f(fit), f(peer), tolerance = 1e-6, ignore_attr = TRUE)
    }
    expect_equal(suppressWarnings(cuda_boot(fit, 2))$units, 22)
  }
})

test_that("weights that are whole but for rounding are resampled as counts", {
  seeded <- function(fit) withr::with_seed(1, cuda_boot(fit, 5))$replicates
  near <- table$n / 100 * 100
  expect_false(identical(near, table$n))
  expect_equal(seeded(fit_counts(table, near)), seeded(fit_counts(table, "n")))
})

test_that("a series counts its rows, and has no robust errors", {
  skip_without("sandwich", "broom")
  fit_series <- function(id, ...) {
    fn <- function(y, m, r) {
      sum(dnorm(y[-1], m + r * (y[-length(y)] - m), log = TRUE))
    }
    data <- data.frame(y = c(lh), id = id)
    cuda_mle(cuda_loglik(fn, data, c(m = 2, r = 0), group = "id"), ...)
  }
  one <- fit_series(1)
  two <- fit_series(gl(2, 24))
  expect_equal(BIC(one), 2 * log(48) - 2 * one$loglik)
  expect_equal(BIC(fit_series(1, keep_data = FALSE)), BIC(one))
  expect_argument_error(BIC(one, two), "2 groups for 2 parameters")
  expect_identical(broom::glance(two)$BIC, NA_real_)
  for (fit in list(one, two)) {
    expect_warning(sandwich::estfun(fit), "more\\s+groups")
    expect_true(all(is.na(suppressWarnings(sandwich::sandwich(fit)))))
  }
  six <- fit_series(gl(6, 8))
  expect_equal(BIC(six), 2 * log(6) - 2 * six$loglik)
})

test_that("fits of different responses aren't compared", {
  skip_without("lmtest")
  d <- transform(mtcars, y = carb, x = wt, other = gear)
  shuffled <- d[order(d$hp), ]
  changed <- list(transform(d, y = gear), transform(d, y = rev(y)))
  for (keeps in c(TRUE, FALSE)) {
    fitters <- list(
      function(d) fit_counts(d, keep_data = keeps),
      function(d) cuda_glm(y ~ x, poisson, d, keep_data = keeps),
      function(d) cuda_multinom(y > 3 ~ x, d, keep_data = keeps)
    )
    for (fitter in fitters) {
      fit <- fitter(d)
      expect_equal(lmtest::lrtest(fit, fitter(shuffled))$Chisq[2], 0)
      for (other in lapply(changed, fitter)) {
        expect_argument_error(anova(fit, other), "response")
        expect_argument_error(lmtest::lrtest(fit, other), "response")
      }
    }
    fit_one <- function(y) cuda_mixture(y, 1, starts = 1, keep_data = keeps)
    expect_argument_error(anova(fit_one(d$wt), fit_one(d$mpg)), "response")
  }
  other_row <- function(x, other, a, b) dpois(other, exp(a + b * x), log = TRUE)
  expect_argument_error(
    anova(fit_counts(d), fit_counts(d, fn = other_row)), "response"
  )
  small <- cuda_glm(y ~ x, poisson, d)
  expect_argument_error(anova(small, cuda_glm(y ~ x, data = d)), "one family")

  logged <- function(x, y, a, b) dnorm(log(y), a + b * x, log = TRUE)
  written <- function(x, y, a, b) -(y - a - b * x)^2
  censored <- function(y, am, a, b) {
    ifelse(am == 1, dnorm(y, a, exp(b), log = TRUE), -(y - a)^2)
  }
  differ <- function(fn, other, other_fn = fn) {
    fits <- list(fit_counts(d, fn = fn), fit_counts(other, fn = other_fn))
    expect_argument_error(do.call(anova, fits), "response")
  }
  differ(count_row, d, logged)
  differ(written, transform(d, y = gear))
  differ(censored, transform(d, am = vs))
  d$other <- rev(d$y)
  differ(function(y, a, b) dnorm(y, a, exp(b), log = TRUE), d, other_row)
  null <- cuda_glm(y ~ 1, poisson, d)
  expect_argument_error(anova(null, update(null, other ~ x)), "response")
})

test_that("covariates may be rescaled or centred between fits", {
  d <- transform(mtcars, y = carb, x = wt)
  small <- glm(y ~ x, poisson, d)
  e <- transform(d, x = 3 * (x - ave(x, cyl)))
  larger <- y ~ x + factor(cyl)
  expect_equal(
    anova(cuda_glm(y ~ x, poisson, d), cuda_glm(larger, poisson, e))$Deviance,
    anova(small, glm(larger, poisson, e))$Deviance
  )
  slope <- fit_counts(transform(d, x = 10 * x)[32:1, ])
  test <- anova(fit_counts(d, fixed = c(b = 0)), slope)
  expect_equal(test$Chisq[2], anova(small)$Deviance[2])
})
