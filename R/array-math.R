# Operators and elementwise functions of arrays. Each is a small compiled map.

#' Arithmetic and summaries of arrays
#'
#' A [cuda_array()] takes R's operators and functions, with R's recycling,
#' types, missing values and names. A plain R operand is uploaded. Arrays from
#' two devices are an error.
#'
#' @section Functions that give an array:
#' * All operators of the group [Ops], and functions of the group [Math], from
#'   `abs()` to `cumsum()`.
#' * `is.na()`, `is.nan()`, `is.finite()` and `is.infinite()`.
#' * `rowSums()`, `colSums()`, `rowMeans()` and `colMeans()`.
#' * `[`, `[<-` and `[[<-`. A subscript is any that R takes, or an array, as in
#'   `x[x > 0]`. There can be 16.
#' * `t()`, `dim<-`, `dimnames<-`, `names<-`, `drop()`, `diag()`, `c()`,
#'   `cbind()`, `rbind()`, `rep()` and `na.omit()`. Each copies.
#' * Products and solvers: see [cuda_matmul()].
#'
#' Each operator is a pass over memory. [cuda_map()] does a whole formula in
#' one. Either is compiled the first time that a machine sees it, which takes
#' under a second.
#'
#' @section Functions that give R values:
#' The group [Summary] (`sum()`, `prod()`, `min()`, `max()`, `range()`, `any()`
#' and `all()`), `mean()`, `anyNA()` and `[[`. R chooses a method of `Summary`
#' or `c()` by the first argument, so put an array there.
#'
#' A condition needs an R value: write `if (x[[1]] > 0)` or
#' `stopifnot(all(x > 0))`. `isTRUE()` of an array is always `FALSE`.
#'
#' @section Other functions:
#' `format()`, `summary()`, `quantile()`, `order()`, `as.list()` and
#' `as.character()` copy the array back. For the rest, do so yourself with
#' `as.array()`, or use [cuda_map()], as in `cuda_map(ifelse, x > 0, x, 0)`.
#' Most give an error otherwise, but `is.numeric()`, `is.matrix()`, `sprintf()`
#' and `str()` answer for the handle.
#'
#' @section Floats:
#' A "float" array stays "float" beside another, beside integers and logicals,
#' and beside a single number from R. Beside doubles, in an array or a longer R
#' vector, it becomes "double", also in `x[i] <- value`. Sums of floats are kept
#' in doubles until the end. A float has `NaN` for `NA`, and overflows to `Inf`
#' above 3e38.
#'
#' @section Waiting:
#' On a GPU, a call returns once its work is queued. R waits where it needs an
#' answer: for R values, for the length of `x[mask]`, and to warn if an integer
#' result has overflowed. Ctrl-C ends the wait, but not the queued work.
#'
#' @section Differences from R:
#' * Nothing warns of NaN. Where NA meets NaN, the result may be either.
#' * An array with one element is recycled without a warning.
#' * Sums and products are as accurate as in R's long double, but add in another
#'   order, so their last digit may differ. It is the same on every device,
#'   except in `cumsum()` and `cumprod()`.
#' * `rowSums()`, `crossprod()`, `diag()` and their kin find an array's methods
#'   only once the package is attached, or those methods are imported.
#'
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

# A single number is a column here too, so it needs no kernel of its own.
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
