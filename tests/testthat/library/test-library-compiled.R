skip_on_cran() # many kernels to compile

# The grids of helpers/library.R, through kernels. Each function's flags are
# constants, as they are in users' code.

# nolint start: object_usage_linter. It can't see the helpers.
# One kernel for all of `grids`. Their arguments are the columns of `v`.
expect_grids_compile <- function(grids, device) {
  calls <- list()
  parts <- list()
  for (grid in grids) {
    rows <- grid_rows(grid)
    arguments <- lapply(seq_along(rows), function(i) bquote(v[.(i)]))
    if (!grid$name %in% c("%%", "%/%", "^")) names(arguments) <- names(rows)
    v <- cbind(as.matrix(rows), 0, 0)[, 1:3, drop = FALSE]
    for (flags in grid$flags) {
      code <- as.call(c(as.name(grid$name), arguments, flags))
      calls[[deparse1(code)]] <- code
      # Near 0, R's lfactorial() has only an absolute accuracy.
      parts[[length(parts) + 1]] <- data.frame(
        v = unname(v), case = match(deparse1(code), names(calls)),
        expected = suppressWarnings(do.call(grid$name, c(rows, flags))),
        tolerance = grid$tolerance,
        floor = error_floor(grid$name, flags, grid$name == "lfactorial"),
        quick_floor = error_floor(grid$name, flags, TRUE),
        is_density = isFALSE(flags[["log"]])
      )
    }
  }
  all <- do.call(rbind, parts)
  data <- list(v = as.matrix(all[1:3]), .case = all$case)
  ll <- gated_loglik(switch_among(calls), data, list(), device, globalenv())
  report <- function(rows, actual, error, kernel) {
    wrong <- which(error > all$tolerance[rows])
    sprintf(
      "%s at %s is %.17g, not %.17g (%s)", names(calls)[all$case[rows[wrong]]],
      do.call(paste, all[rows[wrong], 1:3]), actual[wrong],
      all$expected[rows[wrong]], kernel
    )
  }
  exact <- ll$rows(1)
  error <- library_error(exact, all$expected, all$floor)
  expect_no_mismatch(report(seq_along(exact), exact, error, "exact"))

  # The quick kernel takes a launch for each row, so it gets a sample.
  some <- unique(round(seq(1, nrow(all), length.out = 2000)))
  quick <- vapply(some, function(i) evaluate_row(ll, NULL, i)[[1]], numeric(1))
  expected <- all$expected[some]
  size <- abs(log(pmax(abs(expected), 1e-300, na.rm = TRUE)))
  scale <- 5 * pmin(1 + all$is_density[some] * size, 1e3)
  error <- library_error(quick, expected, all$quick_floor[some]) / scale
  expect_no_mismatch(report(some, quick, error, "quick"))
}
# nolint end

test_on_devices("compiled maths functions match R", {
  expect_grids_compile(maths_grids, device)
})

test_on_devices("compiled distributions match R", {
  grids <- c(edge_grids, hard_grids, huge_grids)
  is_density <- startsWith(vapply(grids, `[[`, "", "name"), "d")
  expect_grids_compile(grids[is_density], device)
  expect_grids_compile(grids[!is_density], device)
})

test_on_devices("compiled quantiles and Bessel functions match R", {
  grids <- c(searched_quantile_grids, count_quantile_grids[1], bessel_grids)
  last_flags <- function(grid) `[[<-`(grid, "flags", tail(grid$flags, 1))
  expect_grids_compile(lapply(grids, last_flags), device)
})

# Every argument that can be continuous depends on a parameter of its own.
ordinary_rows <- list(
  x = c(0.2, 1, 3.5, 14), p = c(0.05, 0.5, 0.7, 0.96), k = c(0, 1, 4, 17),
  u = c(0.6, 1, 2.5, 12), v = c(2, 1, 0.7, 11)
)
ones <- list(a = 1, b = 1, c = 1)

with_flags <- function(calls, ...) {
  lapply(calls, function(code) as.call(c(as.list(code), list(...))))
}

test_on_devices("densities have derivatives in each continuous argument", {
  skip_if_not_installed("numDeriv")
  densities <- cases(
    dnorm(a * x, b * u, c * v), dlnorm(a * x, b * p, c * v),
    dlogis(a * x, b * u, c * v),
    dcauchy(a * x, b * u, c * v), dexp(a * x, b * p),
    dgamma(a * x, b * u, c * v),
    dgamma(a * x, b * u, scale = c * v), dchisq(a * x, b * u), dt(a * x, b * u),
    dbeta(a * p, b * u, c * v), dweibull(a * x, b * u, c * v),
    dunif(a * x, -b, c * 20),
    dbinom(k, 17, a * p), dbinom(k > 1, 1, a * p), dpois(k, a * u),
    dgeom(k, a * p),
    dnbinom(k, a * u, b * p), dnbinom(k, a * u, mu = b * v)
  )
  densities <- c(densities, with_flags(densities, log = TRUE))
  expect_derivatives(densities, ordinary_rows, ones, device)
})

test_on_devices("distribution functions have derivatives, in shapes too", {
  skip_if_not_installed("numDeriv")
  functions <- cases(
    pnorm(a * x, b * u, c * v), plnorm(a * x, b * p, c * v),
    plogis(a * x, b * u, c * v),
    pcauchy(a * x, b * u, c * v), pexp(a * x, b * p),
    pgamma(a * x, b * u, c * v),
    pchisq(a * x, b * u), pt(a * (x - 1), b * u), pbeta(a * p, b * u, c * v),
    pweibull(a * x, b * u, c * v), punif(a * x, -b, c * 20),
    pbinom(k, 20, a * p),
    ppois(k, a * u), pgeom(k, a * p), pnbinom(k, a * u, b * p),
    pnbinom(k, a * u, mu = b * v), pgamma(a * (600 + x), b * 600),
    pbeta(a * (0.49 + p / 50), b * 700, c * 700)
  )
  functions <- c(
    functions, with_flags(functions, lower.tail = FALSE, log.p = TRUE),
    cases(
      qnorm(a * p, b * u, c * v), qlogis(a * p, b, c),
      qnorm(-a * x, log.p = TRUE)
    )
  )
  expect_derivatives(functions, ordinary_rows, ones, device, order = 1L)

  # These Hessians are slow to compile, so one stands for all.
  gamma_tail <- cases(pgamma(a * x, b * u, lower.tail = FALSE, log.p = TRUE))
  expect_derivatives(gamma_tail, ordinary_rows, ones, device)
})
