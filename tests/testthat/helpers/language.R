# Many expressions go into one kernel, since compiling is what takes the time.

cases <- function(...) as.list(substitute(list(...)))[-1]

function_of <- function(names, body, env) {
  formals <- rep(list(rlang::missing_arg()), length(names))
  rlang::new_function(stats::setNames(formals, names), body, env)
}

# Each case gets a frame of its own, and the column `.case` chooses among them.
switch_among <- function(cases) {
  calls <- lapply(unname(cases), function(code) bquote((function() .(code))()))
  as.call(c(quote(switch), quote(.case), calls))
}

take_rows <- function(data, rows) {
  lapply(data, function(x) {
    if (is.matrix(x)) x[rows, , drop = FALSE] else x[rows]
  })
}

# What plain R gives for each row of `data`, as a list.
plain_results <- function(code, data, par, env) {
  lapply(seq_len(NROW(data[[1]])), function(i) {
    row <- lapply(take_rows(data, i), drop)
    fn <- as.function(list(code), list2env(c(row, par), parent = env))
    suppressWarnings(fn())
  })
}

# `body` runs only where the last parameter, `.on`, is 1. It starts as 0, so
# that cuda_loglik() doesn't mind rows that are NA or fail.
gated_loglik <- function(body, data, par, device, env) {
  start <- c(par, .on = 0)
  body <- bquote(if (.on == 1) .(body) else 0)
  fn <- function_of(c(names(data), names(start)), body, env)
  cuda_loglik(fn, data, start, check = FALSE, device = device)
}

# One row by the quick kernel, or by the exact one if that gives up.
evaluate_row <- function(ll, par, row, order = 0L) {
  pointer <- environment(ll$value)$model$pointer
  cpp_model_evaluate(pointer, c(unlist(par), 1), order, row)
}

# The values of the exact kernel and the quick one.
both_values <- function(ll, par) {
  quick <- function(row) evaluate_row(ll, par, row)[[1]]
  list(
    exact = ll$rows(c(par, .on = 1)),
    quick = vapply(seq_len(ll$n_rows), quick, numeric(1))
  )
}

differs <- function(actual, expected, tolerance) {
  library_error(actual, expected, 1) > tolerance # nolint: object_usage_linter.
}

expect_no_mismatch <- function(texts) {
  testthat::expect(length(texts) == 0, paste(head(texts, 20), collapse = "\n"))
}

# Compares the length and every element of each case with plain R. Where NA
# meets NaN, R leaves the result to the hardware: hence `tells_na`.
expect_like_r <- function(cases, data, par, device, tolerance = 1e-12,
                          tells_na = TRUE, env = parent.frame()) {
  wanted <- do.call(rbind, lapply(seq_along(cases), function(case) {
    results <- plain_results(cases[[case]], data, par, env)
    values <- lapply(results, function(x) c(length(x), as.numeric(x)))
    n <- lengths(values)
    cbind(
      case, row = rep(seq_along(n), n), at = sequence(n) - 1,
      value = unlist(values)
    )
  }))
  element <- function(x, i) if (i == 0) length(x) else as.numeric(x)[i]
  body <- switch_among(lapply(cases, function(code) {
    bquote(.(element)((function() .(code))(), .at))
  }))
  rows <- c(
    take_rows(data, wanted[, "row"]),
    list(.case = wanted[, "case"], .at = wanted[, "at"])
  )
  values <- both_values(gated_loglik(body, rows, par, device, env), par)

  expected <- wanted[, "value"]
  describe_wrong <- function(kernel, actual) {
    wrong <- which(
      differs(actual, expected, tolerance) |
        tells_na & is.nan(actual) != is.nan(expected)
    )
    wrong <- wrong[!duplicated(wanted[wrong, "case"])]
    sprintf(
      "%s: element %d in row %d is %.17g, not %.17g (%s)",
      vapply(cases[wanted[wrong, "case"]], deparse1, ""),
      wanted[wrong, "at"], wanted[wrong, "row"], actual[wrong], expected[wrong],
      kernel
    )
  }
  expect_no_mismatch(unlist(Map(describe_wrong, names(values), values)))
}

