# Whether fits are to the same data, as a likelihood ratio needs.
#
# Fits are compared by a digest of weighted moments, which don't depend on the
# order of the rows. It has the moments of the columns that could be
# `responses`. Where the code shows for certain whose density is taken, it also
# has those of these `outcomes`. Covariates may differ between fits. Their
# correlations with the response, the `links`, serve only to tell reordered rows
# from a response that was shuffled alone.

# A fit without data stores the digest of at most so many of its first rows.
digest_rows <- 1e5

# A matrix with more columns is taken for covariates.
widest_response <- 16

check_same_data <- function(fits) {
  is_ours <- function(x) is.list(x) && !is.null(.subset2(x, "format_version"))
  fits <- Filter(function(x) inherits(x, "glm") || is_ours(x), fits)
  is_lean <- vapply(fits, function(fit) !is.null(stored_digest(fit)), NA)
  digests <- lapply(fits, fit_digest, if (any(is_lean)) digest_rows else Inf)
  for (i in seq_along(fits)[-1]) {
    if (!identical(digests[[i]]$coding, digests[[i - 1]]$coding)) next
    problem <- digest_difference(digests[[i - 1]], digests[[i]])
    if (!is.null(problem)) {
      is_cut <- any(is_lean) && nobs(fits[[i]]) > digest_rows
      abort_argument(c(
        "Models {i - 1} and {i} can't be compared: {problem}.",
        i = "Fit them to the same response, rows and weights.",
        i = if (is_cut) "Without {.arg keep_data}, they need one order of rows."
      ))
    }
  }
}

# How two digests differ, or NULL if they don't or either is unknown.
digest_difference <- function(a, b) {
  if (length(a$responses) == 0 || length(b$responses) == 0) {
    return(NULL)
  }
  agree <- function(x, y) {
    scale <- pmax(attr(x, "scale"), attr(y, "scale"))
    !any(abs(x - y) > 1e-7 * scale, na.rm = TRUE)
  }
  are_among <- function(these, those) {
    all(vapply(these, function(x) any(vapply(those, agree, NA, x)), NA))
  }
  are_nested <- function(x, y) are_among(x, y) || are_among(y, x)
  is_certain <- length(a$outcomes) > 0 && length(b$outcomes) > 0
  part <- if (is_certain) "outcomes" else "responses"
  if (!are_nested(a[[part]], b[[part]])) {
    return("their responses or weights differ")
  }
  shared <- intersect(names(a$links), names(b$links))
  is_renamed <- isTRUE(names(a$responses)[1] != names(b$responses)[1])
  is_shuffled <- length(shared) > (if (is_renamed) 0 else 1) &&
    agree(a$responses[[1]], b$responses[[1]]) &&
    !any(mapply(agree, a$links[shared], b$links[shared]))
  if (is_shuffled) "their responses are in different rows"
}

stored_digest <- function(fit) {
  .subset2(fit, "digest") %||% .subset2(fit, "likelihood")$digest
}

# The digest of the `most` first rows. It may name a `coding` of its response as
# numbers, and is then comparable only with digests that have the same.
fit_digest <- function(fit, most) UseMethod("fit_digest")

#' @export
fit_digest.glm <- function(fit, most) {
  frame_digest(.subset2(fit, "model"), fit$y, fit$prior.weights, most)
}

#' @export
fit_digest.cuda_mle <- function(fit, most) {
  record <- likelihood_of(fit)
  if (is.null(record$data)) stored_digest(fit) else record_digest(record, most)
}

# For a ready-made model. `y` has numbers, categories, or a matrix of counts.
frame_digest <- function(frame, y, weights, most = digest_rows) {
  if (is.null(y)) {
    return(NULL)
  }
  is_covariate <- function(x) NCOL(x) == 1 && (is_numbers(x) || is_time(x))
  covariates <- Filter(is_covariate, as.list(frame)[-1])
  covariates <- covariates[!grepl("^(offset)?\\(", names(covariates))]
  y <- first_rows(y, most)
  weights <- first_rows(weights, most) %||% 1
  rank <- function(labels) match(labels, sort(labels, method = "radix"))
  if (is.matrix(y)) {
    weights <- c(weights * y)
    y <- rank(colnames(y))[col(y)]
  } else if (is.factor(y)) {
    y <- rank(levels(y))[y]
  }
  responses <- stats::setNames(list(moments(y, weights)), names(frame)[1])
  list(
    responses = responses, outcomes = responses,
    links = links(lapply(covariates, first_rows, most), y, weights)
  )
}

loglik_digest <- function(ll) {
  first <- record_first_rows(ll, digest_rows, widest_response)
  record_digest(first, digest_rows)
}

