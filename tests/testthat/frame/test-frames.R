test_that("data as people have it give the result of the clean data", {
  skip_without("bit64", "data.table", "haven", "tibble")
  withr::local_seed(1)
  clean <- data.frame(
    y = as.double(rpois(60, 5)), a = as.double(1:60), b = rep(c(0, 1), 30),
    w = rep(c(1, 2, 3), 20)
  )
  labelled <- function(x) haven::labelled(x, c(first = 1), "A label")
  as_days <- function(x) as.difftime(x, units = "days")
  scaled <- function(x) scale(x, 0, 1)
  variants <- c(
    list(tibble::as_tibble(clean), data.table::as.data.table(clean)),
    lapply(
      list(
        as.integer, bit64::as.integer64, labelled, as_days, scaled
      ),
      function(convert) replace(clean, TRUE, lapply(clean, convert))
    ),
    list(transform(clean, a = as.Date("1970-01-01") + a, b = b == 1))
  )
  fn <- function(y, b, x, beta, g) dpois(y, exp(x %*% beta + g * b), log = TRUE)
  estimates <- function(data) {
    ll <- cuda_loglik(
      fn, data, list(beta = c(0, 0), g = 0), list(x = ~a), data$w
    )
    glm <- cuda_glm(y ~ a + b + offset(log(w)), poisson, data, w)
    unname(c(
      coef(cuda_mle(ll)), coef(glm), predict(glm, data[1:2, ]),
      coef(cuda_multinom(y > 5 ~ a, data, w)),
      coef(cuda_mixture(data$y, 1, weights = data$w, starts = 1))
    ))
  }
  expected <- estimates(clean)
  expect_equal(
    expected[1:3], unname(coef(tight_glm(y ~ a + b, poisson, clean, w)))
  )
  for (data in variants) expect_equal(estimates(data), expected)
})

test_that("new rows' times are put in the units that were fitted", {
  data <- data.frame(y = c(1, 3, 2, 7), t = as.difftime(1:4, units = "days"))
  fit <- cuda_glm(y ~ t, poisson, data)
  hours <- data.frame(t = as.difftime(48, units = "hours"))
  expect_equal(unname(predict(fit, hours)), predict(fit)[[2]])
  expect_argument_error(
    predict(fit, list(t = Sys.Date())), "`t` must be <difftime>"
  )
})

test_that("text where a number is needed is named", {
  data <- list(y = c("1", "2"))
  expect_error(cuda_loglik(normal_row, data, c(mu = 0, log_sd = 0)), "`y`")
  expect_argument_error(normal_loglik(numeric()), "no rows of `y`")
})

test_that("a formula and subset see a difftime's units", {
  data <- data.frame(y = sqrt(1:30), t = as.difftime(1:30, units = "days"))
  formula <- y ~ as.numeric(t, units = "hours")
  expect_equal(
    coef(cuda_glm(
      formula,
      data = data, subset = t > as.difftime(2, units = "weeks")
    )),
    coef(lm(formula, data[15:30, ]))
  )
})

test_that("SPSS's codes for missing values are missing", {
  skip_without("haven")
  x <- haven::labelled_spss(
    c(1:4, 99, -5),
    na_values = 99, na_range = c(-9, -1)
  )
  data <- data.frame(y = c(1, 2, 3, 5, 4, 4), x = x)
  expect_equal(coef(cuda_glm(y ~ x, data = data))[["x"]], 1.3)
  expect_message(normal_loglik(x, na.action = na.omit), "Dropped 2 of 6")
})
