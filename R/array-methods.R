# Methods that show an array, or convert it to one of R's own objects.

#' @export
print.cuda_array <- function(x, ...) {
  size <- dim(x) %||% length(x)
  where <- if (cpp_is_pinned(x)) "pinned for" else "on"
  writeLines(sprintf(
    "<cuda_array> %s [%s] %s %s", x@type, format_dim(size), where, x@device
  ))

  # A large array's values are fetched only as far as they are shown.
  most_in_full <- 200
  if (length(x) <= most_in_full) {
    print(download(x), ...)
    return(invisible(x))
  }
  corner <- if (length(size) == 1) 20 else c(6, 6, rep(1, length(size) - 2))
  subscripts <- lapply(pmin(size, corner), seq_len)
  shown <- do.call(`[`, c(list(x), subscripts, drop = FALSE))
  print(download(shown), ...)
  cat("... and", format_count(length(x) - length(shown)), "more\n")
  invisible(x)
}

#' @include array.R
#' @exportMethod show
setMethod("show", "cuda_array", function(object) print.cuda_array(object))

#' @export
as.vector.cuda_array <- function(x, mode = "any") {
  values <- cpp_array_download(x, Inf)
  if (identical(mode, "any")) {
    return(values)
  }
  with_classed_errors(
    as.vector(values, mode), "{.arg mode} can't be {describe(mode)}."
  )
}

#' @export
as.double.cuda_array <- function(x, ...) as.vector(x, "double")

#' @export
as.integer.cuda_array <- function(x, ...) as.vector(x, "integer")

#' @export
as.logical.cuda_array <- function(x, ...) as.vector(x, "logical")

#' @export
as.array.cuda_array <- function(x, ...) as.array(download(x), ...)

#' @export
as.matrix.cuda_array <- function(x, ...) as.matrix(download(x), ...)

#' @export
length.cuda_array <- function(x) x@length

#' @export
dim.cuda_array <- function(x) x@shape[["dim"]]

#' @export
dimnames.cuda_array <- function(x) x@shape[["dimnames"]]

#' @export
names.cuda_array <- function(x) {
  if (length(dim(x)) == 1) dimnames(x)[[1]] else x@shape[["names"]]
}

#' @method all.equal cuda_array
#' @export
all.equal.cuda_array <- function(target, current, ...) {
  check_required(current)
  if (is_cuda_array(current)) current <- download(current)
  all.equal(download(target), current, ...)
}

# R's default methods for these would look at the S4 object, and not its values.

#' @export
xtfrm.cuda_array <- function(x) as.vector(x)

#' @export
as.character.cuda_array <- function(x, ...) as.vector(x, "character")

#' @export
as.list.cuda_array <- function(x, ...) as.list(download(x), ...)

#' @export
format.cuda_array <- function(x, ...) {
  with_classed_errors(format(download(x), ...), "Can't format the array.")
}

#' @export
summary.cuda_array <- function(object, ...) {
  with_classed_errors(summary(download(object), ...), "Can't find a summary.")
}

#' @importFrom stats quantile
#' @export
quantile.cuda_array <- function(x, ...) {
  values <- download(x)
  with_classed_errors(stats::quantile(values, ...), "Can't find quantiles.")
}
