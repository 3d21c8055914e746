# Estimates on an edge, such as a variance of zero. They are held there, so that
# the others keep their standard errors.

# The `par` and `is_free` of a search that holds more of what one has `found`.
next_edge <- function(problem, found, start) {
  edge <- if (!found$converged) series_limits(problem, found, start)
  if (sum(edge$is_free %||% found$is_free) < sum(found$is_free)) {
    return(edge)
  }
  zero_variances(problem$model, found, start)
}

# An ar1() may tend to a correlation of 1 or -1, or take all of a linear model's
# residual variance. Nearer to those limits than a millionth of the series'
# variance, the gradient would lose its digits.
series_limits <- function(problem, found, start) {
  places <- parameter_places(start)
  par <- relist_like(found$par, start)
  is_free <- found$is_free
  has_residual <- is_linear(problem$spec) && has_one_dispersion(problem)
  for (term in Filter(function(x) !is.null(x$lag), problem$model$terms)) {
    if (abs(par$lag[term$lag]) > 5) {
      par$lag[term$lag] <- sign(par$lag[term$lag]) * acosh(1e3)
      is_free[places$lag[term$lag]] <- FALSE
    }
    log_sd <- log(c(term_covariance(term, par))) / 2
    if (has_residual && term$part == "cond" && par$beta_disp < log_sd - 5) {
      par$beta_disp <- log_sd - log(1e3)
      is_free[places$beta_disp] <- FALSE
    }
  }
  list(par = unlist(par, use.names = FALSE), is_free = is_free)
}

# Where a root's diagonal is zero, the rest of that column can be turned into
# the later ones, and a series has no correlation. This gives `par` with all of
# those at zero, and says which others are still free.
zero_variances <- function(model, found, start) {
  places <- parameter_places(start)
  par <- relist_like(found$par, start)
  is_free <- found$is_free
  curvatures <- replace(
    numeric(length(is_free)), is_free, symmetric_diagonal(found$information)
  )
  is_zero <- found$par^2 * abs(curvatures) < 1e-6 & abs(found$par) < 1e-2
  for (term in model$terms) {
    root <- term_root(term, par)
    at <- places$theta[term$theta]
    columns <- term$elements[, 2]
    for (j in which(is_zero[at[term$elements[, 1] == columns]])) {
      later <- seq_len(term$size)[-(1:j)]
      root[later, later] <- lower_root(root[later, c(j, later), drop = FALSE])
      root[, j] <- 0
      is_free[c(at[columns == j], places$lag[term$lag])] <- FALSE
    }
    par$theta[term$theta] <- root[term$elements]
  }
  par <- unlist(par, use.names = FALSE)
  list(par = replace(par, found$is_free & !is_free, 0), is_free = is_free)
}

# The lower triangular matrix whose tcrossprod() is that of `x`.
lower_root <- function(x) {
  if (nrow(x) == 0) {
    return(diag(0))
  }
  upper <- qr.R(qr(t(x), tol = 0))
  t(upper * ifelse(diag(upper) < 0, -1, 1))
}

# The terms whose covariance matrices are singular.
singular_terms <- function(fit) {
  places <- parameter_places(fit$par)$theta
  Filter(function(term) !all(fit$is_free[places[term$theta]]), fit$model$terms)
}

singular_text <- function(fit) {
  texts <- vapply(singular_terms(fit), FUN.VALUE = "", function(term) {
    is_zero <- rowSums(abs(term$basis %*% term_root(term, fit$par))) == 0
    text <- if (all(is_zero)) {
      "The variance of ({describe_term(term)}) is estimated as zero."
    } else if (any(is_zero)) {
      "In ({describe_term(term)}), the variance of {term$columns[is_zero]} is
       estimated as zero."
    } else {
      "The coefficients of ({describe_term(term)}) are estimated as perfectly
       correlated, so a combination of them has a variance of zero."
    }
    gsub("\\s+", " ", cli::format_inline(text))
  })
  c(texts, series_text(fit))
}

series_text <- function(fit) {
  places <- parameter_places(fit$par)
  is_held <- function(at) !all(fit$is_free[at])
  lags <- lapply(fit$model$terms, function(term) {
    if (is_held(places$lag[term$lag]) && !is_held(places$theta[term$theta])) {
      sprintf(
        "The correlation of ar1(%s) is estimated as %d.",
        describe_term(term), sign(fit$par$lag[term$lag])
      )
    }
  })
  c(unlist(lags), if (is_held(places$beta_disp)) {
    "The residual variance is estimated as zero."
  })
}

warn_of_singular <- function(fit) {
  for (text in singular_text(fit)) {
    rlang::warn(
      c(text, i = "The other estimates and their standard errors hold."),
      class = c("rcudaenv_warning_bound", "rcudaenv_warning_fit")
    )
  }
}
