# Grids of hard arguments for the compiler's library.
#
# A grid has the `name` of an R function, the `args` to cross with each other,
# the `flags` to try (a list of argument lists), and a relative `tolerance`.
# `unless` picks out rows where R itself is wrong.

library_grid <- function(.name, ..., .unless = NULL, .tolerance = 1e-12) {
  formal_names <- names(as.list(args(.name)))
  switches <- intersect(
    formal_names, c("log", "lower.tail", "log.p", "expon.scaled")
  )
  settings <- expand.grid(Map(\(s) c(TRUE, FALSE), switches))
  flags <- lapply(seq_len(nrow(settings)), \(i) lapply(settings, `[`, i))
  list(
    name = .name,
    args = list(...),
    flags = if (length(flags) > 0) flags else list(list()),
    unless = substitute(.unless),
    tolerance = .tolerance
  )
}

# A data frame with a column for each argument.
grid_rows <- function(grid) {
  rows <- expand.grid(grid$args, KEEP.OUT.ATTRS = FALSE)
  wrong <- eval(grid$unless, rows)
  if (is.null(wrong)) rows else rows[!wrong %in% TRUE, , drop = FALSE]
}

library_function <- function(name) {
  operators <- list("%%" = modulo, "%/%" = floor_divide, "^" = power)
  if (name %in% names(operators)) {
    function(x, y) elementwise(operators[[name]], x, y)
  } else {
    get(paste0("lib_", name))
  }
}

in_library_mode <- function(code, quick = FALSE, constant = FALSE) {
  old <- as.list(library_mode)
  on.exit(list2env(old, library_mode))
  list2env(list(quick = quick, constant = constant), library_mode)
  suppressWarnings(code)
}

# The relative error, with `floor` added to the size of the expected value. It
# is Inf where just one side is missing or infinite.
library_error <- function(actual, expected, floor = 1e-300) {
  error <- abs(actual - expected) / (abs(expected) + floor)
  error[is.na(error)] <- Inf
  error[which(actual == expected)] <- 0
  error[is.na(actual) & is.na(expected)] <- 0
  error
}

# The error of a log density, and the like, is relative to 1 + |value|.
error_floor <- function(name, flags, quick) {
  crosses_zero <- name %in% c("lbeta", "lchoose", "qnorm", "qlogis") ||
    quick && name %in% c("lgamma", "lfactorial")
  if (crosses_zero || isTRUE(flags[["log"]])) 1 else 1e-300
}

# The rows of `grid` where the library differs from R, as text. A quick form
# may decline a row, and is allowed 5 times the tolerance, on the log scale.
grid_mismatches <- function(grid, quick = FALSE, constant = FALSE) {
  rows <- grid_rows(grid)
  unlist(lapply(grid$flags, function(flags) {
    arguments <- c(rows, flags)
    expected <- suppressWarnings(do.call(grid$name, arguments))
    actual <- in_library_mode(
      do.call(library_function(grid$name), arguments), quick, constant
    )
    floor <- error_floor(grid$name, flags, quick)
    error <- library_error(actual, expected, floor)
    if (quick && isFALSE(flags[["log"]])) {
      error <- error / (1 + abs(log(pmax(expected, 1e-300, na.rm = TRUE))))
    }
    wrong <- error > grid$tolerance * (if (quick) 5 else 1)
    if (quick) wrong <- wrong & is.finite(actual)
    vapply(which(wrong), function(i) {
      call <- as.call(c(as.name(grid$name), rows[i, , drop = FALSE], flags))
      sprintf("%s is %.17g, not %.17g", deparse1(call), actual[i], expected[i])
    }, "")
  }))
}

expect_grids_match <- function(grids, ...) {
  for (grid in grids) {
    wrong <- grid_mismatches(grid, ...)
    testthat::expect(length(wrong) == 0, paste(head(wrong), collapse = "\n"))
  }
}

edges <- c(NA, NaN, -Inf, -1, 0, 0.3, 1, 2, 3.5, Inf)
ordinary <- c(-7.5, -3, -2, -0.25, -0.17, 0.1, 0.24, 0.5, 0.75, 10, 31, 40.5)
reals <- c(edges, ordinary)
extremes <- c(1e-300, 1e-20, 1e-8, 1e8, 1e15, 1e300)
deviates <- c(0, 1e-10, 0.05, 0.7, 3, 5.9, 6.1, 20, 37, 40, 700, 1e5, 1e100)
deviates <- unique(c(-deviates, deviates))
shapes <- c(1e-10, 0.05, 0.5, 1, 2, 3.7, 9.9, 10, 120, 499, 501, 4000)
positives <- c(1e-100, 1e-8, 0.4, 1, 2, 2.1, 9, 115, 470, 502, 560, 4100, 1e9)
chances <- c(1e-100, 1e-9, 0.003, 0.11, 0.49, 0.5, 0.52, 0.8, 0.97, 1 - 1e-9)
counts <- c(0, 1, 2, 9, 10, 57, 600, 4000)

