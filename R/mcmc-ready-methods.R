# The methods of a cuda_mcmc that need to know what a ready-made model's
# variables mean.

#' @rdname cuda_mcmc-methods
#' @method fixef cuda_mcmc
#' @export
fixef.cuda_mcmc <- function(object, component = "cond", ...) {
  check_no_dots(...)
  roles <- component_roles(object, component, "fixef")
  roles <- roles[roles$kind == "coefficients", ]
  stats::setNames(for_variables(object, roles$position, mean), roles$row)
}

#' @rdname cuda_mcmc-methods
#' @method ranef cuda_mcmc
#' @export
ranef.cuda_mcmc <- function(object, component = "cond", ...) {
  check_no_dots(...)
  roles <- component_roles(object, component, "ranef")
  if (!any(object$is_random)) {
    abort_argument("The model of this fit has no random effects.")
  }
  roles <- roles[roles$kind == "effects", ]
  tables <- lapply(split_in_order(roles, roles$group), function(own) {
    terms <- lapply(split_in_order(own, own$stem), arranged_positions)
    positions <- do.call(cbind, unname(terms))
    each <- function(f) {
      replace(positions, TRUE, for_variables(object, c(positions), f))
    }
    table <- as.data.frame(each(mean), optional = TRUE)
    structure(table, std.error = each(stats::sd))
  })
  structure(tables, class = "cuda_ranef")
}

#' @export
fitted.cuda_mcmc <- function(object, ...) abort_no_predictions(object)

#' @export
residuals.cuda_mcmc <- function(object, ...) abort_no_predictions(object)

abort_no_predictions <- function(fit) {
  abort_argument(c(
    "A posterior has no fitted values or residuals of its own.",
    i = if (is.null(check_mcmc(fit)$report)) {
      "Compute them for each draw with {.arg derived} in {.fn cuda_mcmc}, or
       from {.code as.matrix(fit)}."
    } else {
      "Multiply the coefficients in {.code as.matrix(fit)} by the model's
       {.fn model.matrix}, as {.code ?cuda_mcmc_priors} shows."
    }
  ))
}

# The variable_roles() of one part of the model, for the function `caller`.
component_roles <- function(fit, component, caller) {
  report <- check_mcmc(fit)$report %||% abort_argument(c(
    "{.fn {caller}} needs the posterior of a ready-made model.",
    i = "{.code coef(fit, variables)} gives the means of any variables."
  ))
  roles <- variable_roles(report)
  parts <- union("cond", roles$part)
  roles[roles$part == check_choice(component, parts, "component"), ]
}

# A data frame with a row for each variable, in the order of their `position`.
# Each has the `kind` of its block, or "effects", and the model's `part`. One
# that is in an array has its `stem`, and the names of its `row` and any
# `column`. A coefficient's `row` is its name. An effect also has a `group`.
variable_roles <- function(report) {
  blocks <- lapply(report$variables, function(x) {
    data.frame(
      kind = x$kind, part = x$part, stem = x$stem %||% NA, row = x$elements,
      column = NA, group = NA
    )
  })
  effects <- lapply(report$terms, function(x) {
    data.frame(
      kind = "effects", part = x$part, stem = x$stem, row = x$levels,
      column = rep(x$columns, each = length(x$levels)), group = x$group
    )
  })
  roles <- do.call(rbind, c(blocks, effects))
  cbind(roles, position = seq_len(nrow(roles)))
}

split_in_order <- function(x, by) split(x, factor(by, unique(by)))

# The positions of the `roles` of one stem, as an array with names. It has NA
# where there is no variable.
arranged_positions <- function(roles) {
  axes <- unname(as.list(roles[c("row", if (!anyNA(roles$column)) "column")]))
  names <- lapply(axes, unique)
  positions <- array(NA_integer_, lengths(names), names)
  replace(positions, do.call(cbind, Map(match, axes, names)), roles$position)
}

# posterior would read the shapes from the variables' names. It takes a level
# such as "308" for an index, and a coefficient such as `m[, 1]` for an element.
regression_rvars <- function(fit, chosen) {
  roles <- variable_roles(fit$report)[chosen, ]
  is_alone <- is.na(roles$stem)
  roles$position <- seq_along(chosen)
  roles$stem[is_alone] <- names(chosen)[is_alone]
  draws <- pooled_draws(fit, chosen)
  owners <- split_in_order(roles, paste(is_alone, roles$stem))
  rvars <- lapply(owners, function(own) {
    at <- own$position
    if (!is_alone[at[1]]) at <- arranged_positions(own)
    x <- array(draws[, c(at)], c(nrow(draws), dim(at) %||% 1))
    posterior::rvar(x, dimnames = dimnames(at), nchains = count_chains(fit))
  })
  names(rvars) <- make.unique(vapply(owners, function(own) own$stem[1], ""))
  posterior::as_draws_rvars(rvars)
}

# Whether each of the `chosen` may be the logarithm of a ratio. For a likelihood
# that is written by hand, only the user can tell.
is_effect <- function(fit, chosen) {
  if (is.null(fit$report)) {
    return(chosen %in% all_variables(fit))
  }
  variable_roles(fit$report)$kind[chosen] %in% c("coefficients", "effects")
}
