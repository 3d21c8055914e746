tight <- glm.control(1e-14, 200)

# glm() takes its weights from the last iteration but one, and its test for
# aliasing fails at this tolerance. So it is run again from its own answer.
tight_glm <- function(..., env = parent.frame()) {
  call <- match.call(glm, sys.call())
  call[[1]] <- quote(glm)
  fit <- NULL
  for (run in 1:12) {
    fit <- suppressWarnings(eval(call, env))
    call$start <- replace(coef(fit), is.na(coef(fit)), 0)
  }
  fit
}

expect_like_glm <- function(fit, expected) {
  expect_true(fit$converged)
  expect_equal(
    as.list(coef(fit)), as.list(coef(expected)),
    tolerance = 1e-7,
    ignore_attr = fit$rank == 0
  )
  errors <- sqrt(diag(vcov(fit)) / diag(vcov(expected)))
  expect_lt(max(abs(errors - 1), na.rm = TRUE), 1e-6)
  expect_identical(which(is.na(vcov(fit))), which(is.na(vcov(expected))))
  parts <- c("deviance", "null.deviance", "aic", "df.residual", "df.null")
  for (part in parts) {
    expect_equal(fit[[part]], expected[[part]], tolerance = 1e-7, label = part)
  }
  expect_equal(logLik(fit), logLik(expected), tolerance = 1e-7)
  expect_equal(nobs(fit), nobs(expected))
}

# The fit, which must give one warning, of this kind and for these parameters.
expect_problem <- function(code, kind, parameters) {
  warning <- expect_warning(
    fit <- code,
    class = paste0("rcudaenv_warning_", kind)
  )
  expect_setequal(warning$parameters, parameters)
  expect_match(conditionMessage(warning), parameters[1], fixed = TRUE)
  expect_identical(fit$converged, kind == "bound")
  invisible(fit)
}

expect_needs_rows <- function(code) {
  expect_error(code, "keep_data", class = "rcudaenv_error_no_data")
}

logit_fit <- function(data, formula = ~wt, width = 2, ..., device = "cpu") {
  ll <- cuda_loglik(
    function(am, x, beta) dbinom(am, 1, plogis(x %*% beta), log = TRUE),
    data, list(beta = numeric(width)), list(x = formula),
    device = device
  )
  cuda_mle(ll, ...)
}

# Whether the bytes of the number `x` are anywhere in the saved `object`.
holds_number <- function(object, x) {
  saved <- serialize(object, NULL)
  length(grepRaw(writeBin(x, raw(), endian = "big"), saved, fixed = TRUE)) > 0
}

local_null_device <- function(env = parent.frame()) {
  withr::local_pdf(NULL, .local_envir = env)
  grDevices::dev.control("enable")
}

# How many things have been drawn on the current page.
drawn <- function() length(grDevices::recordPlot()[[1]])

skip_without <- function(...) {
  for (package in c(...)) skip_if_not_installed(package)
}
