# The answers are from fixtures/record-examples.R.
skip_on_cran_without_gpu()
recorded <- readRDS(fixture("examples.rds"))

run_example <- function(name, device) {
  local_device(device) # nolint: object_usage_linter.
  env <- new.env(parent = globalenv())
  file <- system.file("examples", name, package = "rcudaenv")
  suppressMessages(utils::capture.output(source(file, env)))
  env
}

expect_answer <- function(fit, answer, within, value_within = within,
                          estimates = coef(fit)) {
  testthat::expect_true(fit$converged)
  testthat::expect_lt(max(abs(estimates - answer$estimates)), within)
  testthat::expect_lt(abs(logLik(fit) - answer$value), value_within)
  if (!is.null(answer$errors)) {
    errors <- sqrt(diag(vcov(fit)))[seq_along(answer$errors)]
    testthat::expect_equal(unname(errors), answer$errors, tolerance = 2e-3)
  }
}

test_on_devices("random intercepts agree with lme4", {
  skip_without("MASS")
  example <- run_example("random-intercept.R", device)
  expect_answer(example$logit, recorded$logit, 1e-4)
  # Versions of MASS differ in one count.
  epil <- transform(MASS::epil, y = replace(y, 31, 21L))
  expect_answer(update(example$counts, data = epil), recorded$counts, 1e-4)
})

test_on_devices("the mixed logit agrees with mlogit, which has other draws", {
  fit <- run_example("mixed-logit.R", device)$fit
  expect_answer(fit, recorded$mixed_logit, 0.01, 0.3)
})

test_on_devices("the multi-state model agrees with msm", {
  fit <- run_example("multi-state.R", device)$fit
  expect_answer(fit, recorded$multi_state, 1e-4)
})

test_on_devices("the hidden Markov model agrees with msm", {
  fit <- run_example("hidden-markov.R", device)$fit
  answer <- recorded$hidden_markov
  order <- c(1, 2, 3, 5, 4, 6)
  answer[c("estimates", "errors")] <- list(
    answer$estimates[order], answer$errors[order]
  )
  expect_answer(fit, answer, 1e-4)
})

test_on_devices("the item-response model agrees with mirt", {
  fit <- run_example("item-response.R", device)$fit
  expect_answer(fit, recorded$item_response, 1e-3)
})
