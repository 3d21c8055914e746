# Fitting a multinomial logit.

#' Fit a multinomial logit
#'
#' In this model, as in `nnet::multinom()`, the log odds of each category
#' against the first are linear in the covariates. For example, if the
#' categories are variants of a virus and the covariate is time, each slope is a
#' variant's growth advantage over the first. The covariate may be a `Date`, in
#' which case the slope is per day.
#'
#' Each category but the first has a coefficient for every column of the model
#' matrix. There must be fewer than 5,000 coefficients in all, except for those
#' of factors with many levels and treatment contrasts, which are stored as
#' indices. Rows with the same covariates are pooled before fitting, so data
#' with a row for each case take little longer than a table of counts.
#'
#' @param formula A formula. Its response is a factor, text, or a matrix of
#'   counts with a column for each category.
#' @param data,subset,na.action,contrasts As in [glm()].
#' @param weights Frequency weights. As in `glm()`, they are looked for in
#'   `data` first.
#' @param start `NULL`, or a matrix of starting values with the same shape as
#'   the result of `coef()`.
#' @inheritParams cuda_glm
#' @returns An object of the classes `cuda_multinom` and `cuda_mle`. It has
#'   [the methods of that class][cuda_mle-methods], as well as `predict()`,
#'   `fitted()` and `residuals()`. `coef()` gives a matrix with a row for each
#'   category but the first. Other methods name each coefficient as
#'   `category:column`. The coefficients of an aliased column are NA. The
#'   log-likelihood leaves out the constant multinomial coefficient. To test a
#'   term, fit the model without it and compare the fits with `anova()`.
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
  inputs <- read_formula(
    formula, data, call, na.action, contrasts, parent.frame()
  )
  if (!is.null(attr(stats::terms(inputs$frame), "offset"))) {
    abort_argument("{.arg formula} can't have an offset.")
  }
  y <- as_categories(inputs$frame)
  weights <- frame_numbers(inputs, "weights", least = 0)
  categories <- levels(y) %||% colnames(y)
  cases <- multinom_cases(y, weights)
  inputs <- with_matrix(inputs, data, function(frame, contrasts) {
    multinom_matrix(frame, contrasts, cases, length(categories) - 1, device)
  })
  x <- inputs$matrix
  packing <- inputs$recipe$packing
  columns <- packing$names %||% colnames(x)

  shape <- matrix(0, length(columns), length(categories) - 1)
  is_shaped <- is.numeric(start) && identical(dim(t(start)), dim(shape))
  if (!is.null(start) && !is_shaped) {
    abort_argument(
      "{.arg start} must be a {ncol(shape)} x {nrow(shape)} matrix."
    )
  }
  rows <- pool_rows(x, y, weights)
  found <- if (is.null(packing)) {
    search_multinom(rows, start, control, device)
  } else {
    search_packed(rows, packing, attr(x, "kept"), start, control, device)
  }
  dimnames(shape) <- list(columns, categories[-1])
  is_free <- c(row(shape)) %in% found$kept
  found$par <- replace(c(shape), is_free, found$par)

  kept <- keep_formula(inputs, data, call, keep_data)
  likelihood <- list(start = list(beta = shape), design = list(x = kept$recipe))
  if (keep_data) {
    attr(x, "kept") <- attr(x, "packing") <- NULL
    if (!is.null(kept$row_names)) rownames(x) <- row.names(kept$frame)
    likelihood[c("data", "weights")] <- list(list(x = x, y = y), weights)
  } else {
    likelihood$digest <- frame_digest(inputs$frame, y, weights)
  }
  names <- paste0(categories[-1][col(shape)], ":", columns)
  space <- new_space(found$par, is_free = is_free)
  fit <- new_mle(found, names, likelihood, space, found$size, device, control)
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

# The number of cases in each row.
multinom_cases <- function(y, weights) {
  (weights %||% 1) * if (is.factor(y)) rep(1, length(y)) else rowSums(y)
}

