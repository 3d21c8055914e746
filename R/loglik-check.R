# Compares rows from across the data with plain R, at `start`.
check_against_r <- function(model) {
  par <- start_vector(model)
  for (row in unique(round(seq(1, model$rows, length.out = 16)))) {
    weight <- 1
    if (!is.null(model$weights)) {
      weight <- cpp_array_elements(model$weights@pointer, row)
    }
    expected <- if (weight > 0) plain_row(model, row) else NA
    if (!is.finite(expected)) next
    actual <- model_sums(model, par, 0L, row)[[1]] / weight
    if (agree(actual, expected)) next
    if (!r_lost_digits(model, row, actual, expected)) {
      abort_rows(row = original_row(model, row), c(
        "The compiled {.arg fn} differs from plain R in
         {name_row(model, row)}.",
        x = "It gives {format(actual, digits = 15)},
             and R gives {format(expected, digits = 15)}.",
        i = "Does {.arg fn} depend on something that changes, or on the units
             that R picks for a difference of times?",
        i = "{.code check = FALSE} skips this check."
      ))
    }
  }
}

agree <- function(actual, expected) {
  isTRUE(abs(actual - expected) <= 1e-6 * (1 + abs(expected)))
}

# NA where R gives no number. `nudge` multiplies the parameters and data.
plain_row <- function(model, row, nudge = 1) {
  arguments <- lapply(c(model$start, row_values(model, row)), function(x) {
    is_nudged <- nudge != 1 && is.double(x) && !is.object(x)
    if (is_nudged) x * ifelse(x == round(x), 1, nudge) else x
  })
  # Byte-compiling a long function takes longer than all these calls.
  jit <- compiler::enableJIT(0)
  on.exit(compiler::enableJIT(jit))
  value <- tryCatch(
    unclass(suppressWarnings(do.call(model$fn, arguments))),
    error = function(error) NA
  )
  if (is_numbers(value) && length(value) == 1) as.double(value) else NA
}

# It has if guarding against underflow is what changed our answer, or if its own
# answer moves as far when the last digits of the inputs do.
r_lost_digits <- function(model, row, actual, expected) {
  par <- start_vector(model)
  unguarded <- model_values(model, par, row, TRUE, is_literal = TRUE)
  nudges <- 1 + c(-4, -1, 1, 4) * .Machine$double.eps
  nudged <- vapply(nudges, plain_row, numeric(1), model = model, row = row)
  is.finite(actual) && identical(plain_row(model, row), expected) && (
    !agree(unguarded, actual) ||
      any(4 * abs(nudged - expected) >= abs(actual - expected), na.rm = TRUE)
  )
}
