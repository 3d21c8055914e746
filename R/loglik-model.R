# A model is what a cuda_loglik holds: a row function, compiled for some
# parameters and data. It never changes. A change makes another model, which
# finds its kernels in the cache.

# Compiles `fn`, from new_row_function(), for model_parameters() and new_data().
# `is_checked` says whether the user asked for comparisons with plain R.
#
# Besides those, the result has what the store's compile() gives: a `pointer` to
# the C++ model, the compiler's `warnings`, and the `evaluator` of the rows.
# It has any `prior`, from compile_prior(), and with random effects a
# `marginal`, from new_marginal(). The evaluator of the `whole` includes both.
new_model <- function(fn, parameters, data, is_checked = FALSE, prior = NULL) {
  model <- c(
    list(fn = fn, parameters = parameters, data = data),
    data$store$compile(fn, parameters, data$weights),
    list(is_checked = is_checked, prior = prior)
  )
  if (!is.null(parameters$random)) {
    model$marginal <- new_marginal(model)
    model$whole <- marginal_evaluator(model$marginal, model$evaluator)
  } else if (!is.null(prior)) {
    model$whole <- penalised_evaluator(model)
  } else {
    model$whole <- model$evaluator
  }
  model
}

# Those that the whole is a function of.
open_parameters <- function(model) {
  (model$marginal %||% model)$parameters
}

# The rows, and one more for a prior.
count_terms <- function(model) model$data$layout$rows + !is.null(model$prior)

with_data <- function(model, data) {
  new_model(model$fn, model$parameters, data, model$is_checked, model$prior)
}

# The model, with about twice the quadrature nodes in those `kinds` of call. The
# closure's attribute `doublings` counts how often they have been doubled, in
# the calls that take the "default" and in those "given" a count. As an
# attribute, it goes with the closure to workers and saved fits.
with_more_nodes <- function(model, kinds) {
  closure <- function_as_read(model$fn)
  before <- attr(model$fn$closure, "doublings") %||% c(default = 0, given = 0)
  attr(closure, "doublings") <- before + names(before) %in% kinds
  fn <- new_row_function(closure)
  new_model(fn, model$parameters, model$data, model$is_checked, model$prior)
}
