# A generalised linear model whose matrix is indexed (see frame-indexed.R). Its
# kernels have a parameter for each dense column and each cell, and its search
# sees those through the matrix's map.

# The `problem` with the indexed matrix `x`, or NULL if some columns are so
# nearly aliased that only a QR decomposition could tell. Beside the fields that
# new_glm_problem() describes, it has:
# - the `lookups` and `map` of the matrix that is searched
# - the `factor` of its opening Hessian, and perhaps the `objective` to search
# - a sparse `basis` and its inverse, the `root`, between the searched
#   coefficients and the kept ones.
index_problem <- function(problem, x) {
  check_indexed_values(x)
  kept <- sort(unique(x$map$i)) + 1L # Cells that never occur have no rows.
  is_conditioned <- FALSE
  while (length(kept) > 0) {
    design <- if (is_conditioned) {
      condition_indexed(x[, kept], problem$rows$weights)
    } else {
      list(x = x[, kept], kept = seq_along(kept))
    }
    kept <- kept[design$kept]
    # In the kernel's order, the Hessian's columns need only be picked.
    order <- unique(design$x$map$i) + 1L
    searched <- design$x[, order]
    problem <- with_opening(with_indexed(problem, searched))
    information <- scaled_by(problem$opening$hessian, -1)
    diagonal <- symmetric_diagonal(information)
    if (!all(is.finite(diagonal))) {
      if (!all(is.finite(x$dense))) abort_not_finite(x$dense, x$dense)
      break
    }
    if (any(diagonal == 0)) {
      kept <- kept[-order[diagonal == 0]]
      next
    }
    factor <- cpp_sparse_factor(information, least_indexed_pivot)
    inflation <- max(factor$variances * diagonal)
    if (factor$open == 0 && inflation < if (is_conditioned) 1e10 else 1e7) {
      return(with_basis(problem, design, kept, order, factor))
    }
    if (is_conditioned) {
      if (!is_null_vector(factor$null, searched, problem$rows$weights)) break
      kept <- kept[-order[cpp_factor_aliased(factor, order)]]
    }
    is_conditioned <- TRUE
  }
}

# As index_problem(), for a factor whose reference level has so little of the
# weight that the other levels nearly add up to the intercept. Equal weights
# show which columns are aliased, and the search takes heavier reference levels.
rebased_problem <- function(problem, x) {
  weights <- problem$rows$weights %||% 1
  is_used <- rep_len(as.double(weights > 0), nrow(x))
  even <- bare_glm_problem(
    list(y = 0 * is_used, weights = is_used), as_family_spec("gaussian"),
    problem$device
  )
  kept <- index_problem(even, x)$kept
  heavy <- if (!is.null(kept)) {
    with_heavy_references(x[, kept], weights * (abs(problem$rows$y) + 0.5))
  }
  problem <- if (!is.null(heavy)) index_problem(problem, heavy$x)
  if (!is.null(problem) && length(problem$kept) == length(kept)) {
    problem$basis <- sparse_times(heavy$basis, problem$basis)
    problem$root <- sparse_times(problem$root, heavy$basis)
    replace(problem, "kept", list(kept))
  }
}

# The `problem` with its `opening`. Each model sorts the rows by their indices,
# which takes longer than a Hessian. So where it can, one model serves for both
# the opening and the search, and a parameter says which is meant.
with_opening <- function(problem) {
  spec <- problem$spec
  first <- opening_row(spec, problem$rows)
  if (is.null(first)) {
    return(replace(problem, "opening", list(first_quadratic(problem))))
  }
  row <- searched_row(spec)
  body(row) <- call(
    "if", quote(stop_gradient(is_opening) > 0),
    quote(first(y, beta, x, offset)), body(row)
  )
  formals(row) <- c(formals(row), list(is_opening = rlang::missing_arg()))
  environment(row) <- list2env(list(first = first), parent = environment(row))
  others <- searched_others(spec)
  ll <- glm_loglik(problem, row, others = c(others, is_opening = 0))
  own <- as_objective(ll)
  map <- problem$map
  problem$objective <- mapped_objective(own, widen_map(map, length(others), 1))
  problem$opening <- derivatives_at_zero(problem, mapped_objective(
    own, widen_map(map, 0, length(others) + 1),
    c(numeric(sparse_height(map)), unname(others), 1)
  ))
  problem
}

# A Hessian's rounding error grows with the number of levels, so aliasing is
# suspected sooner than a search would. is_null_vector() then confirms it.
least_indexed_pivot <- 1e-9

