# Generalised linear models with factors of many levels, which are indices. Most
# have the same sizes, so that they share their kernels.

panel <- withr::with_seed(1, {
  data <- data.frame(
    x = rnorm(600), g = gl(30, 20), h = gl(24, 1, 600), year = 2001:2020,
    w = sample(0:3, 600, TRUE), time = runif(600, 1, 2)
  )
  transform(data, y = rpois(600, exp(1.5 + x / 4 + rnorm(30, 0, 0.3)[g])))
})

expect_indexed_like_glm <- function(call, device = "cpu") {
  env <- parent.frame()
  ours <- rlang::call_modify(call, device = device)
  fit <- eval(ours, list(f = cuda_glm), env)
  expected <- eval(call, list(f = tight_glm), env)
  expect_true(has_indexed(fit))
  suppressWarnings(expect_like_glm(fit, expected))
  expect_equal(coef(summary(fit)), coef(summary(expected)), tolerance = 1e-6)
  expect_equal(vcov(fit), suppressWarnings(vcov(expected)), tolerance = 1e-6)
  expect_equal(fitted(fit), fitted(expected), tolerance = 1e-7)
  expect_equal(hatvalues(fit), hatvalues(expected), tolerance = 1e-6)
  expect_equal(
    predict(fit, se.fit = TRUE)$se.fit, predict(expected, se.fit = TRUE)$se.fit,
    tolerance = 1e-6
  )
  invisible(fit)
}

test_on_devices("crossed factors, slopes and contrasts are glm()'s", {
  data <- transform(panel, text = as.character(g), rank = ordered(h))
  calls <- alist(
    f(y ~ x + g + h, poisson, data),
    f(y ~ text + x + rank, quasipoisson, data),
    f(y ~ x + g + h, poisson, data, contrasts = list(g = "contr.sum")),
    f(y ~ g * x, poisson, data, w, offset = log(time)),
    f(y ~ g / x + time, poisson, data, w, offset = log(time))
  )
  for (call in calls) expect_indexed_like_glm(call, device)
})

test_that("the same columns are aliased as in glm()", {
  data <- transform(panel,
    nested = factor(c(1:24, 1:6)[g]), of_g = sqrt(as.integer(g)),
    apart = factor(as.integer(h) %% 8 + 8 * (as.integer(g) %% 3))
  )
  formulas <- c(
    y ~ x + g + nested, y ~ x + nested + g, y ~ x + g + apart,
    y ~ of_g + g + h, y ~ g + of_g + h
  )
  for (formula in formulas) {
    fit <- expect_indexed_like_glm(quote(f(formula, poisson, data)))
    expect_true(anyNA(coef(fit)))
  }
  if (rlang::is_installed("emmeans")) {
    means <- function(fit) {
      summary(emmeans::emmeans(fit, ~ g + apart, nesting = NULL))$emmean
    }
    formula <- y ~ x + g + apart
    expect_equal(
      means(cuda_glm(formula, poisson, data)),
      means(tight_glm(formula, poisson, data))
    )
  }
  expect_indexed_like_glm(
    quote(f(y ~ g * x, poisson, data, w * (g != 1), offset = log(time)))
  )
  data$few <- gl(3, 1, 600)
  data <- data[as.integer(data$g) %% 7 != as.integer(data$few), ]
  expect_indexed_like_glm(quote(f(y ~ g * few, gaussian, data)))
  expect_indexed_like_glm(quote(f(y ~ 0 + g:few, gaussian, data)))
})

test_that("years and their powers keep their digits beside a factor", {
  data <- transform(panel, far = 1e6 * year + 1e9)
  for (formula in c(y ~ g * year, y ~ g / far + x)) {
    expect_indexed_like_glm(
      quote(f(formula, poisson, data, w + 1, offset = log(time)))
    )
  }
  fit <- cuda_glm(y ~ year + I(year^2) + I(year^3) + g, poisson, panel)
  expected <- tight_glm(y ~ poly(year, 3) + g, poisson, panel)
  expect_true(has_indexed(fit) && fit$converged)
  expect_equal(
    unname(coef(summary(fit))[-(1:3), 3]),
    unname(coef(summary(expected))[-(1:3), 3]),
    tolerance = 1e-6
  )
  expect_equal(hatvalues(fit), hatvalues(expected), tolerance = 1e-6)
  expect_lte(update(fit, start = coef(fit))$iter, 2)

  # Only a QR decomposition can tell that this column isn't aliased.
  data$nearly <- as.integer(data$g) + 1e-5 * data$x
  fit <- cuda_glm(y ~ g + nearly, poisson, data)
  expected <- tight_glm(y ~ g + x, poisson, data)
  expect_equal(coef(fit)[[31]], 1e5 * coef(expected)[[31]], tolerance = 1e-6)
})

test_that("other links, a negative binomial and an edge have their errors", {
  skip_if_not_installed("MASS")
  expect_indexed_like_glm(quote(f(y ~ x + g + h, poisson("sqrt"), panel)))
  data <- transform(panel, y = withr::with_seed(1, rnbinom(600, 3, mu = y + 1)))
  fit <- cuda_glm(y ~ x + g + h, "negbin", data)
  control <- glm.control(1e-13, 99)
  expected <- MASS::glm.nb(y ~ x + g + h, data, control = control)
  expect_equal(coef(summary(fit)), coef(summary(expected)), tolerance = 1e-6)
  expect_equal(fit$SE.theta, expected$SE.theta, tolerance = 1e-5)

  data$y[data$g == 5] <- 0
  expect_warning(fit <- cuda_glm(y ~ g, poisson("identity"), data), "bound")
  expect_true(fit$converged)
  expect_equal(unname(fitted(fit)), ave(data$y, data$g))
})