# The model matrix. It is packed if it has factors of many levels, unless its
# columns would have to be made orthonormal. It then has the numbers of those
# that are `kept` as an attribute.
multinom_matrix <- function(frame, contrasts, cases, predictors, device) {
  sizes <- term_sizes(frame, contrasts)
  coefficients <- matrix_width(frame, sizes = sizes) * predictors
  x <- if (any(wide_terms(sizes = sizes))) {
    check_indexed_width(coefficients, frame)
    indexed_matrix(frame, contrasts, sizes)
  }
  packed <- if (is_indexed(x) && max(cases) > 0) pack(x)
  problem <- if (!is.null(packed)) {
    rows <- list(y = 0 * cases, weights = cases)
    index_problem(bare_glm_problem(rows, as_family_spec("gaussian"), device), x)
  }
  if (!is.null(problem) && is_selection(problem$basis)) {
    return(`attr<-`(packed, "kept", problem$kept))
  }
  check_width(coefficients)
  frame_matrix(frame, contrasts)
}

# The function for a row's log odds, for a matrix with this `packing` or none.
plain_odds <- function(packing) {
  product <- if (is.null(packing)) {
    quote(x %*% beta)
  } else {
    packed_product(packing, quote(x), quote(beta), TRUE, FALSE)
  }
  `body<-`(function(x, beta) NULL, value = call("c", 0, product))
}

# The search subtracts the largest log odds. Variants that replace one another
# in turn end up thousands of log odds from the first, which would otherwise
# need the slower exact kernel.
shifted_odds <- function(packing = NULL) {
  odds <- plain_odds(packing)
  function(x, beta) {
    eta <- odds(x, beta)
    eta - max(stop_gradient(eta))
  }
}

# The row function for a `y` that is a category, or else a count for each.
multinom_row <- function(is_category, log_odds) {
  function(y, x, beta) {
    eta <- log_odds(x, beta)
    if (is_category) {
      eta[y] - log(sum(exp(eta)))
    } else {
      sum(y * eta) - sum(y) * log(sum(exp(eta)))
    }
  }
}

# `x`, `y` and `weights`, as a table of counts if that has far fewer rows.
pool_rows <- function(x, y, weights) {
  rows <- list(x = x, y = y, weights = weights)
  if (!is.factor(y)) {
    return(rows)
  }
  most <- min(nrow(x) / 2, 5e7 / nlevels(y))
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
  cases <- multinom_cases(y, rows$weights)
  design <- decompose_design(rows$x, cases)
  if (length(design$kept) == 0) {
    abort_argument("The model has no coefficients, or no case with any weight.")
  }

  x <- orthonormal_columns(rows$x, design)
  start <- if (is.null(start)) {
    # The overall log odds, as nearly as the columns can give them.
    crossprod(x, cases) %*% overall_odds(rows)
  } else {
    given <- t(replace(start, is.na(start), 0))
    design$root %*% given[design$kept, , drop = FALSE]
  }
  columns <- list(x = borrow_array(x, device), y = y)
  ll <- unchecked_loglik(
    multinom_row(is.factor(y), shifted_odds()), columns, list(beta = start),
    rows$weights, device
  )
  objective <- as_objective(ll)
  objective$size <- function() sum(cases) # A row may count many.
  found <- maximise(objective, new_space(start), control, basis = design$basis)
  found$par <- to_basis(found$par, design$basis)
  c(found, list(kept = design$kept, size = sum(cases)))
}

# The same for a packed matrix, whose `kept` columns are known.
search_packed <- function(rows, packing, kept, start, control, device) {
  y <- rows$y
  odds <- overall_odds(rows)
  beta <- matrix(0, length(packing$names), length(odds))
  if (!is.null(start)) {
    beta[kept, ] <- t(replace(start, is.na(start), 0))[kept, ]
  } else if (packing$names[1] == "(Intercept)") {
    beta[1, ] <- odds
  }
  ll <- unchecked_loglik(
    multinom_row(is.factor(y), shifted_odds(packing)),
    list(x = borrow_array(rows$x, device), y = y), list(beta = beta),
    rows$weights, device
  )
  space <- new_space(beta, is_free = c(row(beta)) %in% kept)
  found <- maximise(as_objective(ll), space, control)
  found$par <- found$par[space$is_free]
  c(found, list(kept = kept, size = sum(multinom_cases(y, rows$weights))))
}

# The log odds of each category but the first, in all the `rows` together.
overall_odds <- function(rows) {
  y <- rows$y
  weights <- rows$weights %||% rep(1, NROW(y))
  totals <- if (is.factor(y)) c(rowsum(weights, y)) else colSums(weights * y)
  unname(log((totals[-1] + 0.5) / (totals[1] + 0.5)))
}
