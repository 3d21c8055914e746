glm_data <- withr::with_seed(1, {
  data <- data.frame(x = runif(300), g = gl(3, 100), w = sample(0:3, 300, TRUE))
  mu <- 1 + data$x + (data$g == 2) / 2
  transform(data,
    amount = rgamma(300, 20, 20 / mu), count = rpois(300, 3 * mu),
    yes = rbinom(300, 8, mu / 5), binary = rbinom(300, 1, mu / 5),
    spread = rnbinom(300, 2, mu = 3 * mu), time = runif(300, 1, 2)
  )
})

test_on_devices("each family and link agrees with glm()", {
  skip_on_cran()
  cases <- list(
    amount = list(
      gaussian(), gaussian("log"), gaussian("inverse"), Gamma(), Gamma("log"),
      Gamma("identity"), inverse.gaussian(), inverse.gaussian("log"),
      quasi("log", "mu^2")
    ),
    count = list(
      poisson(), poisson("identity"), poisson("sqrt"), quasipoisson()
    ),
    binary = list(
      binomial(), binomial("probit"), binomial("cloglog"), binomial("cauchit"),
      binomial("log")
    ),
    `cbind(yes, 8 - yes)` = list(
      binomial(), binomial("probit"), quasibinomial()
    )
  )
  for (response in names(cases)) {
    formula <- as.formula(paste(response, "~ x + g"))
    for (family in cases[[response]]) {
      expect_like_glm(
        cuda_glm(formula, family, glm_data, w + 1, device = device),
        tight_glm(formula, family, glm_data, w + 1)
      )
    }
  }
})

test_on_devices("a negative binomial agrees with glm.nb()", {
  skip_if_not_installed("MASS")
  formula <- spread ~ x + g + offset(log(time))
  fit <- cuda_glm(formula, "negbin", glm_data, w, device = device)
  expected <- MASS::glm.nb(
    formula, glm_data, w,
    control = glm.control(1e-13, 200)
  )
  expect_equal(coef(summary(fit)), coef(summary(expected)), tolerance = 1e-6)
  for (part in c("theta", "SE.theta", "deviance", "null.deviance", "aic")) {
    expect_equal(fit[[part]], expected[[part]], tolerance = 1e-6, label = part)
  }
  expect_equal(AIC(fit), AIC(expected))
  expect_output(print(summary(fit)), "Theta: ")

  family <- MASS::negative.binomial(2.5)
  expect_like_glm(
    cuda_glm(formula, family, glm_data, device = device),
    tight_glm(formula, family, glm_data)
  )
})

test_that("negative binomials are compared by their likelihoods", {
  skip_if_not_installed("MASS")
  large <- cuda_glm(spread ~ x + g, "negbin", glm_data)
  expected <- anova(
    MASS::glm.nb(spread ~ g + x, glm_data), MASS::glm.nb(spread ~ g, glm_data)
  )
  expect_equal(
    extractAIC(large), extractAIC(MASS::glm.nb(spread ~ x + g, glm_data))
  )
  found <- anova(update(large, . ~ . - x), large)
  expect_equal(found$Chisq, expected$`LR stat.`, tolerance = 1e-6)
  limit <- expect_problem(
    cuda_glm(yes ~ x + g, "negbin", glm_data), "bound", "theta"
  )
  draws <- as.matrix(simulate(limit, 100, seed = 1))
  pearson <- (draws - fitted(limit))^2 / fitted(limit)
  expect_equal(mean(pearson), 1, tolerance = 0.03)
})

