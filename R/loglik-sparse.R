# Hessians that are stored by their pattern, as those in `alpha[g]` are.

# An evaluator's `sums()`, but with a sparse Hessian.
sums_by_pattern <- function(model) {
  evaluator <- model$whole
  function(par, order) {
    if (order < 2L) {
      return(evaluator$sums(par, order))
    }
    evaluator$sparse_sums(par, 0, count_terms(model))
  }
}

# The `sparse_sums()` of an evaluator in this process. Hessians with one pattern
# share their `p` and `i`, so comparing those takes no time.
local_sparse_sums <- function(pointer) {
  known <- NULL
  function(par, first, end) {
    out <- cpp_model_sparse(pointer, par, first, end, known)
    known <<- out[c("p", "i")]
    list(out$value, out$gradient, new_sparse(out$p, out$i, out$x, length(par)))
  }
}

# The same for rows on workers, each of which has a pattern of its own.
distributed_sparse_sums <- function(partitions, labels) {
  add <- sparse_sum_adder()
  function(par, first, end) {
    arguments <- function(w) {
      c(list(par), count_up_to(partitions$owned[[w]], c(first, end)))
    }
    add(call_partitions(
      partitions, "sparse_sums", arguments, label_sets(par, labels)
    ))
  }
}

# What users get where an ordinary matrix would be too large.
as_sparse_matrix <- function(hessian, labels) {
  rlang::check_installed("Matrix", "for a Hessian of over 5,000 parameters.")
  Matrix::sparseMatrix(
    i = hessian$i, p = hessian$p, x = hessian$x, index1 = FALSE,
    dims = c(hessian$n, hessian$n), dimnames = list(labels, labels),
    symmetric = TRUE
  )
}
