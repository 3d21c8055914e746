#' Fit a multinomial logit
#'
#' The log odds of each category against the first are linear in the covariates,
#' as in `nnet::multinom()`. With time as the covariate, a slope is a variant's
#' growth advantage over the first. A `Date` will do, and gives it per day.
#'
#' The coefficients, which are the columns of the model matrix times one less
#' than the categories, must number under 5,000. Rows with the same covariates
#' are counted together, so a row for each case costs little more than a table.
#'
#' @param formula A formula. Its response is a factor, text, or a matrix of
#'   counts with a column for each category.
#' @param data,subset,na.action,contrasts As in [glm()].
#' @param weights Frequency weights, looked for in `data` first.
#' @param start `NULL`, or a matrix like `coef()`'s.
#' @inheritParams cuda_glm
#' @returns An object of the classes `cuda_multinom` and `cuda_mle`, with
#'   [its methods][cuda_mle-methods], and `predict()`, `fitted()` and
#'   `residuals()`. `coef()` is a matrix with a row for each category but the
#'   first. Elsewhere a coefficient is named `category:column`. That of an
#'   aliased column is NA. The log-likelihood has no multinomial coefficient.
#'   To test a term, fit without it and use `anova()`.
#' @examples
#' fit <- cuda_multinom(tension ~ breaks, warpbreaks)
#' coef(fit)
#' predict(fit, data.frame(breaks = c(15, 50)), type = "probs")
#' @export
cuda_multinom <- function(formula, data = NULL, weights = NULL, ...,
                          subset = NULL, na.action = getOption("na.action"),
                          start = NULL, contrasts = NULL, control = list(...),
                          keep_data = TRUE, device = NULL) {
  check_required(formula)
  call <- match.call()
  check_flag(keep_data, "keep_data")
  if (!missing(control)) check_no_dots(...)
  control <- check_control(control)
  device <- resolve_device(device)
  model <- read_formula(
    formula, data, call, na.action, contrasts, parent.frame()
  )
  if (!is.null(attr(stats::terms(model$frame), "offset"))) {
    abort_argument("{.arg formula} can't have an offset.")
  }
  y <- as_categories(model$frame)
  weights <- frame_numbers(model, "weights", least = 0)
  categories <- levels(y) %||% colnames(y)
  model <- with_matrix(model, data, length(categories) - 1)
  x <- model$matrix

  shape <- matrix(0, ncol(x), length(categories) - 1)
  is_shaped <- is.numeric(start) && identical(dim(t(start)), dim(shape))
  if (!is.null(start) && !is_shaped) {
    abort_argument("{.arg start} must be a {ncol(shape)} x {ncol(x)} matrix.")
  }
  found <- search_multinom(pool_rows(x, y, weights), start, control, device)
  dimnames(shape) <- list(colnames(x), categories[-1])
  is_free <- c(row(shape)) %in% found$kept
  found$par <- replace(c(shape), is_free, found$par)

  kept <- keep_formula(model, data, call, keep_data)
  likelihood <- list(start = list(beta = shape), design = list(x = kept$recipe))
  if (keep_data) {
    if (!is.null(kept$row_names)) rownames(x) <- row.names(kept$frame)
    likelihood <- c(likelihood, list(
      fn = multinom_row(y), data = list(x = x, y = y), weights = weights
    ))
  } else {
    likelihood$digest <- frame_digest(model$frame, y, weights)
  }
  names <- paste0(categories[-1][col(shape)], ":", colnames(x))
  free <- rep(Inf, length(names))
  box <- list(lower = -free, upper = free, is_free = is_free)
  fit <- new_mle(found, names, likelihood, box, found$size, device, control)
  fit$coefficients[!is_free] <- NA
  fit[c("call", "terms", "categories", "deviance", "na.action")] <- list(
    compact_call(call, "cuda_multinom", keep_data), kept$terms, categories,
    -2 * fit$loglik, kept$omitted
  )
  fit$model <- kept$frame
  fit$row_names <- kept$row_names
  warn_of_problems(fit$problems)
  structure(fit, class = c("cuda_multinom", "cuda_mle"))
}

# A factor, or a matrix of counts with column names.
as_categories <- function(frame) {
  y <- frame[[1]]
  name <- names(frame)[1]
  if (NCOL(y) > 1) {
    y <- as_finite(y, name, row.names(frame), least = 0)
    given <- colnames(y) %||% character(ncol(y))
    dimnames(y) <- list(NULL, ifelse(nzchar(given), given, seq_along(given)))
    return(y)
  }
  y <- factor(y, ordered = FALSE)
  if (nlevels(y) < 2 || anyNA(y)) {
    abort_argument(
      "{.code {name}} must have two or more categories, and no NA."
    )
  }
  unname(y)
}

