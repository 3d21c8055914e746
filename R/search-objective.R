# An objective is all that a search, a profile or a bootstrap knows of what it
# maximises. as_objective() makes one of a likelihood. A penalised likelihood or
# an approximation needs only to provide the same functions. They must all
# describe one function, so build a new objective to change it: a copy with
# another `evaluate` would still run many searches on the old one.
#
# These two are required:
# - `evaluate(par, order)` gives a list of the value at the flat vector `par`,
#   and of its derivatives up to `order`, which is 0, 1 or 2. All are doubles.
#   Where the objective is undefined, they may be NaN, or it may raise an error
#   of class "rcudaenv_error_row".
# - `parameters` is from new_parameters().
#
# The others are optional:
# - `is_sparse` says that a Hessian is a symmetric sparse matrix, as in
#   search-sparse.R. A search is fastest if its pattern doesn't change. The
#   Hessians of tasks are always dense.
# - `size()` is the number of observations, which scales the gradient's
#   tolerance in a search that has no Hessian.
# - `explain(par)` raises an error that says why the value isn't finite there.
# - `rows` is the number of terms of which the objective is a sum. A search asks
#   for ranges of them, to find the one that fails at an edge of the domain.
# - `evaluate_tasks(tasks, drawn)` gives the values, gradients and Hessians of
#   many tasks, with NaN for one that fails. `tasks` is a list with the sets of
#   `par` one after another, and for each the rows after `first` up to `end`,
#   and its `resample` among those `drawn`, counted from 0. It is required if
#   there are several `rows` or there is `resample()`.
# - `evaluate_rows(par, first, end)` is evaluate() at order 2 for such a range
#   of rows. By default it is one task.
# - `max_tasks` is the most searches that are worth running together.
# - `pointer` is a C++ model that does what evaluate_tasks() does, so that many
#   searches need no R between their rounds.
# - `quadrature` is for an objective that approximates integrals. It has the
#   counts of `nodes` in the rules of each kind, "default" and "given", and
#   `refine(kinds)` gives the objective with those kinds about doubled.
# - `resample(count, clusters, name, has_frequencies)` prepares a bootstrap, and
#   returns new_resamples(). See resample_model() for its arguments.
# - `sketch()` is for an objective whose Hessian is costly. It gives a function
#   like `evaluate()` for one search, whose Hessians are cheap and approximate.
# - `move_only(is_free)` says which parameters the searches to come will move.
#   Derivatives in the others may then be given as zero.
# - `walls` are where constraints end its domain. with_walls() sets them.
# - `device` is where it runs, and `origin` is what it was made from. No search
#   reads these.
new_objective <- function(evaluate, parameters, size = function() 1,
                          explain = abort_not_finite_start, rows = 1,
                          evaluate_tasks = one_at_a_time(evaluate),
                          evaluate_rows = as_one_task(evaluate_tasks),
                          is_sparse = FALSE, max_tasks = 2^11, pointer = NULL,
                          quadrature = NULL, resample = NULL, sketch = NULL,
                          move_only = identity, walls = NULL, device = "cpu",
                          origin = NULL) {
  as.list(environment())
}

# The resamples of a bootstrap.
# - `objective` is the one whose rows they weight.
# - `draw(numbers)` draws those resamples, at most `at_once` of them, and gives
#   what evaluate_tasks() takes as `drawn`.
# - `units` has the number of `draws` in a resample and a `noun` for them. If a
#   unit stands for several observations, it also has their `counts`.
# - `scores(par)` is a matrix with each unit's gradient in a row.
new_resamples <- function(objective, draw, at_once, units, scores) {
  as.list(environment())
}

abort_not_finite_start <- function(par) {
  abort_rows("The objective isn't finite at {.arg start}.")
}

# The value of `code`, or NULL if the objective stops where it is asked.
unless_undefined <- function(code) {
  tryCatch(code, rcudaenv_error_row = function(error) NULL)
}

as_one_task <- function(evaluate_tasks) {
  function(par, first, end) {
    task <- list(par = par, first = first, end = end, resample = 0L)
    evaluate_tasks(task, NULL)
  }
}

one_at_a_time <- function(evaluate) {
  function(tasks, drawn) {
    sets <- matrix(tasks$par, ncol = length(tasks$first))
    each <- apply(sets, 2, simplify = FALSE, function(par) {
      results <- unless_undefined(evaluate(par, 2L)) %||%
        lapply(nrow(sets)^(0:2), rep_len, x = NaN)
      if (is_sparse(results[[3]])) {
        results[[3]] <- as_dense_symmetric(results[[3]])
      }
      results
    })
    lapply(1:3, function(k) vapply(each, `[[`, numeric(nrow(sets)^(k - 1)), k))
  }
}
