# The counts that a bootstrap draws after set.seed(seed), by resample.
drawn_counts <- function(units, count, seed = 1, device = "cpu", each = NULL) {
  withr::local_seed(seed)
  draws <- if (is.null(each)) units else sum(each)
  what <- list(count = units, draws = draws, counts = each)
  resampler <- local_resampler(what, count, new_key(), device, bytes = Inf)
  matrix(as.vector(resampler$draw(1:count)$draws), units)
}

boot_seeded <- function(...) withr::with_seed(1, cuda_boot(...))

mean_fit <- function(data, ..., device = "cpu") {
  fn <- function(y, mu) -(y - mu)^2 / 2
  cuda_mle(cuda_loglik(fn, data, c(mu = 0), ..., device = device))
}

test_on_devices("resamples are multinomial, and the same on every device", {
  counts <- drawn_counts(7, 20000, device = device)
  expect_identical(counts, drawn_counts(7, 20000))
  expect_identical(counts[, 1:5], drawn_counts(7, 5))
  expect_true(all(colSums(counts) == 7))
  expect_equal(cov(t(counts)), diag(7) - 1 / 7, tolerance = 0.05)
  seen <- tabulate(pmin(counts[3, ], 4) + 1)
  chances <- diff(c(0, pbinom(0:3, 7, 1 / 7), 1))
  expect_gt(chisq.test(seen, p = chances)$p.value, 0.001)

  each <- c(3, 0, 1, 7)
  counts <- drawn_counts(4, 20000, device = device, each = each)
  expect_equal(rowMeans(counts), each, tolerance = 0.01)
})

test_on_devices("a replicate is glm()'s fit to that resample", {
  formula <- case ~ spontaneous + age
  ll <- cuda_loglik(
    function(case, x, beta) dbinom(case, 1, plogis(x %*% beta), log = TRUE),
    infert, list(beta = numeric(3)),
    design = list(x = formula[-2]), device = device
  )
  fits <- list(
    cuda_mle(ll), cuda_glm(formula, binomial, infert, device = device)
  )
  refits <- function(counts) {
    t(apply(counts, 2, function(count) {
      coef(glm(formula, binomial, infert[rep(1:248, count), ], control = tight))
    }))
  }
  by_row <- refits(drawn_counts(248, 5))
  by_stratum <- refits(drawn_counts(83, 5)[infert$stratum, ])
  for (fit in fits) {
    expect_equal(boot_seeded(fit, 5)$replicates, by_row, tolerance = 1e-7)
    for (cluster in list("stratum", infert$stratum)) {
      boot <- boot_seeded(fit, 5, cluster)
      expect_equal(boot$replicates, by_stratum, tolerance = 1e-7)
    }
  }
})

test_on_devices("groups, dropped rows and frequencies are resampled whole", {
  data <- grouped_rows(c(3, 1, 4, 2, 6, 2))
  data$site <- c(1, 1, 2, 2, 3, 3)[factor(data$id)]
  data$y[match("g2", data$id)] <- NA
  means <- function(counts) {
    y <- data$y
    apply(counts, 2, function(count) weighted.mean(y, count, na.rm = TRUE))
  }
  expect_means <- function(boot, counts) {
    expect_equal(c(boot$replicates), means(counts))
  }
  fn <- function(y, mu) -sum((y - mu)^2)
  fit <- suppressMessages(cuda_mle(cuda_loglik(
    fn, data, c(mu = 0), group = "id", na.action = na.omit, device = device
  )))
  groups <- match(data$id, c("g1", "g3", "g4", "g5", "g6"), 1)
  by_site <- drawn_counts(3, 9)[data$site, ]
  for (x in list(fit, reread(fit))) {
    expect_means(boot_seeded(x, 9), drawn_counts(5, 9)[groups, ])
    expect_means(boot_seeded(x, 9, data$site), by_site)
  }
  expect_means(boot_seeded(fit, 9, "site"), by_site)
  expect_argument_error(cuda_boot(fit, 9, "k"), "constant within a group")
  fit <- suppressMessages(mean_fit(data, na.action = na.omit, device = device))
  expect_means(boot_seeded(fit, 9, "site"), by_site)

  data$y[is.na(data$y)] <- 1
  fit <- mean_fit(data, weights = data$k, device = device)
  expect_means(boot_seeded(fit, 9), drawn_counts(18, 9, each = data$k))
})

test_that("the intervals are boot.ci()'s, given the same replicates", {
  skip_without("boot")
  y <- qexp(ppoints(30))^2
  ours <- boot_seeded(mean_fit(list(y = y)), 9999)
  theirs <- boot::boot(y, function(y, i) mean(y[i]), 9999)
  theirs$t <- unname(ours$replicates)
  types <- c(percentile = "perc", basic = "basic", bca = "bca")
  for (type in names(types)) {
    limits <- boot::boot.ci(theirs, 0.9, types[[type]], L = y - mean(y))[[4]]
    expect_equal(
      c(confint(ours, level = 0.9, type = type)), limits[4:5], tolerance = 1e-3
    )
  }
  expect_equal(c(vcov(ours)), mean((y - mean(y))^2) / 30, tolerance = 0.05)
  expect_false(inherits(ours, "boot"))
  expect_identical(as.data.frame(ours)$mu, c(ours$replicates))
  expect_warning(confint(ours, level = 0.99999), "Raise")
  local_null_device()
  plot(ours)
  expect_gt(drawn(), 3)
})