test_that("levels without events are named, and leave the others right", {
  data <- transform(panel, y = y * !g %in% c(4, 9))
  fit <- expect_problem(
    cuda_glm(y ~ x + g + h, poisson, data), "separation", c("g4", "g9")
  )
  expected <- tight_glm(y ~ x + g + h, poisson, data, subset = !g %in% c(4, 9))
  table <- coef(summary(expected))
  expect_equal(coef(summary(fit))[rownames(table), ], table, tolerance = 1e-5)
})

test_that("an indexed fit's methods are glm()'s, also once it is saved", {
  skip_without("sandwich", "emmeans")
  data <- transform(panel, x = replace(x, 3, NA))
  fit <- cuda_glm(y ~ x + g + h, quasipoisson, data, na.action = na.exclude)
  fit <- unserialize(serialize(fit, NULL))
  expected <- tight_glm(
    y ~ x + g + h, quasipoisson, data,
    na.action = na.exclude
  )
  new <- data.frame(x = c(0, 1, 2), g = c("3", NA, "1"), h = c("24", "2", "1"))
  methods <- list(
    \(x) predict(x, new, "response", se.fit = TRUE), rstandard, rstudent,
    cooks.distance, dfbeta, \(x) anova(x, test = "Rao"), confint.default,
    \(x) drop1(x, test = "F"), \(x) summary(x)$cov.scaled, sandwich::vcovHC,
    \(x) sandwich::vcovHC(x, "HC1"), \(x) sandwich::vcovCL(x, data$g),
    \(x) sandwich::vcovCL(x, data[c("g", "year")], "HC1"), sandwich::sandwich,
    \(x) sandwich::estfun(x)[1:9, ], \(x) summary(emmeans::emmeans(x, "g"))$SE
  )
  for (method in methods) {
    expect_equal(method(fit), method(expected), tolerance = 1e-6)
  }
  # None of these may make the columns.
  rlang::local_bindings(
    model.matrix.cuda_glm = function(...) stop("It was made."),
    .env = asNamespace("stats")$.__S3MethodsTable__.
  )
  for (method in methods[-c(5, 15)]) expect_no_error(method(fit))
  expect_error(methods[[15]](fit), "It was made")
  expect_equal(confint(fit), confint.default(expected), tolerance = 1e-6)
  expect_equal(
    confint(fit, "g7", method = "profile")[1, ],
    suppressMessages(confint(expected, "g7")),
    tolerance = 1e-4
  )
  expect_equal(
    cuda_delta(fit, function(g2, g3) g2 - g3)$std.error^2,
    sum(vcov(expected)[3:4, 3:4] * c(1, -1, -1, 1)),
    tolerance = 1e-6
  )
})

test_that("an indexed fit's bootstrap is that of its columns", {
  formula <- y ~ g + year + I(year^2)
  fits <- list(
    cuda_glm(formula, poisson, panel),
    cuda_glm_fit(model.matrix(formula, panel), panel$y, poisson)
  )
  boots <- lapply(fits, function(fit) withr::with_seed(1, cuda_boot(fit, 5)))
  expect_equal(boots[[1]]$replicates, boots[[2]]$replicates, tolerance = 1e-6)
  influence <- sandwich::estfun(fits[[2]]) %*% vcov(fits[[2]])
  expect_equal(
    boots[[1]]$acceleration,
    unname(colSums(influence^3) / (6 * colSums(influence^2)^1.5)),
    tolerance = 1e-4
  )
})

test_that("bad values in an indexed term are refused by name", {
  data <- transform(panel, x = replace(x, 5, Inf), h = replace(h, 7, NA))
  expect_argument_error(cuda_glm(y ~ g:x, poisson, data), "Inf in row 5")
  expect_argument_error(cuda_glm(y ~ x + g + h, poisson, data), "`x` must be")
  expect_argument_error(
    cuda_glm(y ~ h, poisson, data, na.action = na.pass), "NA in row 7"
  )
  many <- data.frame(y = 1:6000, id = ordered(1:6000))
  expect_argument_error(cuda_glm(y ~ id, data = many), "`id` has 6,000 levels")
})

test_that("a reference level may have almost none of the counts", {
  data <- transform(panel, nested = gl(3, 200))
  data$y <- data$y * ifelse(data$g == 1, 1, 1e9)
  fit <- cuda_glm(y ~ x + g + h + nested, quasipoisson, data, device = "cpu")
  expect_true(has_indexed(fit))
  expect_true(fit$converged)
  expected <- tight_glm(y ~ x + g + h, quasipoisson, data)
  expect_identical(names(which(is.na(coef(fit)))), c("nested2", "nested3"))
  expect_equal(coef(summary(fit)), coef(summary(expected)), tolerance = 1e-6)
})

test_that("a fit with thousands of levels predicts for a few rows, or none", {
  data <- data.frame(g = gl(6000, 2), x = c(-1, 1), y = 1:12000 %% 7)
  fit <- cuda_glm(y ~ x + g, gaussian, data, device = "cpu")
  slope <- mean(data$x * data$y)
  expected <- ave(data$y, data$g)[1:3] + slope * data$x[1:3]
  expect_equal(unname(predict(fit, data[1:3, ])), expected)
  expect_length(expect_silent(predict(fit, data[0, ], se.fit = TRUE))$fit, 0)
})
