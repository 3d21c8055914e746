# Each row's log-likelihood in plain R, at the flat vector `par`.
plain_rows <- function(fn, data, start, par = unlist(start)) {
  owners <- factor(rep(names(start), lengths(start)), names(start))
  parameters <- Map(
    function(values, old) replace(old, seq_along(old), values),
    split(unname(par), owners), start
  )
  columns <- data[intersect(names(data), names(formals(fn)))]
  vapply(seq_len(NROW(data[[1]])), function(i) {
    row <- lapply(columns, function(x) if (is.matrix(x)) x[i, ] else x[i])
    as.double(do.call(fn, c(parameters, row)))
  }, numeric(1))
}

reference_models <- function() {
  for (package in c("boot", "MASS", "survival")) skip_if_not_installed(package)
  source(fixture("models.R"), local = TRUE)
  get("models")
}

normal_row <- function(y, mu, log_sd) dnorm(y, mu, exp(log_sd), log = TRUE)

normal_loglik <- function(y, ...) {
  cuda_loglik(normal_row, list(y = y), c(mu = 0, log_sd = 0), ...)
}

expect_row_error <- function(code, pattern) {
  error <- expect_error(code, class = "rcudaenv_error_row")
  expect_match(gsub("\\s+", " ", conditionMessage(error)), pattern)
  invisible(error)
}
