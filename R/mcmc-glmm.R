# Sampling the posterior of a mixed model.
#
# The term `k` has the standard deviations `sd<k>`, and any correlation matrix
# `cor<k>` or autocorrelation `ar<k>`. Its effects `u<k>` are a matrix with a
# column for each level. They are standard normal, and the row function scales
# them, unless the term is *centred*.

#' @export
sampling_problem.cuda_glmm <- function(x, prior) { # nolint: object_name_linter.
  fit <- check_format(x)
  problem <- problem_of(fit)
  parts <- lapply(rlang::set_names(names(fit$model$parts)), function(name) {
    part <- fit$model$parts[[name]]
    design <- problem$design$parts[[name]]
    x <- design$x[, part$kept, drop = FALSE]
    list(
      x = `attr<-`(x, "assign", part$assign[part$kept]), offset = design$offset,
      estimates = fixef(fit, name)
    )
  })
  regression <- list(
    spec = fit$spec, rows = problem$rows, device = problem$device,
    omitted = problem$omitted, is_sound = fit$converged
  )
  if (has_one_dispersion(fit)) {
    regression$dispersion <- exp(parts$disp$estimates[[1]])
    parts$disp <- NULL
  }
  regression <- with_scales(c(regression, list(parts = parts)))
  terms <- lapply(seq_along(fit$model$terms), function(k) {
    term_piece(fit, k, problem$design$terms[[k]], regression)
  })
  regression_problem(regression, prior, terms)
}

# The piece (see mcmc-regression.R) for the fit's term `k`, with this `design`.
term_piece <- function(fit, k, design, regression) {
  term <- fit$model$terms[[k]]
  z <- unname(design$z)
  scales <- if (is.null(z)) 1 else apply(z, 2, column_scale, regression$shares)
  slope <- regression$parts[[term$part]]$unit / scales
  is_series <- term$structure == "ar1"
  is_centred <- !is_series && regression$is_sound && is_informed(fit, term)
  start <- term_start(fit, term, slope, is_centred, regression$is_sound)
  columns <- list(g = design$cell)
  if (!is.null(z)) columns$z <- t(t(z) / scales)
  names <- c(names(start), names(columns))
  code <- suffixed_code(term_code(names, is_centred), names, k)

  subscripts <- as_subscripts(if (is_series) term$time else term$columns)
  stem <- function(kind) paste0(part_prefix(term$part), kind, "_", term$name)
  blocks <- lapply(setdiff(names(start), "u"), function(kind) {
    own <- if (kind == "cor") pair_subscripts(subscripts) else subscripts
    new_block(
      paste0(kind, k), kind, start[[kind]], sprintf("%s[%s]", stem(kind), own),
      new_scale(if (kind == "sd") slope else rep(1, length(own))),
      part_prefix(term$part), stem(kind), term$columns
    )
  })
  list(
    part = term$part, code = code["predictor"], density = code["density"],
    columns = suffixed(columns, k), blocks = blocks,
    effects = suffixed(start["u"], k),
    report = list(
      parameters = vapply(names(start), paste0, "", k),
      slope = slope, is_centred = is_centred,
      stem = stem("r"), columns = as_subscripts(term$columns),
      levels = as_subscripts(fit$model$groups[[term$group]]$levels)
    )
  )
}

# In the order of a matrix's lower triangle.
pair_subscripts <- function(x) {
  pairs <- outer(x, x, function(row, column) paste0(column, ",", row))
  pairs[lower.tri(pairs)]
}

# Whether the data determine the term's effects far better than their prior
# does. Standardised effects are then tied to their standard deviation along a
# narrow curve (Papaspiliopoulos, Roberts and Skold, 2007). Centred ones have a
# funnel where that is zero, so the data must also rule that out.
is_informed <- function(fit, term) {
  at <- term$before + seq_len(term$size * term$cells)
  variances <- matrix(variances_of(fit$effects$covariance)[at], term$size)
  share <- max(rowMeans(variances))
  # The deviance of a variance of zero, if the levels were equally large.
  deviance <- term$cells * (1 / share - 1 + log(share))
  isTRUE(share < 0.4 && deviance > 50)
}

