# Functions of a mixed model's estimates and effects, with their derivatives.
#
# A *linear form* has a `value` for each of some rows. If it is to have standard
# errors, it also has its derivatives in the parameters as a matrix `outer`, and
# in the effects as the `rows`, `columns` and `values` of a sparse one, `inner`.
# `extra` is any variance that is independent of the fit.

# The coefficients of a part, in the search's basis.
search_beta <- function(fit, name) {
  c(fit$par, fit$effects$modes)[[beta_name(name)]] %||% numeric()
}

# A matrix with a row of effects for each of the term's cells.
term_effects <- function(fit, term) {
  modes <- fit$effects$modes[[term$home]]
  before <- if (term$home == "u") term$before else 0
  at <- before + seq_len(term$size * term$cells)
  matrix(modes[at], ncol = term$size, byrow = TRUE)
}

empty_form <- function(fit, count, has_errors) {
  list(
    value = numeric(count), extra = 0,
    outer = if (has_errors) matrix(0, count, length(fit$is_free))
  )
}

# Adds `x`, whose columns are those that the part kept, times its coefficients.
add_fixed <- function(form, fit, name, x) {
  basis <- fit$model$parts[[name]]$basis
  form$value <- form$value + c(x %*% (basis %*% search_beta(fit, name)))
  if (is.null(form$outer) || ncol(x) == 0) {
    return(form)
  }
  slopes <- x %*% basis
  places <- parameter_places(fit$par)[[beta_name(name)]]
  if (!is.null(places)) {
    form$outer[, places] <- slopes
    return(form)
  }
  before <- sum(lengths(fit$effects$modes)) - ncol(x)
  add_inner(form, row(slopes), before + col(slopes), slopes)
}

add_inner <- function(form, rows, columns, values) {
  more <- list(rows = c(rows), columns = c(columns), values = c(values))
  form$inner <- if (is.null(form$inner)) more else Map(c, form$inner, more)
  form
}

# Adds the covariates `z` times the coefficients of each row's `cell`. A cell of
# NA is new, so its coefficients have their mean of zero, and their variance.
add_random <- function(form, fit, term, z, cell,
                       effects = term_effects(fit, term)) {
  z <- (z %||% matrix(1, length(cell))) %*% term$basis
  loadings <- z %*% term_root(term, fit$par)
  is_new <- is.na(cell)
  effects <- effects[cell, , drop = FALSE]
  effects[is_new, ] <- 0
  form$value <- form$value + rowSums(loadings * effects)
  if (is.null(form$outer)) {
    return(form)
  }
  form$extra <- form$extra + is_new * rowSums(loadings^2)
  form$outer[, parameter_places(fit$par)$theta[term$theta]] <-
    z[, term$elements[, 1]] * effects[, term$elements[, 2]]
  known <- loadings[!is_new, , drop = FALSE]
  columns <- term$before + (cell[!is_new] - 1) * term$size + col(known)
  add_inner(form, which(!is_new)[row(known)], columns, known)
}

# The form of a function of several `forms`, which has this `value`, and these
# `slopes` in them. They must be of different parts.
combine_forms <- function(value, forms, slopes) {
  whole <- list(value = value, extra = 0)
  for (k in seq_along(forms)) {
    form <- forms[[k]]
    if (is.null(form$outer)) next
    slope <- slopes[[k]]
    whole$outer <- (whole$outer %||% 0) + slope * form$outer
    whole$extra <- whole$extra + slope^2 * form$extra
    inner <- form$inner
    values <- slope[inner$rows] * inner$values
    whole <- add_inner(whole, inner$rows, inner$columns, values)
  }
  whole
}

inner_matrix <- function(form, fit) {
  inner <- form$inner
  dim <- c(length(form$value), sum(lengths(fit$effects$modes)))
  values <- replace(inner$values, is.na(inner$values), 0)
  sparse_from(inner$rows, inner$columns, values, dim)
}

# These include the uncertainty of all the parameters (Kass and Steffey, 1989).
form_errors <- function(form, fit) {
  slopes <- form$outer
  variances <- form$extra
  if (length(form$inner$rows) > 0) {
    inner <- inner_matrix(form, fit)
    given <- fit$effects$covariance
    slopes <- slopes + sparse_times(inner, fit$effects$slopes)
    variances <- variances + if (all(diff(inner$p) <= 1)) {
      sparse_times(replace(inner, "x", list(inner$x^2)), variances_of(given))
    } else {
      combination_variances(given, inner)
    }
  }
  sqrt(variances + pmax(rowSums((slopes %*% fit$vcov) * slopes), 0))
}

# The covariance of a part's coefficients.
part_covariance <- function(fit, name) {
  part <- fit$model$parts[[name]]
  at <- parameter_places(fit$par)[[beta_name(name)]]
  vcov <- if (is.null(at) && length(part$kept) > 0) {
    at <- parameter_places(fit$effects$modes)$beta_cond
    slopes <- fit$effects$slopes[at, , drop = FALSE]
    given <- covariance_matrix(fit$effects$covariance, at)
    given + slopes %*% fit$vcov %*% t(slopes)
  } else {
    fit$vcov[at, at, drop = FALSE]
  }
  vcov <- part$basis %*% vcov %*% t(part$basis)
  is_unknown <- coefficient_labels(fit$model, name) %in% fit$problems$singular
  if (name == "disp") is_unknown <- is_unknown | !fit$is_free[at]
  vcov[is_unknown, ] <- vcov[, is_unknown] <- NA
  name_covariance((vcov + t(vcov)) / 2, part$columns[part$kept])
}
