new_loglik <- function(model) {
  start <- model$start
  labels <- model$labels
  p <- length(labels)
  flat_names <- if (p <= 1000) names(unlist(start)) else labels
  square <- list(dim = c(p, p), dimnames = list(labels, labels))

  # An optimiser's plain vector skips the checks, which take longer than a small
  # kernel does.
  results <- function(par, order, negate) {
    is_plain <- is.double(par) && length(par) == p &&
      (is.null(attributes(par)) || identical(names(par), labels) ||
        identical(names(par), flat_names))
    out <- if (is_plain) {
      model_sums(model, par, order)
    } else if (is_batch(par, labels)) {
      evaluate_batch(model, par, order)
    } else {
      model_sums(model, flatten_par(par, start, labels), order)
    }
    if (order >= 1L && !is.matrix(out[[2L]])) names(out[[2L]]) <- labels
    if (order == 2L) attributes(out[[3L]]) <- square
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
      values <- model_values(model, flatten_par(par, start, labels))
      signed(`names<-`(values, group_labels(model)), negate)
    },
    scores = function(par = start, negate = FALSE) {
      scores <- model_scores(model, flatten_par(par, start, labels))
      dimnames(scores) <- list(group_labels(model), labels)
      signed(scores, negate)
    },
    code = function(order = 0, exact = FALSE) {
      check_flag(exact, "exact")
      on_gpu <- working_device_of(model) != "cpu"
      code <- cpp_model_code(model$pointer, check_order(order), exact, on_gpu)
      structure(code, class = "cuda_code")
    }
  )
  facts <- list(
    start = start, device = working_device_of(model), n_rows = model$rows,
    streams = model$streams, workers = describe_workers(model),
    omitted = model$omitted %||% integer(),
    column_names = lapply(model$columns, function(x) x$shape$names)
  )
  structure(c(functions, facts), class = "cuda_loglik")
}

model_of <- function(ll) environment(ll$value)$model

evaluate_batch <- function(model, par, order) {
  if (order == 2L) {
    abort_argument("A Hessian takes one parameter set, not a matrix of them.")
  }
  sets <- flatten_batch(par, model$start, model$labels)
  out <- model_sums(model, sets, order)
  if (order == 1L) {
    out[[2L]] <- matrix(
      out[[2L]],
      ncol = length(model$labels), byrow = TRUE,
      dimnames = list(NULL, model$labels)
    )
  }
  out
}

signed <- function(x, negate) {
  check_flag(negate, "negate")
  if (negate) -x else x
}

check_order <- function(order) {
  if (!is_count(order) || order > 2) {
    abort_argument("{.arg order} must be 0, 1 or 2, not {describe(order)}.")
  }
  as.integer(order)
}

#' @export
print.cuda_loglik <- function(x, ...) {
  model <- model_of(x)
  sized <- function(names, sizes) {
    sizes <- ifelse(sizes == "1", "", paste0(" [", sizes, "]"))
    toString(paste0(names, sizes), 200)
  }
  shapes <- lapply(x$start, function(x) dim(x) %||% length(x))
  widths <- vapply(model$columns, function(x) format(x$width), "")
  writeLines(c(
    paste0(
      "<cuda_loglik> ", format_count(x$n_rows),
      if (!is.null(model$weights)) " weighted",
      if (!is.null(model$groups)) {
        paste(" groups with", format_count(data_rows(model)))
      },
      " rows ", if (x$streams) "streaming through " else "on ",
      if (is.null(x$workers)) {
        x$device
      } else {
        cli::pluralize(
          "{nrow(x$workers)} worker{?s} ({toString(unique(x$workers$device))})"
        )
      },
      if (length(x$omitted) > 0) {
        paste0(" (", format_count(length(x$omitted)), " dropped)")
      }
    ),
    report_line(
      "Parameters",
      sized(names(shapes), vapply(shapes, paste, "", collapse = " x "))
    ),
    report_line("Columns", sized(names(widths), widths))
  ))
  invisible(x)
}

#' @export
print.cuda_code <- function(x, ...) {
  cat(x)
  invisible(x)
}
