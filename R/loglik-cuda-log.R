# cudaLog(), the package's one hand-written likelihood, and its argument checks.

#' Sum a log-sum-exp over rows, for many parameter sets
#'
#' For each parameter set `i`, this computes the sum over `j` of
#' `log(sum(exp(a[[i]] + b[[i]] * t[j])))`. That expression is the normalising
#' term of a multinomial logit, and is also the log-likelihood of several
#' mixture models. All the sets are evaluated together, in double precision.
#'
#' @section Accuracy:
#' The result is the same as plain R's, except where R would overflow, underflow
#' or lose digits to rounding. For example, `cudaLog(1000, 0, 1)` is 1000, and
#' not `Inf`. A term whose exponent is `-Inf` counts as zero. `NA`, `NaN` and
#' `Inf` propagate as they do in R, and if both `NA` and `NaN` occur, the result
#' is `NA`. No accuracy is lost in adding up the rows, however many there are.
#'
#' A given device returns exactly the same result on every run, and the CPU does
#' so for any number of threads. Different devices agree apart from rounding.
#'
#' @section Limits:
#' A set must have from 1 to 100,000 terms. The numbers of sets and rows are
#' limited only by memory. With no rows, the result is 0. A GPU works on rows
#' and sets in parallel, but not on the terms within a set. With fewer than a
#' few hundred rows, most of the time is spent copying the sets to the GPU.
#'
#' @param a,b The intercepts and slopes of the terms. Each may be a list with a
#'   numeric vector for each set, a matrix with a row for each set, or a vector
#'   for a single set. In a list, the sets may have different lengths. Nothing
#'   is recycled.
#' @param t A numeric or logical vector with a value for each row. It may also
#'   be a [cuda_array()] of any type, which avoids copying it to the device at
#'   every call. Any dimensions are ignored.
#' @param iterations The number of sets to evaluate, starting from the first.
#'   The default is all of them. The remaining sets are not read.
#' @param device `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`. If `t` is a
#'   `cuda_array`, the work runs on its device, and naming a different one is an
#'   error. Otherwise, see [rcudaenv-package] for the default.
#' @returns An unnamed double vector, with an element for each set.
#' @examples
#' t <- runif(1000)
#' a <- c(0, 0.5, -1)
#' b <- c(0, -1, 2)
#' cudaLog(a, b, t)
#' sum(vapply(t, function(x) log(sum(exp(a + b * x))), numeric(1)))
#'
#' # Many sets at once, with the data kept on the device
#' on_device <- cuda_array(t)
#' cudaLog(matrix(rnorm(15), 5), matrix(rnorm(15), 5), on_device)
#' @export
cudaLog <- function(a, b, t, iterations = NULL, # nolint: object_name_linter.
                    device = NULL) {
  check_required(a)
  check_required(b)
  check_required(t)
  if (!cpp_are_plain_sets(a, b, iterations)) check_sets(a, b, iterations)

  if (is_cuda_array(t)) {
    if (!is.null(device)) check_array_device(t, device, "`t`")
    device <- t@device
  } else {
    check_numbers_or_array(t, "t")
    device <- resolve_device(device)
  }
  cpp_log_sum_exp(a, b, iterations, t, device)
}

max_terms <- 1e5

check_sets <- function(a, b, iterations) {
  a <- as_sets(a, "a")
  b <- as_sets(b, "b")
  count <- count_sets(a, b, iterations)
  in_a <- set_lengths(a, count, "a")
  in_b <- set_lengths(b, count, "b")
  set <- match(TRUE, in_a != in_b | in_a < 1 | in_a > max_terms)
  if (isTRUE(in_a[set] != in_b[set])) {
    abort_argument(c(
      "{.arg a} and {.arg b} must have the same length in every set.",
      x = "In set {format_count(set)}, {.arg a} has length
           {format_count(in_a[set])} and {.arg b} has length
           {format_count(in_b[set])}."
    ))
  } else if (!is.na(set)) {
    abort_argument(c(
      "A set must have from 1 to {format_count(max_terms)} terms.",
      x = "In set {format_count(set)}, {.arg a} and {.arg b} have
           {format_count(in_a[set])}."
    ))
  }
}

# `x` as a list with an element for each set, or a matrix with a row for each.
as_sets <- function(x, arg) {
  if (is_numbers(x) && length(dim(x)) <= 2) {
    return(if (is.matrix(x)) unclass(x) else list(x))
  }
  if (typeof(x) == "list" && !inherits(x, c("data.frame", "POSIXlt"))) {
    return(unclass(x))
  }
  abort_argument(c(
    "{.arg {arg}} must be a numeric vector, matrix or list of vectors,
     not {if (is_numbers(x)) 'an array of higher rank' else describe(x)}.",
    i = if (is.data.frame(x)) {
      "Use {.fn as.matrix} if its rows are the sets,
       or {.fn as.list} if its columns are."
    }
  ))
}

count_sets <- function(a, b, iterations) {
  in_a <- if (is.list(a)) length(a) else dim(a)[1]
  in_b <- if (is.list(b)) length(b) else dim(b)[1]
  if (in_a != in_b) {
    abort_argument(c(
      "{.arg a} and {.arg b} must have the same number of sets,
       not {format_count(in_a)} and {format_count(in_b)}.",
      x = "Set {format_count(min(in_a, in_b) + 1)} is missing from
           {.arg {if (in_a < in_b) 'a' else 'b'}}."
    ))
  }
  if (is.null(iterations)) {
    return(in_a)
  }
  if (!is_count(iterations)) {
    abort_must_be(
      iterations, "iterations", "one whole number from 0 up, or {.code NULL}"
    )
  }
  if (iterations > in_a) {
    abort_argument(c(
      "{.arg iterations} is {format_count(iterations)},
       but {.arg a} and {.arg b} have {format_count(in_a)}
       {cli::qty(in_a)}set{?s}.",
      x = "There is no set {format_count(in_a + 1)}."
    ))
  }
  iterations
}

# The number of terms in each of the first `n` sets.
set_lengths <- function(sets, n, arg) {
  if (!is.list(sets)) {
    return(rep(dim(sets)[2], n))
  }
  sets <- sets[seq_len(n)]
  set <- match(FALSE, vapply(sets, is_numbers, logical(1)))
  if (!is.na(set)) {
    abort_argument(c(
      "Every set in {.arg {arg}} must be a numeric vector.",
      x = "Set {format_count(set)}, {.code {arg}[[{set}]]},
           is {describe(sets[[set]])}."
    ))
  }
  lengths(lapply(sets, unclass), use.names = FALSE)
}
