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
