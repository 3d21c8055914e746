# Quantities that are derived from each draw of the parameters.

# Beyond so many draws, compiling the function takes less time than plain R.
most_plain_draws <- 50000

# Checks the user's `derived` function, by calling it at the flat vector `par`.
# The result has the function `fn`, the `labels` of its numbers, and how many
# iterations it has `finished`.
new_derivation <- function(fn, parameters, par) {
  start <- parameters$start
  check_takes_parameters(fn, start, "derived")
  arguments <- relist_like(par, start)[derived_arguments(fn, start)]
  result <- with_classed_errors(
    do.call(fn, arguments), "{.arg derived} fails at {.arg start}."
  )
  if (!is.list(result) || length(unlist(result)) == 0) {
    abort_argument(
      "{.arg derived} must return a named list of numbers, not
       {describe(result)}."
    )
  }
  check_unique_names(result, "derived")
  for (name in names(result)) {
    if (!is.numeric(result[[name]]) && !is.logical(result[[name]])) {
      abort_argument(
        "{.code {name}} from {.arg derived} must be numbers, not
         {describe(result[[name]])}."
      )
    }
  }
  taken <- intersect(names(result), c(names(start), "lp__"))
  if (length(taken) > 0) {
    abort_argument(
      "{.arg derived} returns {.code {taken}}, which {?is/are} in use already."
    )
  }
  list(fn = self_contained(fn), labels = parameter_labels(result), finished = 0)
}

derived_arguments <- function(fn, start) {
  formal <- names(formals(fn))
  if ("..." %in% formal) names(start) else intersect(names(start), formal)
}

# A matrix with a row for each row of `sets`, and a column for each label.
# `start` has the parameters' shapes.
derive <- function(derivation, sets, start, device) {
  places <- parameter_places(start)[derived_arguments(derivation$fn, start)]
  plain <- function(rows) {
    derive_plainly(derivation, sets[rows, , drop = FALSE], places)
  }
  first <- plain(1)
  values <- if (nrow(sets) > most_plain_draws) {
    tryCatch(
      derive_compiled(derivation, sets, places, device),
      rcudaenv_error = function(error) NULL
    )
  }
  if (!isTRUE(all.equal(values[1, ], first[1, ]))) {
    return(plain(seq_len(nrow(sets))))
  }
  spoilt <- which(!is.finite(rowSums(values)))
  values[spoilt, ] <- plain(spoilt)
  values
}

derive_plainly <- function(derivation, sets, places) {
  count <- length(derivation$labels)
  at_draw <- function(k) {
    arguments <- places
    for (i in seq_along(places)) arguments[[i]][] <- sets[k, c(places[[i]])]
    value <- unlist(do.call(derivation$fn, arguments), use.names = FALSE)
    if (length(value) != count) stop("Its result changes in size.")
    as.double(value)
  }
  values <- withCallingHandlers(
    vapply(seq_len(nrow(sets)), at_draw, numeric(count)),
    error = function(error) {
      pass_on_time_limit(error)
      abort_as("derived", "{.arg derived} fails at a draw.", parent = error)
    }
  )
  matrix(values, ncol = count, byrow = TRUE)
}

# The draws are the rows of a likelihood, which is the sum of the quantities
# times a parameter for each. Its scores are then the quantities themselves,
# unless one of them isn't finite.
derive_compiled <- function(derivation, sets, places, device) {
  used <- sort(unlist(places, use.names = FALSE))
  arguments <- lapply(places, function(at) {
    x <- bquote(draw[.(match(at[1], used)):.(match(at[length(at)], used))])
    if (is.matrix(at)) x <- bquote(matrix(.(x), .(nrow(at))))
    if (!is.null(names(at))) x <- bquote(`names<-`(.(x), .(names(at))))
    x
  })
  fn <- rlang::new_function(
    formals(function(draw, factors) NULL),
    bquote(sum(factors * unlist(derived(..(arguments)))), splice = TRUE),
    list2env(list(derived = derivation$fn), parent = baseenv())
  )
  factors <- list(factors = rep(1, length(derivation$labels)))
  columns <- list(draw = unname(sets[, used, drop = FALSE]))
  unname(unchecked_loglik(fn, columns, factors, NULL, device)$scores())
}
