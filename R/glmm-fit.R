# Fitting a mixed model, and what the fit keeps.

# From the `inputs` of read_formula(). `is_counted` is NULL, or says which rows
# have any weight.
new_mixed_problem <- function(model, design, inputs, spec, is_reml, device) {
  rows <- mixed_rows(inputs, spec, !is.null(model$parts$zi))
  is_counted <- (rows$weights %||% 1) * (rows$n %||% 1) > 0
  list(
    model = model, design = design, rows = rows, spec = spec, is_reml = is_reml,
    unit = predictor_unit(rows, spec), device = device,
    is_counted = if (!all(is_counted)) is_counted,
    omitted = attr(inputs$frame, "na.action")
  )
}

# The estimates `par` and their `vcov` are in the search's terms. With REML,
# `beta_cond` is among the `effects` instead.
fit_mixed <- function(problem, control) {
  model <- problem$model
  start <- mixed_start(problem)
  check_repeated_levels(problem)
  if (length(start) == 0) abort_argument("The model has nothing to estimate.")
  likelihood <- mixed_loglik(problem, start)
  ll <- likelihood$ll
  objective <- as_objective(ll)
  search <- function(par, is_free) {
    basis <- users_basis(model, ll$start)[is_free, is_free, drop = FALSE]
    space <- new_space(par, is_free = is_free)
    maximise(objective, space, control, basis = basis)
  }
  found <- search(objective$parameters$flat, TRUE)
  repeat {
    edge <- next_edge(problem, found, ll$start)
    if (all(edge$is_free == found$is_free)) break
    before <- found$iterations
    found <- search(edge$par, edge$is_free)
    found$iterations <- found$iterations + before
  }
  p <- sum(found$is_free)
  vcov <- invert_information(matrix(found$information, p))$covariance
  labels <- search_labels(model, ll$start)
  list(
    par = relist_like(found$par, ll$start), is_free = found$is_free,
    vcov = spread_covariance(vcov, found$is_free),
    effects = if (has_random_effects(ll)) effects_at(objective, found$par),
    loglik = found$value + likelihood$constant, converged = found$converged,
    problems = name_problems(found, labels[found$is_free]),
    iterations = found$iterations, device = ll$device
  )
}

is_linear <- function(spec) spec$name == "gaussian" && spec$link == "identity"

# In a linear model, an intercept for each row is just a second residual. Rows
# whose variances differ by known factors tell the two apart.
check_repeated_levels <- function(problem) {
  if (!is_linear(problem$spec) || !has_one_dispersion(problem)) {
    return()
  }
  counted <- function(x) x[problem$is_counted %||% TRUE]
  if (length(unique(counted(problem$rows$n))) > 1) {
    return()
  }
  for (k in seq_along(problem$model$terms)) {
    term <- problem$model$terms[[k]]
    is_residual <- term$part == "cond" && "(Intercept)" %in% term$columns &&
      !anyDuplicated(counted(problem$design$terms[[k]]$cell))
    if (is_residual) {
      abort_argument(c(
        "Each level of {.code {term$group}} has one row, so its variance can't
         be told from that of the residuals.",
        i = "Remove the term {.code ({describe_term(term)})}."
      ))
    }
  }
}

# The matrix that gives the user's coefficients, and leaves the rest as it is.
users_basis <- function(model, par) {
  places <- parameter_places(par)
  basis <- diag(sum(lengths(par)))
  for (name in names(model$parts)) {
    at <- places[[beta_name(name)]]
    if (!is.null(at)) basis[at, at] <- model$parts[[name]]$basis
  }
  basis
}

coefficient_labels <- function(model, name) {
  part <- model$parts[[name]]
  sprintf("%s%s", part_prefix(name), part$columns[part$kept])
}

part_prefix <- function(name) if (name == "cond") "" else paste0(name, ".")

# As glmmTMB's confint() names a term's standard deviations and correlations.
# `pairs` has a row of two columns for each.
covariance_labels <- function(term, pairs = term$elements) {
  columns <- if (term$structure == "ar1") term$time else term$columns
  first <- columns[pairs[, 1]]
  what <- ifelse(
    pairs[, 1] == pairs[, 2], paste0("Std.Dev.", first),
    paste0("Cor.", first, ".", columns[pairs[, 2]])
  )
  paste0(part_prefix(term$part), what, "|", term$name)
}

lag_label <- function(term) {
  paste0(part_prefix(term$part), "Cor.", term$time, "|", term$name)
}

search_labels <- function(model, par) {
  parts <- rlang::set_names(names(model$parts), beta_name)
  labels <- lapply(parts, coefficient_labels, model = model)
  labels$theta <- unlist(lapply(model$terms, covariance_labels))
  series <- Filter(function(term) !is.null(term$lag), model$terms)
  labels$lag <- vapply(series, lag_label, "")
  unlist(labels[names(par)], use.names = FALSE)
}