test_on_devices("formulas, weights, offsets and missing values are glm()'s", {
  data <- glm_data
  data$x[c(3, 200)] <- NA
  data$twice <- 2 * data$x
  data$answer <- factor(data$binary, labels = c("no", "yes"))
  calls <- alist(
    f(count ~ g * poly(time, 2) + x, poisson, data, offset = log(time)),
    f(count ~ x + twice + g + I(g == 2), "poisson", data, w),
    f(count ~ 0 + g + x, poisson, data, subset = time > 1.2),
    f(count ~ 0 + offset(time), poisson, data),
    f(answer ~ x + g, binomial, data, w, contrasts = list(g = "contr.sum")),
    f(binary == 1 ~ x + g, binomial, data, offset = time),
    f(yes / 8 ~ x + g, binomial, data, rep(8, 300)),
    f(cbind(yes * w, 2 * w) ~ x + g, binomial, data, na.action = na.exclude),
    f(amount ~ x + g, gaussian, data, w),
    f(I(1e-12 * amount) ~ x + g, gaussian, data),
    f(I(1e12 + 1e9 * amount) ~ x + g, gaussian, data)
  )
  for (call in calls) {
    fit <- eval(rlang::call_modify(call, device = device), list(f = cuda_glm))
    expected <- eval(call, list(f = tight_glm))
    suppressWarnings(expect_like_glm(fit, expected))
    expect_equal(fitted(fit), fitted(expected), tolerance = 1e-7)
    for (type in c("deviance", "pearson", "working", "response")) {
      expect_equal(
        residuals(fit, type), residuals(expected, type),
        tolerance = 1e-6
      )
    }
    if (fit$rank == 0) next
    expect_equal(hatvalues(fit), hatvalues(expected), tolerance = 1e-6)
  }
})

test_on_devices("a nearly singular design keeps its digits", {
  data <- transform(glm_data, year = 2000 + 20 * x)
  formula <- count ~ year + I(year^2) + I(year^3)
  fit <- cuda_glm(formula, poisson, data, device = device)
  expected <- tight_glm(count ~ poly(year, 3), poisson, data)
  expect_true(fit$converged)
  expect_equal(
    coef(summary(fit))[4, 3], coef(summary(expected))[4, 3],
    tolerance = 1e-6
  )
  expect_equal(
    predict(fit, data, se.fit = TRUE), predict(expected, data, se.fit = TRUE),
    tolerance = 1e-6
  )
})

test_on_devices("a matrix fits where it is, with any number of columns", {
  withr::local_seed(1)
  for (columns in c(4, 45)) {
    x <- cbind(1, matrix(rnorm(2000 * (columns - 1)), 2000))
    y <- rbinom(2000, 1, plogis(x[, 2]))
    expected <- tight_glm(y ~ x[, -1], binomial)
    names(expected$coefficients) <- paste0("x", seq_len(columns))
    for (given in list(x, cuda_array(x, device = device))) {
      fit <- cuda_glm_fit(given, y, binomial(), device = device)
      expect_like_glm(fit, expected)
      expect_equal(predict(fit, x[1:3, ]), unname(predict(expected)[1:3]))
      expect_equal(
        unname(hatvalues(fit)), unname(hatvalues(expected)),
        tolerance = 1e-6
      )
    }
  }
  aliased <- cuda_array(x[, c(1, 2, 2, 3, 4)], device = device)
  fit <- cuda_glm_fit(aliased, cuda_array(y, device = device), "binomial")
  expect_identical(which(is.na(coef(fit))), c(x3 = 3L))
})

test_that("a perfect fit converges", {
  data <- transform(glm_data, y = 1e6 + 0.1 * x)
  fit <- expect_silent(cuda_glm(y ~ x + g, gaussian, data))
  expect_equal(unname(coef(fit)) - c(1e6, 0.1, 0, 0), numeric(4))
})

test_that("the CPU makes no copy of the matrix", {
  x <- matrix(runif(4e5), ncol = 4)
  local_room("cpu", 3e6)
  fit <- cuda_glm_fit(
    x, as.double(x[, 1] > runif(1e5)), binomial,
    device = "cpu"
  )
  expect_true(fit$converged)
})