# Checks each case in each row against numDeriv: the gradient against plain R's
# values, and the Hessian against the gradient. Both are along random
# directions, so that long vectors of parameters cost no more. `exact_sum`
# checks the exact kernel of that order too, which takes as long to compile.
expect_derivatives <- function(cases, data, par, device, tolerance = 1e-6,
                               order = 2L, exact_sum = FALSE,
                               env = parent.frame()) {
  withr::local_seed(1)
  at <- expand.grid(row = seq_len(NROW(data[[1]])), case = seq_along(cases))
  # A last row of -Inf sends the sum of all rows to the exact kernel.
  rows <- c(
    take_rows(data, c(at$row, 1)), list(.case = c(at$case, length(cases) + 1))
  )
  ll <- gated_loglik(switch_among(c(cases, -Inf)), rows, par, device, env)
  flat <- unlist(par)
  p <- length(flat)
  direction <- runif(p, 0.5, 1) * sample(c(-1, 1), p, TRUE)
  along <- function(f) {
    moved <- function(step) f(flat + step * direction)
    c(numDeriv::jacobian(moved, 0, method.args = list(eps = 1e-4, r = 2)))
  }
  plain <- function(x) {
    x <- utils::relist(unname(x), par)
    as.numeric(unlist(lapply(cases, plain_results, data, x, env)))
  }
  each <- seq_len(nrow(at))
  quick <- lapply(each, function(i) evaluate_row(ll, par, i, order))
  scores <- ll$scores(c(par, .on = 1))[each, , drop = FALSE]
  gradients <- do.call(rbind, lapply(quick, `[[`, 2))
  times_direction <- function(x) c(matrix(x, ncol = p + 1) %*% c(direction, 0))

  wrong <- list(
    value = differs(vapply(quick, `[[`, 0, 1), plain(flat), 1e-10),
    scores = differs(times_direction(scores), along(plain), tolerance),
    `quick gradient` = rowSums(differs(gradients, scores, 1e-9)) > 0
  )
  if (order == 2) {
    expected <- matrix(
      along(function(x) ll$scores(c(unname(x), 1))[each, ]), length(each)
    )
    actual <- do.call(rbind, lapply(quick, function(x) times_direction(x[[3]])))
    wrong$Hessian <- rowSums(differs(actual, expected, tolerance)) > 0
  }
  describe_wrong <- function(what, is_wrong) {
    bad <- at[is_wrong, ]
    bad <- bad[!duplicated(bad$case), ]
    sprintf(
      "%s: wrong %s in row %d", vapply(cases[bad$case], deparse1, ""), what,
      bad$row
    )
  }
  expect_no_mismatch(unlist(Map(describe_wrong, names(wrong), wrong)))
  if (exact_sum) {
    exact <- ll$evaluate(c(par, .on = 1), order)[[order + 1]]
    total <- Reduce(`+`, lapply(quick, `[[`, order + 1))
    testthat::expect_equal(c(unname(exact)), total, tolerance = 1e-9)
  }
}

one_line <- function(error) gsub("\\s+", " ", conditionMessage(error))

# `code` is the body of a function of the columns `x`, `n`, `f` and `m`, and the
# parameters `a` and `b`.
expect_refusal <- function(code, ..., env = parent.frame()) {
  data <- list(x = c(0.5, 2), n = 2:3, f = factor(c("u", "v")), m = diag(2))
  fn <- function_of(c(names(data), "a", "b"), rlang::enexpr(code), env)
  error <- testthat::expect_error(
    cuda_loglik(fn, data, list(a = 1, b = 1:3 / 2), device = "cpu"),
    class = "rcudaenv_error_compile"
  )
  for (text in c(...)) {
    testthat::expect_match(one_line(error), text, fixed = TRUE)
  }
}
