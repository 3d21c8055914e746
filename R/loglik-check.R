# Comparing a compiled model with plain R.

# Compares rows from across the data with what the row function `fn` gives. A
# parameter of 0 hides what it multiplies, so each row is compared away from the
# start too.
check_against_r <- function(model, fn = model$fn) {
  data <- model$data
  classes <- data$schema$classes
  start <- model$parameters$flat
  steps <- 10^-c(1, 3, 5, 7, 9)
  limited <- with_step_limit(fn$closure, fn$journal$reads)
  # Another package's methods may matter in only some rows.
  count <- if (length(classes) > 0) 256 else 8
  for (row in across(data$layout$rows, count)) {
    if (row_weight(data, row) == 0) next
    values <- data$store$row_values(row)
    values[names(classes)] <- Map(with_class, values[names(classes)], classes)
    check <- function(...) check_row(model, fn, row, values, ...)
    at_start <- check(start)

    # Far from the start, both answers could be the same limit.
    for (step in steps) {
      par <- away_from(start, step)
      expected <- r_answer(limited, arguments_at(model, par, values))
      if (!isTRUE(abs(expected[1] - at_start) > 5 + abs(at_start))) break
      if (length(steps) > 1) steps <- steps[-1]
    }
    check(par, expected, " near {.arg start}")
  }
}

# Parameters shrink, which keeps most of them in range, and zeros become
# positive. The golden ratio makes the changes differ with no random draws.
away_from <- function(start, step) {
  change <- step * (1 + (seq_along(start) * (sqrt(5) - 1) / 2) %% 1) / 2
  ifelse(start == 0, change, start * (1 - change))
}

arguments_at <- function(model, par, values) {
  parameters <- relist_like(par, model$parameters$start)
  c(parameters[names(parameters) %in% model$data$schema$arguments], values)
}

row_weight <- function(data, row) {
  weights <- data$weights
  if (is.null(weights)) 1 else cpp_array_elements(weights@pointer, row)
}

# Returns R's answer.
check_row <- function(model, fn, row, values, par,
                      expected = r_answer(fn$closure, arguments), where = "") {
  arguments <- arguments_at(model, par, values)
  if (length(expected) != 1 || !is.finite(expected)) {
    return(NA)
  }
  evaluator <- model$evaluator
  layout <- model$data$layout
  actual <- evaluator$sums(par, 0L, row)[[1]] / row_weight(model$data, row)
  check_answer(
    fn$closure, arguments, actual, expected,
    unguarded = evaluator$values(par, row, TRUE, is_literal = TRUE),
    heading = paste0(
      "The compiled {.arg fn} differs from plain R in {name_row(layout, row)}",
      where, "."
    ),
    row = original_row(layout, row), arg = "check",
    tolerance = check_tolerance(fn$journal$reads)
  )
  expected
}

# For a likelihood from unchecked_loglik(), whose prior has a user's code.
check_compiled_prior <- function(ll) check_prior_against_r(model_of(ll))