is_null_vector <- function(beta, x, weights) {
  is_used <- (weights %||% 1) > 0
  sums <- matrix_times(x, beta)[is_used]
  x$dense <- abs(x$dense)
  x$map$x <- abs(x$map$x)
  x$lookups <- lapply(x$lookups, function(lookup) {
    `[[<-`(lookup, "values", abs(lookup$values %||% 1))
  })
  max(abs(sums)) < 1e-8 * max(matrix_times(x, abs(beta))[is_used])
}

check_indexed_values <- function(x) {
  owners <- lookup_of_rows(x)[sparse_rows(x$map)]
  for (k in seq_along(x$lookups)) {
    lookup <- x$lookups[[k]]
    if (anyNA(lookup$index) || !is.finite(sum(lookup$values))) {
      values <- (lookup$values %||% 1) + 0 * lookup$index
      as_finite(values, x$names[x$map$i[match(k, owners)] + 1], rownames(x))
    }
  }
}

with_basis <- function(problem, design, kept, order, factor) {
  identity <- sparse_identity(length(kept))
  problem$basis <- take_sparse_columns(design$basis %||% identity, order)
  problem$root <- take_sparse_rows(design$root %||% identity, order)
  replace(problem, c("kept", "factor"), list(kept, factor))
}

# The `problem` with the columns of `x` on its device, all of them searched.
with_indexed <- function(problem, x) {
  given <- list(x = if (ncol(x$dense) > 0) x$dense)
  for (k in seq_along(x$lookups)) {
    given[[paste0("index", k)]] <- x$lookups[[k]]$index
    given[[paste0("values", k)]] <- x$lookups[[k]]$values
  }
  given <- Filter(length, given)
  for (name in names(given)) {
    column <- given[[name]]
    if (identical(column, problem$given[[name]])) next
    problem$columns[[name]] <- if (is.integer(column)) {
      upload(column, new_integers(length(column), problem$device))
    } else {
      borrow_array(column, problem$device)
    }
  }
  # A row function needs a `beta`, even one that stays at zero.
  if (ncol(x$dense) == 0) x$map$p <- c(0L, x$map$p)
  problem[c("given", "lookups", "map", "searched")] <- list(
    given, x$lookups, x$map, seq_len(ncol(x))
  )
  problem
}

# The kernel's parameters, at the `values` of its map's rows.
indexed_start <- function(problem, values) {
  sizes <- vapply(problem$lookups, `[[`, 0, "cells")
  sizes <- c(length(values) - sum(sizes), sizes)
  start <- split(values, rep(seq_along(sizes), sizes))
  `names<-`(start, c("beta", paste0("effects", seq_along(problem$lookups))))
}

# A row function whose `offset` also has the effects that it looks up.
with_lookups <- function(fn, lookups) {
  total <- quote(offset)
  for (k in seq_along(lookups)) {
    names <- paste0(c("effects", "index", "values"), k)
    term <- call("[", as.name(names[1]), as.name(names[2]))
    is_slope <- !is.null(lookups[[k]]$values)
    if (is_slope) term <- call("*", term, as.name(names[3]))
    total <- call("+", total, term)
  }
  added <- setdiff(all.vars(total), "offset")
  rlang::new_function(
    c(formals(fn), rlang::rep_named(added, list(rlang::missing_arg()))),
    call("{", call("<-", quote(offset), total), body(fn)), environment(fn)
  )
}

# The `map` with so many more parameters, which are their own, and then so many
# rows of `zeros`.
widen_map <- function(map, count, zeros = 0) {
  more <- seq_len(count)
  new_sparse(
    c(map$p, length(map$i) + c(more, rep(count, zeros))),
    c(map$i, map$n + more - 1), c(map$x, rep(1, count)), map$n + count
  )
}

# The covariance of the kept coefficients. `variances` are those of the searched
# ones, which have this `information`, or are NULL if they aren't known yet.
indexed_covariance <- function(problem, information, variances, is_unknown) {
  basis <- problem$basis
  variances <- if (is_selection(basis)) {
    variances <- variances %||%
      cpp_sparse_factor(information, least_pivot)$variances
    variances[basis$i + 1L]
  } else {
    cpp_sparse_variances(information, basis)
  }
  variances[flags_in_basis(is_unknown, basis)] <- NA
  implied_covariance(information, variances, basis = basis)
}

# The coefficients that have a part of one that is flagged.
flags_in_basis <- function(flags, basis) {
  basis$x <- abs(basis$x)
  sparse_times(basis, as.double(flags)) > 0
}