# Grids with the same arguments, for several functions.
library_grids <- function(.names, ...) lapply(.names, library_grid, ...)

maths_grids <- c(
  library_grids(
    c("sign", "log", "log2", "log10", "log1p", "expm1"),
    x = c(reals, extremes, -extremes, 700, -800)
  ),
  library_grids(c("sinpi", "cospi", "tanpi"), x = c(reals, 1e-20, 1e15 + 0.5)),
  library_grids(
    c("gamma", "lgamma", "digamma", "trigamma", "factorial", "lfactorial"),
    x = c(reals, 1e-20, 1e-8, 23, 170, 200, 1e8, 1e15)
  ),
  library_grids("log", x = c(reals, 1000), base = reals),
  library_grids(c("%%", "%/%", "^"), x = reals, y = reals),
  library_grids("^", x = c(extremes, 1 + 1e-9), y = c(-3, 0.01, 1, 3, 1e5)),
  library_grids(
    c("round", "signif"),
    x = c(reals, 0.15, 0.25, 0.35, 2.5, 2.675, -1234.5678, 150, 250, 1e-20),
    digits = c(NA, -Inf, -400, -2, -1, 0, 1, 1.6, 2, 3, 10, 20, 400, Inf),
    .tolerance = 0
  ),
  library_grids(c("beta", "lbeta"), a = edges, b = edges),
  library_grids(c("beta", "lbeta"), a = shapes, b = c(shapes, 1e8, 1e15)),
  library_grids(
    c("choose", "lchoose"),
    n = c(reals, 52, 1000, 1e15), k = c(-1, 0, 1, 2, 3.4, 10, 29, 30, 31, 500),
    .unless = is.infinite(n)
  )
)

# With some infinite parameters R's answer is an accident of its arithmetic,
# such as a probability of 0 above the support. We give the limit, or NaN.
edge_grids <- c(
  library_grids("dnorm", x = edges, mean = edges, sd = edges),
  library_grids("pnorm", q = edges, mean = edges, sd = edges),
  library_grids("qnorm", p = edges, mean = edges, sd = edges),
  library_grids(
    "dlnorm",
    x = edges, meanlog = edges, sdlog = edges, .unless = sdlog == Inf
  ),
  library_grids("plnorm", q = edges, meanlog = edges, sdlog = edges),
  library_grids(
    c("dlogis", "dcauchy"),
    x = edges, location = edges, scale = edges
  ),
  library_grids(
    c("plogis", "pcauchy"),
    q = edges, location = edges, scale = edges
  ),
  library_grids("qlogis", p = edges, location = edges, scale = edges),
  library_grids("dunif", x = edges, min = edges, max = edges),
  library_grids("punif", q = edges, min = edges, max = edges),
  library_grids("dexp", x = edges, rate = edges),
  library_grids("pexp", q = edges, rate = edges, .unless = rate == -Inf),
  library_grids(
    c("dweibull", "dgamma"),
    x = edges, shape = edges, scale = edges, .unless = shape == Inf
  ),
  library_grids(
    c("pweibull", "pgamma"),
    q = edges, shape = edges, scale = edges, .unless = shape == Inf
  ),
  library_grids("dgamma", x = edges, shape = edges, rate = edges),
  library_grids("pgamma", q = edges, shape = c(0, 2), rate = edges),
  library_grids(c("dchisq", "dt"), x = edges, df = edges),
  library_grids("pchisq", q = edges, df = edges, .unless = df == Inf),
  library_grids("pt", q = edges, df = edges),
  library_grids("dbeta", x = edges, shape1 = edges, shape2 = edges),
  library_grids(
    "pbeta",
    q = edges, shape1 = edges, shape2 = edges,
    .unless = q >= 1 & (shape2 == 0 | shape1 == Inf) |
      getRversion() > "4.3" & q <= 0 & (shape1 == 0 | shape2 == Inf)
  ),
  library_grids("dpois", x = c(edges, 1 + 1e-9), lambda = edges),
  library_grids("ppois", q = c(edges, 1 - 1e-9), lambda = edges),
  library_grids(
    "dbinom",
    x = edges, size = edges, prob = edges, .unless = size == Inf & prob > 0
  ),
  library_grids("pbinom", q = edges, size = edges, prob = edges),
  library_grids("dgeom", x = edges, prob = edges),
  library_grids("pgeom", q = edges, prob = edges),
  library_grids(
    "dnbinom",
    x = edges, size = edges, prob = edges, .unless = size == Inf & prob == 1
  ),
  library_grids(
    "dnbinom",
    x = edges, size = edges, mu = edges, .unless = size == 0 & mu == 0 & x > 0
  ),
  library_grids("pnbinom", q = edges, size = edges, prob = edges),
  library_grids("pnbinom", q = edges, size = edges, mu = edges)
)

