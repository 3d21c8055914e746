rows <- data.frame(
  y = c(4.1, 5.3, 6.2, 4.8, 5.9, 5.1, 4.4, 6.6), x = c(1, 4, 2, 6, 3, 7, 9, 5)
)
product_row <- function(m, beta) m %*% beta

# The matrix that a design gives the function.
design_matrix <- function(formula, data, width = 2) {
  start <- list(beta = numeric(width))
  unname(cuda_loglik(product_row, data, start, list(m = formula))$scores())
}

test_that("code sees labelled columns as it does in glm()", {
  skip_without("haven")
  as_factor <- haven::as_factor
  labels <- c(low = 1, mid = 2, high = 3)
  rows$arm <- haven::labelled(c(3, 1, 2, 3, 1, 2, 3, 1), labels)
  rows$said <- haven::labelled_spss(
    c(1, 9, 2, 9, 1, 2, 3, 3), c(refused = 9),
    na_values = 9
  )
  calls <- alist(
    f(y ~ x, data = rows, subset = as_factor(arm) != "low"),
    f(y ~ I(as_factor(arm) == "high"), data = rows),
    f(y ~ x, data = rows, weights = 1 + (as_factor(arm) == "mid")),
    f(y ~ x, data = rows, offset = 1 * (haven::as_factor(arm) == "mid")),
    f(y ~ I(as_factor(said) == "refused"), data = rows)
  )
  for (call in calls) {
    fit <- eval(call, list(f = cuda_glm))
    expected <- eval(call, list(f = glm))
    expect_equal(coef(fit), coef(expected))
    expect_equal(predict(fit, rows[2:3, ]), predict(expected, rows[2:3, ]))
  }
  expect_equal(
    design_matrix(~ I(as_factor(arm) == "mid"), rows)[, 2], 1 * (rows$arm == 2)
  )

  # One term needs the labels, and the other plain numbers.
  arm <- c(unclass(rows$arm))
  formula <- y ~ poly(arm, 1)
  fit <- cuda_glm(formula, data = rows, subset = as_factor(arm) != "low")
  expect_equal(coef(fit), coef(lm(formula, rows["y"], subset = arm != 1)))
  expect_equal(nobs(cuda_glm(y ~ log(said), data = rows)), 6)
})

test_that("long integer64 values stay apart, or are refused", {
  skip_without("bit64")
  code <- rep(0:1, 4)
  for (text in c("1234567890123456789", "-1234567890123456789", "1e15")) {
    first <- bit64::as.integer64(sub("e15", strrep("0", 15), text))
    rows$id <- first + code
    expected <- unname(fitted(lm(y ~ code, rows)))
    formulas <- c(
      y ~ factor(id), y ~ I(id == first), y ~ I(id %in% first),
      y ~ I(id - first)
    )
    for (formula in formulas) {
      fit <- cuda_glm(formula, data = rows)
      expect_equal(unname(predict(fit, rows)), expected)
    }
    expect_equal(nobs(cuda_glm(y ~ x, data = rows, subset = id != first)), 4)

    fn <- function(y, mu) -sum((y - mu)^2)
    ll <- cuda_loglik(fn, rows, c(mu = 0), group = "id")
    expect_equal(unname(ll$rows()), -as.vector(rowsum(rows$y^2, code)))
    expect_named(ll$rows(), as.character(first + 0:1))
  }

  rows$id <- bit64::as.integer64("1234567890123456789") + code
  fn <- function(y, mu) -(y - mu)^2 / 2
  many <- cuda_mle_many(fn, rows, c(mu = 0), "id")
  expect_identical(many$group, rows$id[1:2])
  expect_equal(many$estimate, as.vector(tapply(rows$y, code, mean)))
  fit <- cuda_mle(cuda_loglik(fn, rows, c(mu = 0)))
  expect_equal(cuda_boot(fit, 2, "id")$units, 2)

  refused <- function(code) expect_argument_error(code, "integer64.*factor")
  refused(cuda_glm(y ~ id, data = rows))
  refused(cuda_glm(y ~ ave(x, id), data = rows))
  refused(cuda_loglik(function(id, mu) mu * (id == 1), rows, c(mu = 0)))
  refused(cuda_map(function(a, b) a == b, rows$id, rev(rows$id)))

  # Nanoseconds lose nothing that matters, and short numbers are numbers.
  rows$time <- rows$id + bit64::as.integer64(1e17 * rows$x)
  rows$short <- bit64::as.integer64(rows$x)
  for (formula in c(y ~ time, y ~ poly(short, 1), y ~ I(short * 0.3))) {
    fit <- cuda_glm(formula, data = rows)
    expect_equal(fitted(fit), fitted(lm(y ~ x, rows)))
  }
  expect_equal(
    c(predict(fit, rows, "terms")),
    c(predict(lm(y ~ x, rows), rows, type = "terms"))
  )
})