test_that("separation is found in every link, and named", {
  data <- transform(
    glm_data,
    binary = binary * (g != 3), count = count * (g != 1)
  )
  for (link in c("logit", "probit", "cloglog")) {
    expect_problem(
      cuda_glm(binary ~ x + g, binomial(link), data), "separation", "g3"
    )
  }
  expect_problem(
    cuda_glm(count ~ x + g, poisson, data), "separation",
    c("(Intercept)", "g2", "g3")
  )
  expect_problem(
    cuda_glm(binary ~ I(x + 1e5) + g, binomial, data), "separation", "g3"
  )
})

test_that("profiles hold under separation, a dispersion and aliasing", {
  data <- data.frame(g = gl(2, 20), y = c(rep(0:1, 10), rep(0, 20)))
  fit <- suppressWarnings(
    cuda_glm_fit(model.matrix(~g, data), data$y, binomial)
  )
  limits <- confint(fit, "g2", method = "profile")
  expect_identical(limits[1], -Inf)
  at_limit <- glm(y ~ offset(limits[2] * (g == 2)), binomial, data)
  expect_equal(
    deviance(at_limit) - deviance(fit), qchisq(0.95, 1),
    tolerance = 1e-6
  )
  expect_argument_error(anova(fit), "needs a formula")

  fit <- cuda_glm(amount ~ x + I(2 * x) + w, gaussian, glm_data)
  expect_equal(confint(fit, method = "profile"), confint(fit), tolerance = 1e-7)
})

test_that("a row of weight zero changes nothing, however extreme", {
  wild <- transform(glm_data, x = replace(x, 1, 9999))
  for (family in list("negbin", gaussian("log"))) {
    expect_equal(
      vcov(cuda_glm(spread ~ x + g, family, wild, c(0, rep(1, 299)))),
      vcov(cuda_glm(spread ~ x + g, family, wild[-1, ])),
      tolerance = 1e-6
    )
  }
})

test_that("huge counts converge, and a cloglog's separation is found", {
  for (seed in 1:40) {
    x <- withr::with_seed(seed, rnorm(15))
    y <- withr::with_seed(seed, rpois(15, 1e9 * exp(x / 4)))
    expect_true(cuda_glm(y ~ x, poisson)$converged)
    expect_warning(
      cuda_glm(x > 0 ~ x, binomial("cloglog")),
      class = "rcudaenv_warning_separation"
    )
  }
})

test_that("update() sees the caller's variables as they are now", {
  x <- 1:6
  y <- c(1, 3, 2, 5, 4, 7)
  fit <- cuda_glm(y ~ x)
  y <- 10 * y
  expect_equal(coef(update(fit, . ~ .)), 10 * coef(fit))
})

test_that("a summary is laid out as glm()'s", {
  lines <- function(fit) {
    lines <- capture.output(summary(fit))
    lines[seq(grep("^Coefficients: .1 not", lines), length(lines) - 2)]
  }
  data <- transform(glm_data, x = replace(x, 1, NA), twice = 2 * x)
  formula <- count ~ x + twice + g
  expect_identical(
    lines(cuda_glm(formula, quasipoisson, data)),
    lines(tight_glm(formula, quasipoisson, data))
  )
})

