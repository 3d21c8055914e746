holed <- transform(mtcars, wt = replace(wt, 3, NA))

test_that("sandwich, lmtest, car and broom take a cuda_mle as they do a glm", {
  skip_without("sandwich", "lmtest", "car", "broom")
  fn <- function(am, x, beta) dbinom(am, 1, plogis(x %*% beta), log = TRUE)
  fit <- cuda_mle(suppressMessages(cuda_loglik(
    fn, holed, list(beta = c(0, 0)), list(x = ~wt), holed$carb, na.omit
  )))
  peer <- tight_glm(am ~ wt, binomial, holed, carb)
  same <- function(f) expect_equal(f(fit), f(peer), tolerance = 1e-6)
  same(function(x) sandwich::vcovCL(x, holed$cyl))
  same(function(x) lmtest::coeftest(x)[, ])
  same(
    function(x) lmtest::coeftest(x, sandwich::vcovCL, cluster = holed$cyl)[, ]
  )
  same(function(x) car::linearHypothesis(x, "(Intercept) + 3 * wt = 1")$Chisq)
  same(function(x) broom::tidy(x, exponentiate = TRUE))
  same(function(x) broom::glance(x)[c("logLik", "AIC")])
  expect_equal(
    broom::tidy(fit, TRUE)$conf.low, unname(confint.default(peer)[, 1]),
    tolerance = 1e-6
  )
  expect_argument_error(sandwich::vcovCL(fit, ~cyl), "`cluster` as a vector")

  null <- update(fit, fixed = c(wt = 0))
  expect_equal(
    lmtest::lrtest(null, fit)$Chisq[2], peer$null.deviance - peer$deviance
  )
  expect_identical(
    rownames(lmtest::coeftest(null, sandwich::sandwich)), "(Intercept)"
  )
})

test_that("hypotheses can name a vector's elements and a multinomial's", {
  skip_if_not_installed("car")
  x <- cbind(1, mtcars$wt)
  fn <- function(am, x, beta) dbinom(am, 1, plogis(x %*% beta), log = TRUE)
  fits <- list(
    `beta[2]` = cuda_mle(
      cuda_loglik(fn, list(am = mtcars$am, x = x), list(beta = c(0, 0)))
    ),
    `5:qsec` = cuda_multinom(gear ~ qsec, mtcars)
  )
  for (name in names(fits)) {
    z <- coef(summary(fits[[name]]))[name, "z value"]
    expect_equal(car::linearHypothesis(fits[[name]], name)$Chisq[2], z^2)
  }
})

test_that("other packages take a cuda_glm as they do a glm", {
  skip_without("sandwich", "lmtest", "car", "broom", "emmeans")
  data <- transform(warpbreaks, loom = rep(1:9, 6), twin = wool)
  data$breaks[5] <- NA
  formula <- breaks ~ wool + tension
  pairs <- list(
    list(
      cuda_glm(formula, quasipoisson, data),
      tight_glm(formula, quasipoisson, data)
    ),
    list(
      cuda_glm(formula, "negbin", data),
      MASS::glm.nb(formula, data, control = glm.control(1e-13, 100))
    )
  )
  for (pair in pairs) {
    same <- function(f) {
      expect_equal(f(pair[[1]]), f(pair[[2]]), tolerance = 1e-5)
    }
    same(sandwich::vcovHC)
    same(function(x) sandwich::vcovCL(x, ~loom))
    same(function(x) lmtest::coeftest(x)[, ])
    same(car::Anova)
    same(function(x) car::Anova(x, type = 3, test.statistic = "Wald"))
    same(function(x) {
      c(summary(emmeans::emmeans(x, "tension", type = "response"))[2:6])
    })
  }
  pair <- pairs[[1]]
  same(broom::tidy)
  same(broom::glance)
  same(function(x) c(broom::augment(x, se_fit = TRUE)))
  same(function(x) {
    new <- data.frame(wool = "A", tension = "M")
    rows <- broom::augment(
      x,
      newdata = new, type.predict = "response", se_fit = TRUE
    )
    lapply(rows, unname)
  })
})

test_that("parameters, performance and insight read a cuda_glm as a glm", {
  skip_without("parameters", "performance", "insight", "MASS")
  formula <- breaks ~ wool + tension
  pairs <- list(
    list(
      cuda_glm(formula, "negbin", warpbreaks),
      MASS::glm.nb(formula, warpbreaks, control = glm.control(1e-13, 100))
    ),
    list(
      cuda_glm(am ~ wt, binomial, mtcars), tight_glm(am ~ wt, binomial, mtcars)
    )
  )
  readers <- list(
    parameters::p_value, parameters::model_parameters,
    performance::model_performance, performance::r2,
    function(x) parameters::ci(x, method = "wald"),
    function(x) insight::get_df(x, "wald"),
    function(x) as.data.frame(insight::get_predicted(x, ci = 0.9))
  )
  same <- function(f, pair) {
    found <- lapply(pair, function(fit) c(withr::with_seed(1, f(fit))))
    expect_equal(found[[1]], found[[2]], tolerance = 1e-5)
  }
  for (pair in pairs) for (f in readers) same(f, pair)
  same(performance::check_overdispersion, pairs[[1]])
  same(function(x) add1(x, ~ .^2)$Deviance, pairs[[1]])
})
