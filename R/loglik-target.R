# What a sampler may ask of a cuda_loglik: the density of all its parameters,
# random ones included, which is the rows' likelihood times the prior.

# The result has the `parameters`, the `names` that users may call them by,
# whether each `is_random`, the `device` for the chains, and the `cost` of a
# gradient in multiply-adds.
# - `pointer` and `prior` are the C++ objects. For rows on workers,
#   `evaluate(sets)` gives the values and gradients in their place.
# - `explain(par, where)` stops with the reason why the density or its gradient
#   isn't finite.
# - `blame(par)` stops with a mistake in the code that shows there.
sampling_target <- function(ll) {
  model <- model_of(ll)
  check_not_stale(model$pointer)
  parameters <- model$parameters
  start <- parameters$start
  is_random <- rep(names(start) %in% parameters$random, lengths(start))
  is_remote <- !is.null(model$data$store$cluster)
  explain <- function(par, where) abort_impossible(model, par, where)
  list(
    parameters = parameters, is_random = is_random,
    names = c(parameters$labels[is_random], coefficient_names(ll)),
    device = if (is_remote) "cpu" else ll$device,
    cost = cpp_model_gradient_cost(model$pointer),
    pointer = model$pointer, prior = model$prior$pointer,
    evaluate = if (is_remote) function(sets) remote_gradients(model, sets),
    explain = explain,
    blame = function(par) {
      rlang::try_fetch(
        explain(par, "a proposal"),
        rcudaenv_error_row = function(error) {
          point <- describe_point(par, parameters$labels, is_random)
          error$body <- c(error$body, i = paste0("A chain had ", point, "."))
          stop(error)
        }
      )
    }
  )
}

abort_impossible <- function(model, par, where) {
  terms <- list()
  if (!is.null(model$prior)) {
    terms[["`prior`"]] <- cpp_prior_evaluate(model$prior$pointer, par, 1L)
  }
  is_finite <- function() all(is.finite(vapply(terms, `[[`, 0, 1)))
  if (is_finite()) {
    terms[["the log-likelihood"]] <- model$evaluator$sums(par, 1L)
  }
  if (!is_finite()) abort_infinite_term(model, par, where)
  for (term in names(terms)) {
    steep <- model$parameters$labels[!is.finite(terms[[term]][[2]])]
    if (length(steep) > 0) {
      abort_rows(
        "The derivative of {term} in {.code {steep}} isn't finite at {where}."
      )
    }
  }
  abort_rows("The log-density or its gradient overflows at {where}.")
}

# "`mu = 0.3` and `b[1] = 2`", for the first few parameters that aren't random.
describe_point <- function(par, labels, is_random = logical(length(par))) {
  shown <- utils::head(order(is_random), 6)
  texts <- sprintf("`%s = %s`", labels[shown], signif(par[shown], 4))
  more <- length(par) - length(shown)
  if (more > 0) texts <- c(texts, paste(format_count(more), "more"))
  sub("(.*), ", "\\1 and ", toString(texts))
}

# The `sets` and their gradients are one after another. A set at which the code
# stops has the value NaN, unless that is a mistake.
remote_gradients <- function(model, sets) {
  sets <- matrix(sets, length(model$parameters$flat))
  tryCatch(model$whole$sums(c(sets), 1L), rcudaenv_error_row = function(error) {
    if (isTRUE(error$is_mistake)) stop(error)
    if (ncol(sets) == 1) {
      return(list(NaN, c(sets) * NaN))
    }
    each <- apply(sets, 2, remote_gradients, model = model)
    lapply(1:2, function(k) unlist(lapply(each, `[[`, k)))
  })
}