test_that("the matrix of plain numbers is model.matrix()'s", {
  d <- data.frame(mtcars, k = 1:32, `a b` = 32:1, check.names = FALSE)
  d$wt[2] <- NA
  formulas <- c(mpg ~ wt + log(hp) + k, ~ 0 + k + offset(wt), ~`a b`, ~ k * wt)
  for (formula in formulas) {
    for (rows in list(d, d[0, ], `rownames<-`(d, NULL))) {
      frame <- model.frame(formula, rows, na.action = NULL)
      expect_identical(frame_matrix(frame, NULL), model.matrix(formula, frame))
    }
  }
})

test_that("a random effect is refused, and a logical or is not", {
  for (formula in c(mpg ~ wt + (1 | cyl), mpg ~ (wt || cyl), mpg ~ wt | cyl)) {
    expect_argument_error(cuda_glm(formula, data = mtcars), "random effect")
    expect_argument_error(cuda_multinom(formula, mtcars), "random effect")
    expect_argument_error(design_matrix(formula[-2], mtcars), "random effect")
  }
  expect_argument_error(cuda_glm(mpg ~ (1 | am), data = mtcars), "random")
  ors <- c(mpg ~ I(am | cyl > 4), mpg ~ (am | vs), mpg ~ (am > 0 | vs > 0))
  for (formula in c(ors, am | vs ~ wt)) {
    expect_equal(
      coef(cuda_glm(formula, data = mtcars)), coef(lm(formula, mtcars))
    )
  }
})

test_that("a matrix's width is known before it is built", {
  data <- transform(
    mtcars,
    a = factor(cyl), b = paste(gear), l = am > 0, few = C(factor(carb), poly, 2)
  )
  formulas <- c(
    ~1, ~0, ~ a * b, ~ 0 + wt + a:b, ~ 0 + wt:a + b, ~ a / wt + l:b,
    ~ poly(wt, 3) * few, ~ 0 + l + a * b * l, ~ a:b:wt + offset(hp)
  )
  for (formula in formulas) {
    frame <- model.frame(formula, data)
    expect_equal(matrix_width(frame), ncol(model.matrix(formula, data)))
  }

  # These would take over 600 GB.
  n <- 1e4
  wide <- data.frame(y = 1:n %% 9, a = gl(3000, 1, n), b = gl(3000, 3, n))
  expect_argument_error(cuda_glm(y ~ a * b, data = wide), "9,000,000 coeff")
  expect_argument_error(cuda_multinom(y ~ a * b, wide), "72,000,000 coeff")
  expect_argument_error(design_matrix(~ a * b, wide), "9,000,000 columns")
})

test_that("starting values for the rows follow `subset` and missing values", {
  rows$x[2] <- NA
  rows$y[3] <- -1 # glm() then needs a start
  expected <- tight_glm(y ~ x, gaussian("log"), rows[-1, ], mustart = abs(y))
  fits <- list(
    cuda_glm(y ~ x, gaussian("log"), rows, subset = -1, mustart = abs(y)),
    cuda_glm(y ~ x, gaussian("log"), rows, subset = -1, etastart = 0 * y + 1),
    cuda_glm_fit(
      model.matrix(expected), expected$y, gaussian("log"),
      mustart = abs(expected$y)
    )
  )
  for (fit in fits) expect_equal(coef(fit), coef(expected), tolerance = 1e-6)
})

test_that("predict() takes a matrix with an unnamed column", {
  x <- cbind(1, x = rows$x)
  fit <- cuda_glm_fit(x, rows$y)
  expected <- unname(fitted(lm(y ~ x, rows)))
  for (new in list(x, x[, 2:1], unname(x))) {
    expect_equal(predict(fit, new), expected)
  }
})
