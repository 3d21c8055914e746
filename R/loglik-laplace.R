# A likelihood whose random effects are integrated out by Laplace's method. The
# method itself is in src/inference/laplace.h.

# In the order of `Laplace::Failure` in C++, after "none".
laplace_failures <- c("undefined", "no_mode")

# A GPU takes longer to start on a smaller matrix than the host takes over it.
least_gpu_tail <- 400L

check_random <- function(random, start) {
  if (!is.character(random) || anyNA(random)) {
    abort_must_be(random, "random", "the names of elements of {.arg start}")
  }
  absent <- setdiff(random, names(start))
  if (length(absent) > 0) {
    abort_argument("{.arg start} has no {.code {absent}}, of {.arg random}.")
  }
  is_random <- names(start) %in% random
  if (sum(lengths(start[is_random])) == 0) {
    abort_argument("The elements of {.arg random} have no numbers.")
  }
  if (sum(lengths(start[!is_random])) == 0) {
    abort_argument(
      "{.arg random} must leave at least one parameter to estimate."
    )
  }
}

# The approximation for a `model`. Each search for the mode starts from the one
# before, and this has its own memory of that.
# - `parameters` are those that aren't random, and `effects` is the start of
#   those that are.
# - `evaluate(par, order)` gives the value, and at order 1 the gradient. They
#   are NaN where there is no mode, and `explain(par)` then says why.
# - `mode(par)` is a flat vector. `curvature(par)` has the sparse `information`
#   there, and the `variances` on the diagonal of its inverse.
# - `restart()` forgets the modes so far.
new_marginal <- function(model) {
  start <- model$parameters$start
  is_random <- names(start) %in% model$parameters$random
  effects <- unlist(start[is_random], use.names = FALSE)
  is_gpu <- model$data$store$device != "cpu"
  least_tail <- the$least_tail %||% # NULL, except in tests
    if (is_gpu) least_gpu_tail else 0L
  pointer <- cpp_laplace(
    model$pointer, model$prior$pointer, effects, least_tail
  )
  explain <- function(par) {
    outcome <- cpp_laplace_evaluate(pointer, par, 0L)
    if (!is.list(outcome)) {
      abort_no_laplace(model, c(effects, par), laplace_failures[outcome])
    }
  }
  list(
    parameters = new_parameters(start[!is_random]), effects = start[is_random],
    evaluate = function(par, order) {
      results <- cpp_laplace_evaluate(pointer, par, order)
      if (is.list(results)) results else list(NaN, par * NaN)[0:order + 1]
    },
    explain = explain,
    mode = function(par) {
      explain(par)
      cpp_laplace_mode(pointer)
    },
    curvature = function(par) {
      explain(par)
      cpp_laplace_curvature(pointer)
    },
    restart = function() cpp_laplace_restart(pointer, effects)
  )
}

# `all` has the random effects at their start, and the other parameters.
abort_no_laplace <- function(model, all, failure) {
  if (failure == "undefined") abort_infinite_term(model, all)
  abort_rows(c(
    "The random effects {.code {model$parameters$random}} have no mode at which
     their Hessian is negative definite.",
    i = "Every element needs a density in {.arg prior}, unless the data alone
         determine it. Another {.arg start} may also help."
  ))
}

# What a cuda_loglik's functions ask of an evaluator. That of the `rows` raises
# any error in them.
marginal_evaluator <- function(marginal, rows) {
  sums <- function(par, order) {
    results <- marginal$evaluate(par, min(order, 1L))
    if (is.nan(results[[1]])) rows$sums(c(unlist(marginal$effects), par), 0L)
    if (order == 2) {
      results[[3]] <- c(central_hessian(marginal$evaluate, par, results[[2]]))
    }
    results
  }
  list(
    sums = sums, is_sparse = function() FALSE,
    set_sums = function(sets, order) {
      each <- lapply(seq_len(nrow(sets)), function(k) sums(sets[k, ], order))
      lapply(0:order + 1, function(k) {
        as.double(do.call(rbind, lapply(each, `[[`, k)))
      })
    }
  )
}

marginal_objective <- function(ll) {
  model <- model_of(ll)
  marginal <- model$marginal
  marginal$restart()
  differenced_objective(
    marginal$evaluate, marginal$parameters,
    watch = marginal$mode, size = function() sample_size(model$data),
    explain = marginal$explain, quadrature = model_quadrature(model),
    resample = function(...) abort_has_random("A bootstrap"),
    device = ll$device, origin = ll
  )
}

# Stops if one of a search's `arguments` names a random effect.
check_not_random <- function(ll, arguments) {
  for (arg in names(arguments)) {
    named <- sub("\\[.*", "", names(arguments[[arg]]))
    random <- intersect(named, model_of(ll)$parameters$random)
    if (length(random) > 0) {
      abort_argument(
        "{.arg {arg}} has {.code {random[1]}}, which is {.arg random}, and so is
         integrated out and not searched for."
      )
    }
  }
}

abort_has_random <- function(what) {
  abort_argument(c(
    "{what} needs independent rows, and rows that share {.arg random} effects
     aren't.",
    i = "Use a profile, or simulate new data and fit them."
  ))
}

# What a fit keeps of the random effects, for an `objective` that was maximised
# at `par`: their `modes` as a list, their `covariance` given the other
# parameters, and the `slopes` of the modes in those.
effects_at <- function(objective, par) {
  marginal <- model_of(objective$origin)$marginal
  slopes <- objective$slopes(par)
  curvature <- marginal$curvature(par)
  list(
    modes = relist_like(marginal$mode(par), marginal$effects), slopes = slopes,
    covariance = implied_covariance(curvature$information, curvature$variances)
  )
}
