skip_on_cran_without_gpu()

# The p-value of counts against the distribution function `cdf`.
fit_of_counts <- function(x, cdf) {
  breaks <- unique(quantile(x, 1:19 / 20, type = 1, names = FALSE))
  breaks <- breaks[breaks < max(x)]
  observed <- tabulate(
    findInterval(x, breaks, left.open = TRUE) + 1, length(breaks) + 1
  )
  chisq.test(observed, p = diff(c(0, cdf(breaks), 1)))$p.value
}

test_on_devices("a phase's random variates have R's distributions", {
  withr::local_seed(1)
  model <- cuda_env_spec(
    20000, 10, list(agent = list(z = matrix(0, 1, 12))),
    config = list(size = 1, p = 0.5),
    step = per_agent(function(size, p) {
      list(z = c(
        runif(1, -1, size), rnorm(2, c(0, size), p), rexp(1, p),
        rpois(1, size * p), rbinom(1, size, p), sample.int(5, 2),
        sample.int(3, 2, prob = c(1, 0, 3) + c(0, p, 0)),
        sample(c(4, 9), 2, TRUE, c(p, 1 - p))
      ))
    })
  )
  config <- data.frame(
    size = c(1, 12, 40, 21, 1000, 1e12), p = c(0.3, 0.8, 0.24, 0.5, 0.97, 0.4)
  )
  env <- cuda_env(model, 6, config, device = device)
  env$step()
  all <- env$pull("z")
  for (k in 1:6) {
    z <- all[k, , ]
    size <- config$size[k]
    p <- config$p[k]
    weights <- c(1, p, 3) / (4 + p)
    pairs <- (outer(weights / (1 - weights), weights))[-c(1, 5, 9)]
    p_values <- c(
      ks.test(z[, 1], "punif", -1, size)$p.value,
      ks.test(z[, 2], "pnorm", 0, p)$p.value,
      ks.test(z[, 4], "pexp", p)$p.value,
      cor.test(z[, 2], z[, 3])$p.value,
      fit_of_counts(z[, 5], function(q) ppois(q, size * p)),
      fit_of_counts(z[, 6], function(q) pbinom(q, size, p)),
      chisq.test(table(z[, 7], z[, 8])[diag(5) == 0])$p.value,
      chisq.test(table(z[, 9], z[, 10])[-c(1, 5, 9)], p = pairs)$p.value,
      binom.test(sum(z[, 11:12] == 4), 40000, p)$p.value
    )
    expect_gt(min(p_values), 1e-4)
    expect_true(all(z[, 7] != z[, 8] & z[, 9] != z[, 10]))
  }
})

test_on_devices("cuda_sample() draws choices as their weights say", {
  local_device(device)
  withr::local_seed(1)
  weights <- c(1, 0, 2, 5, 2)
  each_agent <- function(x) array(rep(x, each = 20000), c(5000, 4, length(x)))
  fits <- function(actions, weights) {
    counts <- tabulate(actions, length(weights))
    expect_identical(counts == 0, weights == 0)
    possible <- weights > 0
    test <- chisq.test(
      counts[possible], p = weights[possible], rescale.p = TRUE
    )
    expect_gt(test$p.value, 1e-4)
  }
  fits(cuda_sample(each_agent(weights)), weights)
  mask <- c(TRUE, TRUE, TRUE, FALSE, TRUE)
  logits <- each_agent(log(weights) + 5000)
  fits(cuda_sample(logits = logits, mask = mask), weights * mask)

  both <- cuda_sample(each_agent(weights), sizes = c(3, 2))
  expect_identical(dim(both), c(5000L, 4L, 2L))
  pairs <- both[, , 1] + 3 * (both[, , 2] - 1)
  fits(pairs, c(outer(weights[1:3], weights[4:5])))

  probs <- array(runif(24), c(2, 3, 4))
  mask <- probs < 0.8
  expected <- apply(probs * mask, 1:2, which.max)
  expect_identical(cuda_sample(probs, mask = mask, greedy = TRUE), expected)
  on_device <- cuda_sample(
    cuda_array(aperm(probs * mask), "float"), greedy = TRUE
  )
  expect_identical(as.matrix(on_device), t(expected))

  seeded <- function(x) withr::with_seed(2, cuda_sample(logits = x))
  expect_identical(seeded(logits[1:7, , ]), seeded(logits)[1:7, ])
  expect_argument_error(cuda_sample(rbind(1:2, 0)), "No choice .* at \\[2\\]")
  expect_argument_error(
    cuda_sample(rbind(1, c(1, -1))), "probs\\[2, 2\\]` can't"
  )
  expect_error_of(as.vector(cuda_sample(cuda_zeros(2))), "kernel", "No choice")
  expect_argument_error(cuda_sample(probs, sizes = 2:3), "add up to the 4")
  expect_argument_error(
    cuda_sample(probs, mask = TRUE * 1:3), "`mask` must have"
  )
  expect_argument_error(cuda_sample(), "Give one of")
})

test_on_devices("cuda_sample() draws normal actions", {
  local_device(device)
  withr::local_seed(1)
  mean <- array(1:20000, c(5000, 2, 2))
  z <- cuda_sample(mean = mean, sd = c(1, 3)) - mean
  expect_gt(ks.test(z[, , 1], "pnorm")$p.value, 1e-4)
  expect_gt(ks.test(z[, , 2], "pnorm", 0, 3)$p.value, 1e-4)
  expect_identical(
    cuda_sample(mean = mean, sd = 1:2 + 0, greedy = TRUE), mean + 0
  )
})

test_on_devices("shuffles of any length are uniform, and are plain R's", {
  withr::local_seed(1)
  state <- list(short = 1:6, long = 1:300, few = 1:40, weighted = 1:33, one = 0)
  model <- one_phase(state = list(env = state), per_env(function(long, time) {
    list(
      short = sample(6), long = sample(long), few = sample.int(1e9 + time, 40),
      weighted = sample.int(36, 33, prob = 1:36),
      one = sample(c(0.5, 2)[which(c(TRUE, time < 0))], 1)
    )
  }))
  expect_agrees_with_r(model, steps = 2, device = device)
  # With `auto_reset`, this is the kernel that the check has compiled.
  env <- cuda_env(model, 7200, auto_reset = TRUE, device = device)
  env$step()
  counts <- table(env$pull("short") %*% 10^(0:5))
  expect_length(counts, 720)
  expect_gt(chisq.test(counts)$p.value, 1e-4)
  expect_identical(sort(env$pull("long")[9, ]), 1:300)
  expect_identical(anyDuplicated(env$pull("weighted")[9, ]), 0L)
  expect_identical(unique(env$pull("one")), 0.5)
})
