# An objective in other parameters, of which its own are a linear function.

# The `objective` at `map` times the new parameters, plus any `shift`. The map
# is sparse. So are the Hessians, unless dense ones are to `stay_dense`.
mapped_objective <- function(objective, map, shift = 0, stay_dense = FALSE) {
  to_own <- function(par) sparse_times(map, par) + shift
  transposed <- cpp_sparse_transposed(map)
  is_kept <- diff(map$p) > 0
  is_subset <- is_selection(map) && identical(map$i, seq_len(map$n) - 1L)
  count <- length(is_kept)
  take_kept <- part_taker(is_kept)
  from_left <- function(x) sparse_times(transposed, matrix(x, count))
  from_own <- function(results) {
    if (length(results) > 1) {
      results[[2]] <- sparse_times(transposed, results[[2]])
    }
    if (length(results) > 2 && stay_dense) {
      results[[3]] <- from_left(t(from_left(results[[3]])))
    } else if (length(results) > 2) {
      hessian <- results[[3]]
      if (!is_sparse(hessian)) {
        hessian <- as_sparse(matrix(hessian, count), is_symmetric = TRUE)
      }
      results[[3]] <- if (is_subset) {
        take_kept(hessian)
      } else {
        cpp_sparse_congruence(hessian, map)
      }
    }
    results
  }
  # Tasks have dense Hessians, one after another.
  evaluate_tasks <- function(tasks, drawn) {
    tasks$par <- to_own(matrix(tasks$par, map$n))
    results <- objective$evaluate_tasks(tasks, drawn)
    half <- array(from_left(results[[3]]), c(map$n, count, ncol(tasks$par)))
    list(
      results[[1]], from_left(results[[2]]), from_left(aperm(half, c(2, 1, 3)))
    )
  }
  new_objective(
    function(par, order) {
      from_own(objective$evaluate(to_own(par), order))
    },
    list(flat = numeric(map$n)), objective$size,
    explain = function(par) objective$explain(to_own(par)),
    rows = objective$rows, evaluate_tasks = evaluate_tasks,
    evaluate_rows = function(par, first, end) {
      from_own(objective$evaluate_rows(to_own(par), first, end))
    },
    is_sparse = !stay_dense, max_tasks = objective$max_tasks,
    resample = function(...) {
      resamples <- objective$resample(...)
      resamples$objective <- mapped_objective(
        resamples$objective, map, shift, stay_dense
      )
      scores <- resamples$scores
      resamples$scores <- function(par) {
        t(sparse_times(transposed, t(scores(to_own(par)))))
      }
      resamples
    },
    device = objective$device
  )
}
