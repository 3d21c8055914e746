# A likelihood's prior, and the penalised likelihood that is their sum.

# new_parameters(), with the `random` ones first. The result also names those,
# and the parameters that the closure `prior` takes, as `in_prior`.
model_parameters <- function(start, prior = NULL, random = NULL) {
  parameters <- new_parameters(start)
  start <- parameters$start
  if (length(random) > 0) {
    check_random(random, start)
    is_random <- names(start) %in% random
    parameters <- new_parameters(c(start[is_random], start[!is_random]))
    parameters$random <- names(start)[is_random]
  }
  if (!is.null(prior)) {
    check_takes_parameters(
      prior, start, "prior",
      hint = "A prior takes only parameters. It can read any other value from
              outside itself."
    )
    parameters$in_prior <- intersect(names(start), names(formals(prior)))
  }
  parameters
}

# `fn` must be a closure that needs no arguments but those in `start`.
check_takes_parameters <- function(fn, start, arg, hint = NULL) {
  if (typeof(fn) != "closure") abort_must_be(fn, arg, "a function written in R")
  absent <- setdiff(required_arguments(fn), names(start))
  if (length(absent) > 0) {
    abort_argument(c(
      "The {cli::qty(absent)}argument{?s} {.code {absent}} of {.arg {arg}}
       {cli::qty(absent)}{?is/are} not in {.arg start}.",
      i = hint
    ))
  }
}

# The row function `fn` of a prior, with the `pointer` to its C++ form and the
# compiler's `warnings`. It runs in this process, wherever the rows are.
compile_prior <- function(fn, parameters, store) {
  device <- if (is.null(store$cluster)) store$device else "cpu"
  c(list(fn = fn), blaming_prior(cpp_prior(
    fn$reader, fn$source, compiler_parameters(parameters, fn$closure), device,
    working_bytes(device)
  )))
}

# The compiler calls any function that it is given `fn`.
blaming_prior <- function(code) {
  tryCatch(code, rcudaenv_error_compile = function(error) {
    error$message[] <- gsub("`fn`", "`prior`", error$message, fixed = TRUE)
    error$body[] <- gsub("`fn`", "`prior`", error$body, fixed = TRUE)
    stop(error)
  })
}

prior_value <- function(model, par) {
  cpp_prior_evaluate(model$prior$pointer, par, 0L)[[1]]
}

# Stops unless the prior has a value at the start.
check_prior_start <- function(model) {
  par <- model$parameters$flat
  value <- prior_value(model, par)
  if (is.na(value)) abort_prior_value(model, par, value, "`start`")
}

# For a `value` that isn't finite at `par`, which is `where`.
abort_prior_value <- function(model, par, value, where) {
  fn <- model$prior$fn
  parameters <- model$parameters
  arguments <- relist_like(par, parameters$start)[parameters$in_prior]
  term <- if (model$is_checked) infinite_term(fn, arguments)
  abort_rows(c(
    "{.arg prior} is {value} at {where}.",
    i = if (!is.null(term)) "The first term at fault is {quote_code(term)}."
  ))
}

# The first addend of the row function's result that isn't finite in plain R, in
# a list, or NULL if the result isn't a sum.
infinite_term <- function(fn, arguments) {
  addends <- function(x) {
    is_sum <- rlang::is_call(x, c("+", "-", "(", "sum", "return"))
    if (is_sum) flat_map(as.list(x)[-1], addends) else list(x)
  }
  closure <- fn$closure
  code <- body(closure)
  steps <- if (rlang::is_call(code, "{")) as.list(code)[-1] else list(code)
  terms <- addends(steps[[length(steps)]])
  sums <- lapply(terms, function(term) call("sum", term))
  steps[[length(steps)]] <- as.call(c(quote(c), sums))
  body(closure) <- as.call(c(quote(`{`), steps))
  values <- r_answer(with_step_limit(closure, fn$journal$reads), arguments)
  is_known <- length(terms) > 1 && length(values) == length(terms)
  if (is_known && !all(is.finite(values))) terms[which.min(is.finite(values))]
}

# As check_against_r(), at the start and near it.
check_prior_against_r <- function(model) {
  fn <- model$prior$fn
  parameters <- model$parameters
  limited <- with_step_limit(fn$closure, fn$journal$reads)
  start <- parameters$flat
  for (par in list(start, away_from(start, 0.1))) {
    arguments <- relist_like(par, parameters$start)[parameters$in_prior]
    expected <- r_answer(limited, arguments)
    if (length(expected) != 1 || !is.finite(expected)) next
    actual <- unless_undefined(prior_value(model, par))
    if (is.null(actual) && !identical(par, start)) next
    check_answer(
      fn$closure, arguments, actual, expected, unguarded = actual,
      heading = "The compiled {.arg prior} differs from plain R.", row = NULL,
      arg = "check", tolerance = check_tolerance(fn$journal$reads)
    )
  }
}

# The `model`'s evaluator with its prior added. In a range of rows, the prior
# counts as one more after the last.
penalised_evaluator <- function(model) {
  rows <- model$evaluator
  last <- model$data$layout$rows
  p <- length(model$parameters$flat)
  prior_at <- function(par, order) {
    blaming_prior(cpp_prior_evaluate(model$prior$pointer, par, order))
  }
  dense_prior <- function(par, order) {
    results <- prior_at(par, order)
    if (order == 2) {
      hessian <- results[[3]]
      results[[3]] <- if (is.null(hessian)) NaN else as_dense_symmetric(hessian)
    }
    results
  }
  # The `results` of several `sets`, with the prior added to those `chosen`.
  add_to_each <- function(results, sets, chosen, prior) {
    sets <- matrix(sets, p)
    for (k in which(rep_len(chosen, ncol(sets)))) {
      own <- prior(sets[, k], length(results) - 1L)
      for (order in seq_along(results) - 1L) {
        at <- (k - 1) * p^order + seq_len(p^order)
        results[[order + 1]][at] <- results[[order + 1]][at] + own[[order + 1]]
      }
    }
    results
  }
  add_sparse_sums <- sparse_sum_adder()
  utils::modifyList(rows, list(
    sums = function(par, order) {
      add_to_each(rows$sums(par, order), par, TRUE, dense_prior)
    },
    set_sums = function(sets, order) {
      results <- rows$set_sums(sets, order)
      for (k in seq_len(nrow(sets))) {
        own <- prior_at(sets[k, ], order)
        results[[1]][k] <- results[[1]][k] + own[[1]]
        at <- k + nrow(sets) * (seq_len(p) - 1)
        if (order == 1) results[[2]][at] <- results[[2]][at] + own[[2]]
      }
      results
    },
    sparse_sums = function(par, first, end) {
      results <- rows$sparse_sums(par, first, min(end, last))
      if (end <= last) {
        return(results)
      }
      own <- prior_at(par, 2L)
      own[[3]] <- own[[3]] %||% scaled_by(sparse_identity(p), NaN)
      add_sparse_sums(list(results, own))
    },
    tasks = function(tasks, drawn) {
      has_prior <- tasks$end > last
      tasks$end <- pmin(tasks$end, last)
      results <- rows$tasks(tasks, drawn)
      add_to_each(results, tasks$par, has_prior, function(...) {
        unless_undefined(dense_prior(...)) %||% list(NaN, NaN, NaN)
      })
    },
    pointer = NULL
  ))
}
