# Random programs with more of the language than helpers/programs.R has: vectors
# whose length varies, matrices, lists, helpers and distributions. They run on
# its data by row, or by group, where `y` is the group's column.

# nolint start: object_usage_linter.

# Bounded, and smooth in the parameters but for kinks that are seldom met.
wide_number <- function(depth) {
  if (depth <= 0) {
    return(one_of(
      quote(x), quote(a), quote(u), quote(n), quote(b[k]), quote(long[7 * k]),
      round(runif(1, -2, 2), 2)
    ))
  }
  number <- function() wide_number(depth - sample(2, 1))
  run <- function() wide_run(depth - 1)
  square <- function() wide_square(depth - 1)
  positive <- function() bquote(exp(sin(.(number()))))
  one_of(
    call(one_of("+", "-", "*"), number(), number()),
    call(one_of("atan", "asinh", "cospi", "pnorm", "dlogis"), number()),
    call(one_of("lgamma", "digamma", "log1p", "expm1", "sqrt"), positive()),
    bquote(.(positive())^sin(.(number()))),
    bquote(atan2(.(number()), .(positive()))),
    bquote((n * k) %/% 2L + (x * 7) %% 2 + round(x, 1) * .(number())),
    bquote(dpois(n, .(positive()), log = .(one_of(TRUE, FALSE)))),
    bquote(dbinom(n, 4, plogis(sin(.(number()))), log = TRUE)),
    bquote(dnbinom(n, .(positive()), mu = .(positive()), log = TRUE)),
    bquote(dgamma(k, .(positive()), .(positive()), log = TRUE)),
    call(one_of("sum", "mean", "max", "min", "length"), run()),
    bquote(prod(cos(.(run())))),
    bquote(var(c(.(run()), .(number())))),
    bquote(log(sum(exp(sin(.(run())))))),
    bquote(.(run())[.(one_of(1, quote(length(y))))]),
    bquote(sum(.(run())[.(one_of(-1, quote(y > 0), TRUE))], na.rm = TRUE)),
    bquote(sum(diff(.(run()))^2)),
    bquote(sum(which(y > 0)) + which.max(y) * .(number())),
    bquote(if (.(one_of(quote(any), quote(all)))(y > 0)) .(number()) else 1),
    bquote(sum(outer(.(run()), b[1:2]))),
    bquote(c(crossprod(.(run()), .(run())))),
    bquote(det(.(square())) / 20),
    bquote(.(square())[1 + (k > 1), 1 + (x > 0)]),
    bquote(sum(solve(.(square()), b[1:2]))),
    bquote(list(p = .(number()), q = .(number()))[[1 + (k > 2)]]),
    bquote((function(s, t = s / 2, ...) s - t + sum(...))(
      .(number()), z = .(number())
    )),
    bquote((function(s) {
      j <- 0
      repeat {
        if ((j <- j + 1) > n) return(s)
        s <- sin(s + j * .(number()))
      }
    })(.(number())))
  )
}

# As long as `y`.
wide_run <- function(depth) {
  if (depth <= 0) {
    return(one_of(quote(y), quote(h), quote(seq_along(y) / 3)))
  }
  run <- function() wide_run(depth - 1)
  number <- function() wide_number(depth - 1)
  one_of(
    call(one_of("+", "*", "pmin"), run(), one_of(run(), number())),
    call(one_of("rev", "cumsum", "cummax", "tanh"), run()),
    bquote(cumprod(cos(.(run())))),
    bquote(ifelse(y > 0, .(run()), .(number()))),
    bquote(c(.(number()), .(run())[-1])),
    bquote(c(tail(.(run()), -1), .(number()))),
    bquote(rep_len(b, length(y)) * .(number())),
    bquote(replace(.(run()), 1, .(number()))),
    bquote(long[seq_along(y) + k]),
    bquote(vapply(.(run()), function(s) sin(s + .(number())), 0)),
    bquote(c(cbind(.(run()), 1) %*% b[2:3])),
    bquote(rowSums(cbind(.(run()), .(run()))))
  )
}

# 2 x 2, and far from singular.
wide_square <- function(depth) {
  cell <- function() bquote(sin(.(wide_number(depth - 1))))
  m <- bquote(matrix(c(.(cell()), a, x / 2, .(cell())), 2) + diag(4, 2))
  one_of(m, bquote(t(.(m))), bquote(chol(crossprod(.(m)))))
}

wide_statement <- function() {
  number <- function() bquote(sin(.(wide_number(2))))
  one_of(
    bquote(u <- .(number())),
    bquote(h <- sin(.(wide_run(2)))),
    bquote(h[.(one_of(1, quote(length(h)), quote(y > 0)))] <- .(number())),
    bquote(for (s in .(wide_run(1))) {
      u <- sin(u / 2 + sin(s) * .(number()) / 8)
    }),
    bquote(for (t in seq_along(y)[-1]) h[t] <- sin(a * h[t - 1] + y[t])),
    bquote(if (x > 0) h <- h * .(number()) else u <- .(number()))
  )
}

wide_program <- function(seed, is_grouped) {
  withr::local_seed(seed)
  bquote(splice = TRUE, {
    ..(if (is_grouped) {
      expression(x <- y[1], k <- k[1], n <- length(y) %% 5)
    } else {
      size <- one_of(quote(n + 1), 4, 34)
      list(bquote(y <- sin(x * seq_len(.(size)) * 2.3)))
    })
    u <- a
    h <- y * a
    ..(replicate(sample(0:2, 1), wide_statement(), simplify = FALSE))
    u + mean(h) + .(wide_number(3))
  })
}

expect_wide_program <- function(seed, device) {
  code <- wide_program(seed, is_grouped = seed %% 2 == 0)
  order <- if (seed %% 3 == 0) 2L else 1L
  if (seed %% 2 == 1) {
    return(expect_derivatives(
      list(code), program_data, program_par, device,
      order = order
    ))
  }
  data <- grouped_rows(c(1, 2, 3, 7, 35))
  data$y <- data$y - 1
  fn <- function_of(c("y", "k", "a", "b"), code, list2env(program_par))
  expect_groups_like_r(fn, data, program_par[c("a", "b")], device, order)
}
# nolint end
