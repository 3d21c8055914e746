# Operators and elementwise functions of arrays. Each is a small compiled map.

#' Arithmetic and summaries of arrays
#'
#' You can use R's operators and many of its functions on a [cuda_array()]. They
#' follow R's rules for recycling, types, missing values and names. If one
#' operand is an ordinary R vector, it is copied to the device. Combining arrays
#' from two different devices is an error.
#'
#' @section Functions that give an array:
#' * All the operators of the group [Ops], and all the functions of the group
#'   [Math], from `abs()` to `cumsum()`.
#' * `is.na()`, `is.nan()`, `is.finite()` and `is.infinite()`.
#' * `rowSums()`, `colSums()`, `rowMeans()` and `colMeans()`.
#' * `[`, `[<-` and `[[<-`, with up to 16 subscripts. A subscript can be
#'   anything that R accepts, or an array, as in `x[x > 0]`.
#' * `t()`, `dim<-`, `dimnames<-`, `names<-`, `drop()`, `diag()`, `c()`,
#'   `cbind()`, `rbind()`, `rep()` and `na.omit()`. Each of these makes a copy.
#' * Matrix products and solvers: see [cuda_matmul()].
#'
#' Each operator makes its own pass over the arrays in memory, while
#' [cuda_map()] computes a whole formula in a single pass. Both need a kernel,
#' which is compiled the first time that it is used on a computer. That takes
#' less than a second.
#'
#' @section Functions that give R values:
#' These are the functions of the group [Summary] (`sum()`, `prod()`, `min()`,
#' `max()`, `range()`, `any()` and `all()`), together with `mean()`, `anyNA()`
#' and `[[`. For `c()` and the `Summary` functions, R chooses the method from
#' the first argument alone, so put an array first.
#'
#' A condition must be an R value and not an array, so write `if (x[[1]] > 0)`
#' or `stopifnot(all(x > 0))`. `isTRUE()` of an array is always `FALSE`.
#'
#' @section Other functions:
#' `format()`, `summary()`, `quantile()`, `order()`, `as.list()` and
#' `as.character()` work by copying the array back to R. For any other function,
#' either copy the array yourself with `as.array()`, or use [cuda_map()], as in
#' `cuda_map(ifelse, x > 0, x, 0)`. Most other functions give an error if you
#' pass them an array. But `is.numeric()`, `is.matrix()`, `sprintf()` and
#' `str()` describe the R object that refers to the array, and not its values.
#'
#' @section Floats:
#' A "float" array holds single-precision numbers. The result is again "float"
#' when you combine it with another "float" array, with integers or logicals, or
#' with a single number from R. The result is "double" when you combine it with
#' a "double" array or a longer R vector of doubles, and that includes
#' `x[i] <- value`.
#'
#' Sums of floats are accumulated in double precision. A float stores `NA` as
#' `NaN`, and overflows to `Inf` above about 3e38.
#'
#' @section Waiting:
#' On a GPU, a call returns as soon as its work has been queued. R waits only
#' when it needs an answer: to return an R value, to find the length of
#' `x[mask]`, or to warn if an integer result has overflowed. Ctrl-C ends the
#' wait, but doesn't cancel the queued work.
#'
#' @section Differences from R:
#' * There is no warning when a NaN is produced. Arithmetic that combines NA
#'   with NaN may give either.
#' * An array with one element is recycled without a warning.
#' * Sums and products are as accurate as R's, which use long double. They are
#'   computed in a different order, so the last digit may differ from R's. The
#'   result is the same on every device, except for `cumsum()` and `cumprod()`.
#' * `rowSums()`, `crossprod()`, `diag()` and similar functions find their
#'   methods for arrays only if you attach rcudaenv, or import those methods
#'   into your own package.
#' @examples
#' x <- cuda_array(matrix(c(1, 4, NA, 16), 2, dimnames = list(NULL, 1:2)))
#' sqrt(x) + 1:2
#' colMeans(x, na.rm = TRUE)
#' x[is.na(x)] <- 0
#' sum(x > 1)
#' @name cuda_arithmetic
#' @aliases rowSums,cuda_array-method colSums,cuda_array-method
#'   rowMeans,cuda_array-method colMeans,cuda_array-method
#'   drop,cuda_array-method diag,cuda_array-method
NULL

utils::globalVariables(".Generic")

#' @export
Ops.cuda_array <- function(e1, e2) {
  if (missing(e2)) {
    return(operate(.Generic, list(e1)))
  }
  # R squares by multiplying, which is exact and quick.
  if (.Generic == "^" && identical(e2, 2) && e1@type %in% real_types) {
    return(operate("*", list(e1, e1)))
  }
  if (is.null(e1)) e1 <- integer()
  if (is.null(e2)) e2 <- integer()
  operate(.Generic, list(e1, e2))
}

#' @export
Math.cuda_array <- function(x, ...) {
  if (.Generic %in% cumulations) {
    return(cumulate(x, .Generic))
  }
  second <- switch(.Generic, log = "base", round = , signif = "digits")
  is_second <- ...length() == 1 && !is.null(second) &&
    startsWith(second, ...names() %||% "")
  if (!is_second) check_no_dots(...)
  # R hands over the arguments of log(base = 2, x) with their names swapped.
  tags <- rlang::names2(sys.call())[-1]
  if (!is_cuda_array(x) || !tags[1] %in% c("", "x") || "x" %in% tags[-1]) {
    abort_argument("{.arg x} must be the first argument.")
  }
  operate(.Generic, list(x, ...))
}

#' @export
is.na.cuda_array <- function(x) operate("is.na", list(x))

#' @export
is.nan.cuda_array <- function(x) operate("is.nan", list(x))

#' @export
is.finite.cuda_array <- function(x) operate("is.finite", list(x))

#' @export
is.infinite.cuda_array <- function(x) operate("is.infinite", list(x))

# Applies base R's function of that `name` to each element.
operate <- function(name, operands) {
  for (x in operands) {
    if (!is_cuda_array(x) && !is_numbers(x)) {
      abort_argument("{.code {name}} needs numbers, not {describe(x)}.")
    }
  }
  all <- cpp_combine(operands)
  operator <- the$operators[[name]][[all$key]]
  if (is.null(operator)) {
    operator <- compile_operator(name, operands, all$real_type, all$device)
    the$operators[[name]][all$key] <- list(operator)
  }
  out <- cpp_new_array(operator$type, all$device, all$length, all$shape)
  outcome <- cpp_map_run(operator, 0, operands, list(out))
  if (!is.null(outcome)) report_outcome(outcome, operator, operands)
  out
}

# A single number is passed as a vector that is recycled, so the same kernel
# serves for operands of every length.
compile_operator <- function(name, operands, real_type, device) {
  types <- vapply(operands, type_of, "")
  kinds <- replace(types, types == "float", "double")
  names <- c("x", "y")[seq_along(types)]
  fn <- calling_function(name, names)
  is_float <- types == "float" | types == "double" & real_type == "float"
  shapes <- lapply(kinds, function(kind) list(kind = kind))
  arguments <- Map(map_argument, names, shapes, is_float)
  operator <- compile_map(fn, arguments, real_type, device)
  type <- typeof(do.call(fn, lapply(unname(kinds), as.vector, x = NA)))
  c(operator, label = name, type = if (type == "double") real_type else type)
}