# The fit, where a row of whole counts becomes a weighted row for each category
# that it has, so that its cases are the observations. `of_row` has their rows.
by_case <- function(fit) {
  likelihood <- if (inherits(fit, "cuda_multinom")) fit$likelihood
  y <- likelihood$data$y
  counts <- if (is.matrix(y)) whole_counts(t(y * (likelihood$weights %||% 1)))
  if (is.null(counts)) {
    return(fit)
  }
  cells <- unname(which(counts > 0, arr.ind = TRUE))
  data <- list(
    x = likelihood$data$x[cells[, 2], , drop = FALSE],
    y = factor(cells[, 1], seq_len(ncol(y)))
  )
  fit$likelihood[c("fn", "data", "weights", "of_row")] <- list(
    category_row, data, counts[cells], cells[, 2]
  )
  fit
}

# A fit keeps these plain forms.
multinom_row <- function(y) if (is.factor(y)) category_row else counts_row

category_row <- function(y, x, beta) {
  eta <- c(0, x %*% beta)
  eta[y] - log(sum(exp(eta)))
}

counts_row <- function(y, x, beta) {
  eta <- c(0, x %*% beta)
  sum(y * eta) - sum(y) * log(sum(exp(eta)))
}

# The search uses these. Variants that sweep one after another end up thousands
# of log odds from the first, which would need the slower exact kernel.
shifted_odds <- function(x, beta) {
  eta <- c(0, x %*% beta)
  eta - max(stop_gradient(eta))
}

shifted_row <- function(y) {
  if (is.factor(y)) {
    function(y, x, beta) {
      eta <- shifted_odds(x, beta)
      eta[y] - log(sum(exp(eta)))
    }
  } else {
    function(y, x, beta) {
      eta <- shifted_odds(x, beta)
      sum(y * eta) - sum(y) * log(sum(exp(eta)))
    }
  }
}

# `x`, `y` and `weights`, as a table of counts if that has far fewer rows.
pool_rows <- function(x, y, weights) {
  rows <- list(x = x, y = y, weights = weights)
  most <- min(nrow(x) / 2, 5e7 / max(nlevels(y), 1))
  if (!is.factor(y)) {
    return(rows)
  }
  group <- rep(1, nrow(x))
  for (j in seq_len(ncol(x))) {
    column <- x[seq_len(nrow(x)) + (j - 1) * nrow(x)] # without its names
    pair <- group * nrow(x) + match(column, column)
    group <- match(pair, unique(pair))
    if (max(group) > most) {
      return(rows)
    }
  }
  cells <- group + max(group) * (as.integer(y) - 1)
  counts <- matrix(0, max(group), nlevels(y))
  counts[unique(cells)] <- rowsum(weights %||% (0 * cells + 1), cells, FALSE)
  list(x = x[!duplicated(group), , drop = FALSE], y = counts)
}

# maximise()'s result for the columns that are `kept`, with the number of cases.
search_multinom <- function(rows, start, control, device) {
  y <- rows$y
  weights <- rows$weights %||% rep(1, NROW(y))
  cases <- if (is.factor(y)) weights else weights * rowSums(y)
  totals <- if (is.factor(y)) c(rowsum(weights, y)) else colSums(weights * y)
  design <- decompose_design(rows$x, cases)
  if (length(design$kept) == 0) {
    abort_argument("The model has no coefficients, or no case with any weight.")
  }

  x <- orthonormal_columns(rows$x, design)
  start <- if (is.null(start)) {
    # The overall log odds, as nearly as the columns can give them.
    crossprod(x, cases) %*% unname(log((totals[-1] + 0.5) / (totals[1] + 0.5)))
  } else {
    given <- t(replace(start, is.na(start), 0))
    design$root %*% given[design$kept, , drop = FALSE]
  }
  columns <- list(x = borrow_array(x, device), y = y)
  ll <- unchecked_loglik(
    shifted_row(y), columns, list(beta = start), rows$weights, device
  )
  found <- maximise(
    ll, c(start), control,
    basis = design$basis, size = sum(cases)
  )
  found$par <- to_basis(found$par, design$basis)
  c(found, list(kept = design$kept, size = sum(cases)))
}