test_that("the ready-made fits can be resampled", {
  skip_without("MASS", "nnet")
  data <- MASS::quine
  data$Days[3] <- NA
  rows <- function(counts) data[-3, ][rep(1:145, counts), ]
  own <- rows(drawn_counts(145, 2)[, 2])
  last <- function(fit, ...) boot_seeded(fit, 2, ...)$replicates[2, ]
  expect_equal(
    last(cuda_glm(Days ~ Sex + Eth, "negbin", data)),
    coef(MASS::glm.nb(Days ~ Sex + Eth, own)),
    tolerance = 1e-5
  )
  expect_equal(
    last(cuda_glm(Days ~ Sex + I(Sex == "M"), gaussian, data)),
    coef(lm(Days ~ Sex + I(Sex == "M"), own))
  )
  fit <- cuda_multinom(Age ~ Days, data)
  expect_equal(last(fit), last(fit, cluster = 1:146))
  expect_equal(
    sort(unname(last(fit))),
    sort(coef(nnet::multinom(Age ~ Days, own, trace = FALSE, reltol = 1e-14))),
    tolerance = 1e-4
  )
  fit <- cuda_mixture(faithful$waiting, 2)
  own <- rep(faithful$waiting, drawn_counts(272, 2)[, 2])
  expect_equal(
    last(fit), coef(cuda_mixture(own, 2)),
    tolerance = 1e-5
  )
})

test_that("failed refits are left out, and bad arguments are named", {
  fit <- cuda_glm(am ~ wt, binomial, mtcars)
  expect_warning(boot <- boot_seeded(fit, 200), "did not\\s+converge")
  expect_identical(is.na(boot$replicates[, 1]), !boot$converged)
  expect_true(all(is.finite(confint(boot))))
  expect_output(print(boot), "200 resamples of 32 rows")

  expect_argument_error(cuda_boot(lm(am ~ wt, mtcars)), "`fit` must be")
  expect_argument_error(cuda_boot(fit, 0), "`R`")
  expect_argument_error(cuda_boot(fit, 9, "make"), "`make`")
  expect_argument_error(cuda_boot(fit, 9, 1:3), "each of the 32 rows")
  expect_argument_error(cuda_boot(fit, 9, rep(1, 32)), "from 2 to")
  expect_argument_error(confint(boot, type = "normal"), "`type`")
})

test_on_devices("a resample keeps each coefficient that it determines", {
  withr::local_seed(2)
  data <- data.frame(x = rnorm(30), g = c("c", "c", rep(c("a", "b"), 14)))
  data$y <- 1 + data$x + rnorm(30)
  counts <- drawn_counts(30, 40)
  lacks <- colSums(counts[1:2, ]) == 0
  slopes <- apply(counts, 2, function(w) coef(lm(y ~ x + g, data, weights = w)))
  expect_gt(sum(lacks), 0)

  # The second has the rare level as its reference, and the third needs a basis.
  formulas <- c(y ~ x + g, y ~ x + relevel(factor(g), "c"), y ~ I(x + 1e5) + g)
  for (i in 1:3) {
    fit <- cuda_glm(formulas[[i]], data = data, device = device)
    expect_warning(boot <- boot_seeded(fit, 40), "singular")
    is_lost <- if (i == 2) c(TRUE, FALSE, TRUE, TRUE) else 1:4 == 4
    expect_equal(unname(is.na(boot$replicates)), outer(lacks, is_lost, `&`))
    expect_equal(boot$replicates[, 2], slopes[2, ], tolerance = 1e-6)
    expect_equal(vcov(boot)[2, 2], var(slopes[2, ]), tolerance = 1e-6)
    expect_equal(
      c(confint(boot, 2, 0.5)),
      unname(quantile(slopes[2, ], c(1, 3) / 4, type = 6)),
      tolerance = 1e-6
    )
    expect_false(anyNA(summary(boot, level = 0.5, type = "bca")))
  }
})

test_that("a negative binomial's resamples at the Poisson limit are kept", {
  withr::local_seed(1)
  data <- data.frame(g = gl(2, 20))
  counts <- drawn_counts(40, 30)
  for (y in list(rnbinom(40, mu = 5, size = 8), rbinom(40, 12, 0.4))) {
    fit <- suppressWarnings(cuda_glm(y ~ g, "negbin", data))
    boot <- expect_silent(boot_seeded(fit, 30))
    # Whatever theta is, a group's fitted mean is its mean.
    means <- unname(rowsum(counts * y, data$g) / rowsum(counts, data$g))
    expect_equal(boot$replicates[, 2], c(diff(log(means))), tolerance = 1e-6)
  }
})

test_that("clusters aren't taken from data that have changed", {
  data <- infert
  fits <- list(
    cuda_glm(case ~ age, binomial, data, subset = parity < 5),
    cuda_multinom(factor(induced) ~ age, data)
  )
  for (fit in fits) {
    data <- infert
    environment(fit$terms) <- environment()
    boot <- cuda_boot(fit, 50, "stratum")
    expect_equal(summary(boot)[, 4:5], confint(boot))
    data <- infert[order(infert$age), ]
    expect_argument_error(cuda_boot(fit, 5, "stratum"), "have changed")
  }
})
