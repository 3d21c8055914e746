# The cuda_loglik that users hold: a list of functions and facts, around a
# model.

new_loglik <- function(model) {
  parameters <- open_parameters(model)
  start <- parameters$start
  labels <- parameters$labels
  p <- length(labels)
  flat_names <- if (p <= 1000) names(unlist(start)) else labels
  square <- list(dim = c(p, p), dimnames = list(labels, labels))
  layout <- model$data$layout
  store <- model$data$store
  is_large <- p > 5000
  sums <- if (is_large) large_sums(model) else model$whole$sums
  flatten <- function(par) {
    if (is.list(par)) par[model$parameters$random] <- NULL
    flatten_par(par, parameters)
  }

  # An optimiser's plain vector skips the checks, which take longer than a small
  # kernel does.
  results <- function(par, order, negate) {
    is_plain <- is.double(par) && length(par) == p &&
      (is.null(attributes(par)) || identical(names(par), labels) ||
        identical(names(par), flat_names))
    out <- if (is_plain) {
      sums(par, order)
    } else if (has_many_sets(par, p)) {
      evaluate_sets(model, par, order)
    } else {
      sums(flatten(par), order)
    }
    if (order >= 1L && !is.matrix(out[[2L]])) names(out[[2L]]) <- labels
    if (order == 2L && !is_large) cpp_label_result(out[[3L]], square)
    if (identical(negate, FALSE)) out else lapply(out, signed, negate)
  }

  functions <- list(
    value = function(par = start, negate = FALSE) {
      results(par, 0L, negate)[[1L]]
    },
    gradient = function(par = start, negate = FALSE) {
      results(par, 1L, negate)[[2L]]
    },
    hessian = function(par = start, negate = FALSE) {
      results(par, 2L, negate)[[3L]]
    },
    evaluate = function(par = start, order = 2, negate = FALSE) {
      out <- results(par, check_order(order), negate)
      names(out) <- c("value", "gradient", "hessian")[seq_along(out)]
      out
    },
    rows = function(par = start, negate = FALSE) {
      par <- flatten(par)
      if (!is.null(model$marginal)) par <- c(model$marginal$mode(par), par)
      values <- model$evaluator$values(par)
      signed(`names<-`(values, group_labels(layout)), negate)
    },
    scores = function(par = start, negate = FALSE) {
      if (!is.null(model$marginal)) abort_has_random("A matrix of scores")
      scores <- model$evaluator$scores(flatten(par))
      dimnames(scores) <- list(group_labels(layout), labels)
      signed(scores, negate)
    },
    code = function(...) model_code(model, ...)
  )
  facts <- list(
    start = start, device = store$device, n_rows = layout$rows,
    streams = store$streams, workers = store$workers,
    omitted = layout$omitted %||% integer(),
    column_names = sapply(names(store$columns), simplify = FALSE, function(x) {
      model$data$schema$design[[x]]$packing$names %||%
        store$columns[[x]]$shape$names
    })
  )
  structure(c(functions, facts), class = "cuda_loglik")
}

# An evaluator's `sums()`, for too many parameters for an ordinary Hessian.
large_sums <- function(model) {
  evaluator <- model$whole
  by_pattern <- sums_by_pattern(model)
  function(par, order) {
    if (order < 2L || !evaluator$is_sparse()) {
      return(evaluator$sums(par, order))
    }
    out <- by_pattern(par, order)
    out[[3L]] <- as_sparse_matrix(out[[3L]], model$parameters$labels)
    out
  }
}

model_of <- function(ll) environment(ll$value)$model

# A one-column matrix of all `p` parameters is one set, as from solve().
has_many_sets <- function(par, p) {
  is.data.frame(par) ||
    is.matrix(par) && !(ncol(par) == 1 && nrow(par) == p && p > 1)
}

evaluate_sets <- function(model, par, order) {
  if (order == 2L) {
    abort_argument("A Hessian takes one parameter set, not a matrix of them.")
  }
  parameters <- open_parameters(model)
  sets <- as_set_matrix(par, parameters)
  out <- model$whole$set_sums(sets, order)
  shape <- list(dim = dim(sets), dimnames = list(NULL, parameters$labels))
  if (order == 1L) cpp_label_result(out[[2L]], shape)
  out
}

# The dots are `order` and `exact`, which "ir" may come before.
model_code <- function(.model, ...) {
  is_ir <- ...length() > 0 && identical(..1, "ir")
  code_of <- function(order = 0, exact = FALSE) {
    order <- check_order(order)
    check_flag(exact, "exact")
    binding <- if (is_ir) cpp_model_ir else cpp_model_code
    on_gpu <- .model$data$store$device != "cpu"
    binding(.model$pointer, order, exact, on_gpu)
  }
  arguments <- if (is_ir) list(...)[-1] else list(...)
  structure(do.call(code_of, arguments, quote = TRUE), class = "cuda_code")
}

signed <- function(x, negate) {
  check_flag(negate, "negate")
  if (negate) -x else x
}

check_order <- function(order) {
  if (!is_count(order) || order > 2) abort_must_be(order, "order", "0, 1 or 2")
  as.integer(order)
}

#' @export
print.cuda_loglik <- function(x, ...) {
  model <- model_of(x)
  data <- model$data
  sized <- function(sizes) {
    shown <- ifelse(sizes == "1", "", paste0(" [", sizes, "]"))
    toString(paste0(names(sizes), shown), 200)
  }
  shape <- function(x) paste(dim(x) %||% length(x), collapse = " x ")
  widths <- vapply(data$store$columns, function(x) format(x$width), "")
  heading <- paste0(
    "<cuda_loglik> ", format_count(x$n_rows),
    if (!is.null(data$weights)) " weighted",
    if (!is.null(data$layout$groups)) {
      paste(" groups with", format_count(stored_rows(data$layout)))
    },
    " rows ", if (x$streams) "streaming through " else "on ",
    if (is.null(x$workers)) {
      x$device
    } else {
      cli::format_inline(
        "{nrow(x$workers)} worker{?s} ({toString(unique(x$workers$device))})"
      )
    },
    if (length(x$omitted) > 0) {
      paste0(" (", format_count(length(x$omitted)), " dropped)")
    }
  )
  shapes <- function(start) sized(vapply(start, shape, ""))
  print_lines(
    x, heading, report_line("Parameters", shapes(x$start)),
    if (!is.null(model$marginal)) {
      report_line("Random", shapes(model$marginal$effects))
    },
    if (!is.null(model$prior)) {
      report_line("Prior of", toString(model$parameters$in_prior, 200))
    },
    report_line("Columns", sized(widths))
  )
}

#' @export
print.cuda_code <- function(x, ...) {
  cat(x)
  invisible(x)
}
