# A fit's call, without the data that could be in it.

# do.call() and bquote() put whole objects in a call, and data can be typed into
# one. Unless `keep_data`, only what is too short to be data stays.
compact_call <- function(call, name, keep_data) {
  call[[1]] <- if (is.function(call[[1]])) as.name(name) else call[[1]]
  for (arg in setdiff(names(call), "")) {
    x <- call[[arg]]
    if (inherits(x, "formula")) {
      call[[arg]] <- `attributes<-`(x, NULL)
    } else if (inherits(x, "cuda_loglik") || !keep_data && holds_data(x)) {
      call[[arg]] <- as.name(arg)
    }
  }
  call
}

holds_data <- function(code) {
  if (is.call(code)) {
    parts <- Filter(Negate(rlang::is_missing), as.list(code))
    sum(vapply(parts, is.atomic, NA)) > 4 || any(vapply(parts, holds_data, NA))
  } else {
    !is.symbol(code) && (!is.atomic(code) || length(code) > 4)
  }
}