test_that("predict(), simulate(), plot() and refits are glm()'s", {
  formula <- count ~ poly(x, 2) + w + offset(log(time))
  fit <- cuda_glm(formula, poisson, glm_data, offset = x / 2)
  expected <- tight_glm(formula, poisson, glm_data, offset = x / 2)
  new <- data.frame(x = c(0.1, NA, 2), w = 1, time = 1:3)
  for (type in c("link", "response", "terms")) {
    for (rows in list(list(new), list())) {
      expect_equal(
        do.call(predict, c(list(fit), rows, type = type, se.fit = TRUE)),
        do.call(predict, c(list(expected), rows, type = type, se.fit = TRUE)),
        tolerance = 1e-6
      )
    }
  }
  expect_equal(simulate(fit, 2, seed = 1), simulate(expected, 2, seed = 1))
  expect_equal(
    anova(fit, test = "Chisq"), anova(expected, test = "Chisq"),
    tolerance = 1e-6
  )
  expect_equal(drop1(fit), drop1(expected), tolerance = 1e-6)
  expect_equal(confint(fit), confint.default(expected), tolerance = 1e-6)
  expect_equal(
    confint(fit, method = "profile"), suppressMessages(confint(expected)),
    tolerance = 1e-4
  )
  expect_equal(add1(fit, ~ . + g), add1(expected, ~ . + g), tolerance = 1e-6)
  expect_equal(
    predict(fit, new, na.action = na.omit), predict(expected, new)[-2]
  )
  expect_equal(predict(fit, new, na.action = NULL), predict(expected, new))
  without_stats <- list2env(list(fit = fit, new = new), parent = baseenv())
  expect_equal(
    evalq(stats::predict(fit, new, na.action = "na.omit"), without_stats),
    predict(expected, new)[-2]
  )
  extra <- glm_data$time
  expect_equal(
    coef(update(fit, . ~ . - w + extra)),
    coef(update(expected, . ~ . - w + extra))
  )
  local_null_device()
  plot(fit, which = 5)
  expect_gt(drawn(), 5)
  expect_argument_error(predict(fit, new[-1]), "`newdata` has no column `x`")
  expect_argument_error(predict(fit, interval = "confidence"), "`interval`")
})

test_that("an inverse Gaussian simulates with its mean and variance", {
  fit <- cuda_glm(amount ~ x + g, inverse.gaussian, glm_data)
  draws <- as.matrix(simulate(fit, 1000, seed = 1))
  z <- (draws - fitted(fit)) / sqrt(summary(fit)$dispersion * fitted(fit)^3)
  expect_lt(abs(mean(z)), 0.01)
  expect_lt(abs(mean(z^2) - 1), 0.02)
})

test_that("bad input is refused by name", {
  data <- transform(glm_data, text = as.character(count), owed = w - 1)
  refused <- function(pattern, ...) {
    expect_argument_error(cuda_glm(..., data = data), pattern)
  }
  refused("`text` must be numbers, not text", text ~ x)
  refused(
    "`owed` must be finite and not negative, but is -1", owed ~ x, poisson
  )
  refused("`count` must be .*at most 1", count ~ x, binomial)
  refused("`count` must be finite and positive", count ~ x, Gamma)
  refused("`amount` must be whole", amount ~ x, "negbin")
  refused(
    "`log\\(w\\)` must be finite, but is -Inf", count ~ log(w) + g, poisson
  )
  refused(
    "`offset\\(log\\(w\\)\\)` must be finite", count ~ offset(log(w)), poisson
  )
  refused("'absent' not found", count ~ absent)
  refused("lengths differ .*1:3", count ~ I(1:3))
  refused("`family` must be", count ~ x, "tweedie")
  refused("link \"mu\\^0.333\"", count ~ x, quasi(stats::power(1 / 3)))
  refused("no setting `steps`", count ~ x, steps = 1)
  refused("lengths differ .*mustart", count ~ x, mustart = 1)
  refused("with a response", ~x)
  expect_argument_error(
    cuda_glm(count ~ x, poisson, data, owed), "`weights = owed`"
  )
  expect_argument_error(
    cuda_glm(count ~ x, poisson, data[0, ]), "no rows of `count`"
  )
  expect_argument_error(
    cuda_glm(count ~ g, poisson, data[1:9, ]), "`g` has 1 level"
  )
  expect_warning(cuda_glm(amount ~ x + g, poisson, data), "`amount` has counts")

  many <- data.frame(y = 1:6000, id = as.character(1:6000))
  expect_argument_error(
    cuda_glm(y ~ id, data = many), "`id` has 6,000 levels.* text"
  )
  x <- cbind(a = 1, b = c(1, NA, 3), c = 0, d = 0)
  expect_argument_error(
    cuda_glm_fit(x, 1:3), "`b` must be finite, but is NA in row 2"
  )
  expect_argument_error(cuda_glm_fit(x, 1:4), "`x` has 3 and `y` has 4")
  expect_argument_error(cuda_glm_fit(data[c("x", "text")], data$w), "`text`")
})
