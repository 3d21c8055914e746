# A model is what a cuda_loglik holds: a row function, compiled for some
# parameters and data. It never changes. A change makes another model, which
# finds its kernels in the cache.

# Compiles `fn`, from new_row_function(), for new_parameters() and new_data().
# `is_checked` says whether the user asked for comparisons with plain R.
#
# Besides those, the result has what the store's compile() gives: a `pointer` to
# the C++ model, the compiler's `warnings`, and the `evaluator`.
new_model <- function(fn, parameters, data, is_checked = FALSE) {
  c(
    list(fn = fn, parameters = parameters, data = data),
    data$store$compile(fn, parameters, data$weights),
    list(is_checked = is_checked)
  )
}

with_data <- function(model, data) {
  new_model(model$fn, model$parameters, data, model$is_checked)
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
  new_model(fn, model$parameters, model$data, model$is_checked)
}