hard_grids <- c(
  library_grids(c("dnorm", "dlogis", "dcauchy"), x = deviates),
  library_grids(c("pnorm", "plogis", "pcauchy"), q = deviates),
  library_grids("dnorm", x = deviates, mean = 0.3, sd = c(1e-8, 2.5, 1e200)),
  library_grids(c("qnorm", "qlogis"), p = c(chances, 0.505, 1e-300)),
  library_grids(c("qnorm", "qlogis"), p = -c(1e-300, 1e-9, 0.69, 3, 50, 700)),
  library_grids("dlnorm", x = positives, meanlog = -1:1, sdlog = c(0.1, 30)),
  library_grids("plnorm", q = positives, meanlog = -1:1, sdlog = c(0.1, 30)),
  library_grids("dexp", x = positives, rate = positives),
  library_grids("pexp", q = positives, rate = positives),
  library_grids(
    "dweibull",
    x = positives, shape = c(0.05, 1, 2, 2.9), scale = c(1e-3, 1, 500)
  ),
  library_grids(
    "pweibull",
    q = positives, shape = c(0.05, 1, 2, 2.9), scale = c(1e-3, 1, 500)
  ),
  library_grids("dgamma", x = positives, shape = shapes, rate = c(1, 0.5)),
  library_grids("pgamma", q = positives, shape = shapes),
  library_grids("dchisq", x = positives, df = 1:4),
  library_grids("pchisq", q = positives, df = 1:4),
  library_grids(
    "dbeta",
    x = chances, shape1 = shapes, shape2 = shapes,
    .unless = x > 0.99 & shape1 == 4000
  ),
  library_grids(
    "pbeta",
    q = chances, shape1 = shapes, shape2 = shapes[-6:-7],
    .unless = q == 0.8 & shape1 == 4000 & shape2 == 10
  ),
  library_grids("dt", x = deviates, df = c(shapes, 1e4, 1e8, 1e15)),
  library_grids("pt", q = deviates, df = c(shapes, 1.1e4, 3e5, 1e15)),
  library_grids("dpois", x = counts, lambda = positives),
  library_grids("ppois", q = counts, lambda = positives),
  library_grids("dbinom", x = counts, size = counts, prob = chances),
  library_grids("pbinom", q = counts, size = c(1, 10, 1200), prob = chances),
  library_grids("dgeom", x = counts, prob = chances),
  library_grids("pgeom", q = counts, prob = chances),
  library_grids("dnbinom", x = counts, size = shapes, prob = chances),
  library_grids("dnbinom", x = counts, size = shapes, mu = positives),
  library_grids("pnbinom", q = counts, size = c(0.05, 2, 501), prob = chances),
  library_grids("pnbinom", q = counts, size = c(0.05, 2, 501), mu = positives)
)

# Around the mean, for huge shapes and counts. The arguments are such that
# products are exact, since one rounding would move the answer by 1e-9.
huge_grids <- unlist(recursive = FALSE, lapply(2^c(20, 36, 50), function(n) {
  near <- n + sqrt(n) * c(-30, -3.25, -2.75, -0.5, 0, 1, 2.75, 3.25, 30)
  c(
    library_grids("dgamma", x = near, shape = n),
    library_grids("pgamma", q = near, shape = n),
    library_grids("dpois", x = near, lambda = n),
    library_grids("ppois", q = near, lambda = n),
    library_grids("dbinom", x = near, size = 4 * n, prob = 0.25),
    library_grids("pbeta", q = near / (4 * n), shape1 = n, shape2 = 3 * n),
    library_grids("pbeta", q = c(0.5, 3, 40) / n, shape1 = 1:3 / 2, shape2 = n)
  )
}))
