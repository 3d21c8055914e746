# Unsorted rows in groups of these sizes, labelled "g1" and so on.
grouped_rows <- function(sizes) {
  withr::local_seed(1)
  n <- sum(sizes)
  list(
    id = sample(rep(sprintf("g%d", seq_along(sizes)), sizes)),
    y = runif(n, 0.2, 2), k = sample(3L, n, TRUE),
    f = factor(sample(c("u", "v"), n, TRUE)),
    x = matrix(rnorm(2 * n), n, dimnames = list(NULL, c("age", "dose")))
  )
}

# Each group's log-likelihood in plain R, at the flat vector `par`.
plain_groups <- function(fn, data, start, par = unlist(start), group = "id") {
  parameters <- utils::relist(unname(par), as.list(start))
  columns <- data[intersect(names(data), names(formals(fn)))]
  vapply(split(seq_along(data[[group]]), data[[group]]), function(rows) {
    own <- take_rows(columns, rows) # nolint: object_usage_linter.
    as.double(do.call(fn, c(parameters, own)))
  }, numeric(1))
}

# Values, scores, gradient and Hessian, against plain R and its differences.
expect_groups_like_r <- function(fn, data, start, device, order = 2) {
  ll <- cuda_loglik(
    fn, data, start, group = "id", check = FALSE, device = device
  )
  plain <- function(par) plain_groups(fn, data, start, par)
  par <- unlist(start)
  testthat::expect_equal(ll$rows(), plain(par), tolerance = 1e-11)
  testthat::expect_equal(ll$value(), sum(plain(par)), tolerance = 1e-11)
  slopes <- function(f) numDeriv::jacobian(f, par, method.args = list(r = 2))
  scores <- slopes(plain)
  testthat::expect_equal(unname(ll$scores()), scores, tolerance = 1e-6)
  testthat::expect_equal(
    unname(ll$gradient()), colSums(scores), tolerance = 1e-6
  )
  if (order == 2) {
    testthat::expect_equal(
      unname(ll$hessian()), slopes(ll$gradient), tolerance = 1e-6
    )
  }
  invisible(ll)
}

# nolint start: object_usage_linter.
# Each case runs on groups of each size, all in one kernel. A vector counts by a
# weighted sum of its elements.
expect_cases_by_group <- function(cases, device, sizes = c(1, 2, 3, 7, 40),
                                  order = 1, env = parent.frame()) {
  data <- grouped_rows(rep(sizes, length(cases)))
  number <- as.integer(sub("g", "", data$id))
  data$.cases <- (number - 1) %/% length(sizes) + 1
  data$id <- number
  digest <- function(v) length(v) + sum(as.numeric(v) / (1 + seq_along(v)))
  each <- lapply(cases, function(code) {
    bquote(.(digest)((function() .(code))()))
  })
  body <- bquote({
    .case <- .cases[1]
    .(switch_among(each))
  })
  fn <- function_of(c(names(data), "a", "b"), body, env)
  expect_groups_like_r(fn, data, list(a = 0.4, b = c(0.3, -0.6)), device, order)
}
# nolint end