# A likelihood's responses are the columns whose density it takes. If the
# density is written out as a formula, any column could be one. So could an
# indicator, as of censoring.
record_digest <- function(record, most) {
  data <- record$data[setdiff(names(record$data), names(record$design))]
  data <- lapply(data, first_rows, most)
  is_summed <- function(x) {
    length(x) > 0 && !is.character(x) && NCOL(x) <= widest_response
  }
  data <- Filter(is_summed, data)
  if (length(data) == 0) {
    return(NULL)
  }
  weights <- record$weights
  sizes <- record$groups$sizes
  if (!is.null(weights) && !is.null(sizes)) weights <- rep(weights, sizes)
  weights <- first_rows(weights, most) %||% 1
  code <- body(record$fn)
  taken <- density_arguments(code)
  names <- intersect(unlist(lapply(taken, all.vars)), names(data))
  if (length(names) == 0) names <- names(data)
  is_plain <- vapply(data, function(x) NCOL(x) == 1 && !is.factor(x), NA)
  is_indicator <- function(x) all(unclass(x) %in% 0:1)
  indicators <- Filter(is_indicator, data[is_plain & !names(data) %in% names])
  summed <- function(x) {
    if (length(x) > 0) lapply(c(x, indicators), moments, weights)
  }
  y <- data[[names[1]]]
  list(
    responses = summed(data[names]),
    outcomes = summed(outcomes(taken, code, data)),
    links = if (NCOL(y) == 1) {
      links(data[is_plain & names(data) != names[1]], y, weights)
    }
  )
}

# The values of the densities' arguments, such as `log(y)`. NULL unless they are
# made of columns that the `body` uses nowhere else, as a Jacobian would.
outcomes <- function(arguments, body, data) {
  inside <- unlist(lapply(arguments, all.vars, unique = FALSE))
  is_certain <- all(inside %in% names(data)) &&
    sum(all.vars(body, unique = FALSE) %in% inside) == length(inside) &&
    all(vapply(arguments, is_by_row, NA, data, baseenv()))
  if (is_certain && length(inside) > 0) {
    unless_failing(suppressWarnings(lapply(arguments, eval, data, topenv())))
  }
}

# The first arguments of dnorm() and its kin.
density_arguments <- function(code) {
  if (!is.call(code)) {
    return(NULL)
  }
  name <- if (rlang::is_call_simple(code)) rlang::call_name(code)
  own <- if (isTRUE(startsWith(name %||% "", "d"))) r_own_value(name)
  arguments <- arguments_of(code)
  if (typeof(own) == "closure" && "log" %in% names(formals(own))) {
    place <- stats::na.omit(match(c("x", ""), rlang::names2(arguments)))
    return(unname(arguments[utils::head(place, 1)]))
  }
  flat_map(arguments, density_arguments)
}

# The `deviations` of `x` from its `mean`, and their `spread`. Those that are
# finite have `weights`, which add up to the `total`.
weighted_deviations <- function(x, weights) {
  x <- as.double(unclass(x))
  if (!is.finite(sum(x))) {
    weights <- weights * is.finite(x)
    x[!is.finite(x)] <- 0
  }
  total <- max(sum(weights) * length(x) / length(weights), 1e-300)
  mean <- sum(weights * x) / total
  deviations <- x - mean
  spread <- sqrt(sum(weights * deviations * deviations) / total)
  list(
    weights = weights, total = total, mean = mean, deviations = deviations,
    spread = max(spread, 1e-6 * abs(mean), 1e-100)
  )
}

# The total weight, mean, spread and skewness. Each has a `scale`, beside which
# a small difference is only rounding.
moments <- function(x, weights) {
  x <- weighted_deviations(x, weights)
  cubes <- x$weights * x$deviations * x$deviations * x$deviations
  skew <- sum(cubes) / x$total / x$spread^3
  structure(
    c(x$total, x$mean, x$spread, skew),
    scale = c(x$total, x$spread, x$spread, 1 + abs(skew))
  )
}

# The sizes of `y`'s correlations with the covariates and the order of the rows.
links <- function(covariates, y, weights) {
  covariates$`(order)` <- sqrt(seq_along(y))
  y <- weighted_deviations(y, weights)
  pull <- y$weights * y$deviations / (y$total * y$spread)
  lapply(covariates, function(x) {
    if (length(x) < length(pull)) x <- rep_len(unclass(x), length(pull))
    x <- weighted_deviations(x, weights)
    structure(abs(sum(pull * x$deviations)) / x$spread, scale = 1)
  })
}
