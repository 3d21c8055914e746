# Confidence intervals for a mixed model's parameters.

#' @rdname cuda_glmm-methods
#' @export
confint.cuda_glmm <- function(object, parm = NULL, level = 0.95,
                              method = c("wald", "profile"), ...) {
  check_no_dots(...)
  check_fraction(level, "level")
  if (is_string(method)) method <- tolower(method) # lme4 has "Wald"
  method <- check_choice(method, c("wald", "profile"), "method")
  all <- interval_targets(check_format(object))
  is_fixed <- vapply(all, function(x) !is.null(x$column) && is.null(x$term), NA)
  is_fixed[names(all) == "sigma"] <- FALSE
  if (is.character(parm)) {
    sets <- list(beta_ = names(all)[is_fixed], theta_ = names(all)[!is_fixed])
    parm <- unlist(lapply(parm, function(x) sets[[x]] %||% x))
  }
  chosen <- if (is.null(parm)) all else all[match_parm(parm, names(all))]
  limits <- vapply(chosen, FUN.VALUE = numeric(2), function(target) {
    limits <- if (method == "profile") {
      profile_target(object, target, level)
    } else {
      target$back(c(wald_limits(target$estimate, target$error, level)))
    }
    if (anyNA(limits)) limits + 0 else sort(limits)
  })
  `colnames<-`(t(limits), limit_names(level))
}

# Each has an `estimate` and `error` on the scale of its Wald interval, and a
# function `back` from that. One that can be profiled has its `part` or the
# number of its `term`, and its `column` there.
interval_targets <- function(fit) {
  fixed <- lapply(names(fit$model$parts), function(name) {
    estimates <- fixef(fit, name)
    errors <- sqrt(diag(vcov(fit, name)))
    targets <- lapply(seq_along(estimates), function(j) {
      list(
        estimate = estimates[[j]], error = errors[[j]], back = identity,
        part = name, column = j
      )
    })
    stats::setNames(targets, coefficient_labels(fit$model, name))
  })
  random <- lapply(seq_along(fit$model$terms), term_targets, fit)
  targets <- unlist(c(fixed, random), recursive = FALSE)
  if (has_one_dispersion(fit)) {
    at <- match("disp.(Intercept)", names(targets))
    sigma <- targets[[at]]
    sigma$back <- function(x) mixed_families[[fit$spec$name]]$sigma(exp(x))
    targets <- c(targets[-at], list(sigma = sigma))
  }
  targets
}

term_targets <- function(k, fit) {
  term <- fit$model$terms[[k]]
  places <- parameter_places(fit$par)
  at <- places$theta[term$theta]
  root <- term$basis %*% term_root(term, fit$par)
  covariance <- base::tcrossprod(root)
  # The gradient in theta of an element of the covariance.
  slope <- function(i, j) {
    half <- function(i, j) {
      term$basis[i, term$elements[, 1]] * root[j, term$elements[, 2]]
    }
    half(i, j) + half(j, i)
  }
  target <- function(estimate, gradient, back, ...) {
    error <- sqrt(sum(gradient * (fit$vcov[at, at] %*% gradient)))
    if (!is.finite(estimate)) error <- NA
    list(estimate = estimate, error = error, back = back, ...)
  }
  log_sd_slope <- function(i) slope(i, i) / (2 * covariance[i, i])
  is_correlation <- term$elements[, 1] != term$elements[, 2]
  pairs <- term$elements[order(is_correlation), , drop = FALSE]
  is_singular <- !all(fit$is_free[at])
  targets <- Map(pairs[, 1], pairs[, 2], f = function(i, j) {
    if (i == j) {
      log_sd <- log(covariance[i, i]) / 2
      return(target(log_sd, log_sd_slope(i), exp, term = k, column = i))
    }
    size <- sqrt(covariance[i, i] * covariance[j, j])
    r <- covariance[i, j] / size
    gradient <- slope(i, j) / size - r * (log_sd_slope(i) + log_sd_slope(j))
    target(if (is_singular) NA_real_ else atanh(r), gradient / (1 - r^2), tanh)
  })
  names(targets) <- covariance_labels(term, pairs)
  if (!is.null(term$lag)) {
    at <- places$lag[term$lag]
    estimate <- if (fit$is_free[at]) fit$par$lag[term$lag] else NA_real_
    targets[[lag_label(term)]] <- target(estimate, 1, tanh, lag = term$lag)
  }
  targets
}

# The search's bases are turned so that the target is a multiple of one of its
# parameters, which is then profiled as in any other fit.
profile_target <- function(fit, target, level) {
  is_restricted <- fit$REML && identical(target$part, "cond")
  if (is.null(target$column %||% target$lag) || is_restricted) {
    return(c(NA, NA))
  }
  problem <- problem_of(fit)
  par <- c(fit$par, fit$effects$modes["beta_cond"])
  par <- Filter(length, par[order(names(par) != "beta_cond")])
  aimed <- if (!is.null(target$lag)) {
    list(
      problem = problem, par = par, name = "lag", at = target$lag, back = tanh
    )
  } else if (is.null(target$term)) {
    aim_at_coefficient(problem, par, target)
  } else {
    aim_at_deviation(problem, par, target)
  }
  ll <- mixed_loglik(aimed$problem, aimed$par)$ll
  objective <- as_objective(ll)
  j <- parameter_places(ll$start)[[aimed$name]][aimed$at]
  space <- new_space(objective$parameters$flat)
  found <- maximise(objective, space, replace(fit$control, "progress", FALSE))
  space$start <- found$par
  if (aimed$name == "theta") {
    space$lower[j] <- 0
    space$start[j] <- abs(found$par[j])
  }
  labels <- search_labels(fit$model, ll$start)
  maximum <- new_maximum(objective, space, found$value, found$vcov, labels)
  aimed$back(c(profile_limits(maximum, j, level, fit$control)))
}

aim_at_coefficient <- function(problem, par, target) {
  part <- problem$model$parts[[target$part]]
  x <- problem$design$parts[[target$part]]$x[, part$kept, drop = FALSE]
  unit <- if (target$part == "cond") problem$unit else 1
  basis <- search_basis(x, problem$is_counted, unit, target$column)$basis
  name <- beta_name(target$part)
  par[[name]] <- c(solve(basis, part$basis %*% par[[name]], tol = 0))
  problem$model$parts[[target$part]]$basis <- basis
  list(
    problem = problem, par = par, name = name, at = ncol(x),
    back = function(x) target$back(x * basis[target$column, ncol(basis)])
  )
}

aim_at_deviation <- function(problem, par, target) {
  term <- problem$model$terms[[target$term]]
  basis <- term$basis
  place <- target$column
  if (term$structure == "us" && term$size > 1) {
    z <- problem$design$terms[[target$term]]$z
    unit <- if (term$part == "cond") problem$unit else 1
    basis <- search_basis(z, problem$is_counted, unit, place)$basis
    basis <- basis[, rev(seq_len(term$size))]
    place <- 1
  }
  root <- lower_root(solve(basis, term$basis %*% term_root(term, par), tol = 0))
  par$theta[term$theta] <- root[term$elements]
  problem$model$terms[[target$term]]$basis <- basis
  list(
    problem = problem, par = par, name = "theta", at = term$theta[place],
    back = function(x) x * basis[target$column, place]
  )
}