# The estimates on the sampled scale, where a coefficient is over its `slope`.
# Those on the edge of their range are moved inside it.
term_start <- function(fit, term, slope, is_centred, is_sound) {
  covariance <- term_covariance(term, fit$par) / (slope %o% slope)
  sd <- sqrt(diag(covariance))
  u <- term$basis %*% term_root(term, fit$par) %*% t(term_effects(fit, term))
  u <- unname(u / slope)
  if (!is_sound) {
    sd <- pmin(sd, 1)
    u[] <- 0
  }
  start <- list(sd = replace(sd, sd < 1e-10, 0.1))
  root <- diag(start$sd, term$size)
  if (term$structure == "us" && term$size > 1) {
    sds <- positive_or_one(sqrt(diag(covariance)))
    start$cor <- `diag<-`(0.99 * unname(covariance) / (sds %o% sds), 1)
    root <- root %*% t(chol(start$cor))
  }
  start$u <- if (is_centred) u else forwardsolve(root, u)
  if (term$structure == "ar1") {
    start$ar <- 0.99 * tanh(fit$par$lag[term$lag])
    dim(start$u) <- c(length(term$times), term$cells / length(term$times))
  }
  start
}

# What a term adds to the `predictor`, and the log `density` of its effects,
# given the `names` of its parameters and columns.
term_code <- function(names, is_centred) {
  is_correlated <- "cor" %in% names
  effects <- if ("z" %in% names) quote(u[, g]) else quote(u[g])
  if (!is_centred) {
    if (is_correlated) effects <- bquote(t(chol(cor)) %*% .(effects))
    effects <- bquote(sd * .(effects))
  }
  list(
    predictor = if ("z" %in% names) bquote(sum(z * .(effects))) else effects,
    density = if ("ar" %in% names) {
      quote(ar1_density(u, atanh(ar)))
    } else if (!is_centred) {
      quote(sum(dnorm(u, log = TRUE)))
    } else if (is_correlated) {
      quote(
        sum(dnorm(solve(sd * t(chol(cor))) %*% u, log = TRUE)) -
          ncol(u) * (sum(log(sd)) + log(det(cor)) / 2)
      )
    } else {
      quote(sum(dnorm(u / sd, log = TRUE)) - ncol(u) * sum(log(sd)))
    }
  )
}

# The draws of a term's coefficients, levels fastest, from those of the
# `parameters`. `term` is from a report.
effect_draws <- function(term, parameters) {
  draws_at <- function(places) parameters[, places, drop = FALSE]
  places <- term$places
  # A series has one standard deviation for all its times.
  of_row <- rep_len(seq_along(term$slope), nrow(places$u))
  rows <- lapply(seq_along(of_row), function(i) draws_at(places$u[i, ]))
  if (!term$is_centred) {
    if (!is.null(places$cor)) {
      root <- lower_roots(draws_at(places$cor))
      rows <- lapply(seq_along(rows), function(i) {
        Reduce(`+`, lapply(seq_len(i), function(j) root[, i, j] * rows[[j]]))
      })
    }
    rows <- Map(function(x, i) x * parameters[, places$sd[i]], rows, of_row)
  }
  draws <- do.call(cbind, Map(`*`, rows, term$slope[of_row]))
  columns <- rep(term$columns, each = length(term$levels))
  `colnames<-`(draws, sprintf("%s[%s,%s]", term$stem, term$levels, columns))
}

# Cholesky's method on each row of `x`, which is a matrix. Calling chol() for
# each of millions of draws would take minutes.
lower_roots <- function(x) {
  size <- sqrt(ncol(x))
  dim(x) <- c(nrow(x), size, size)
  for (j in seq_len(size)) {
    for (k in seq_len(j - 1)) x[, , j] <- x[, , j] - x[, , k] * x[, j, k]
    x[, , j] <- x[, , j] / sqrt(x[, j, j])
  }
  x
}
