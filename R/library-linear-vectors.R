# R's functions on vectors.

lib_seq_along <- function(along.with) seq_len(length(along.with))

lib_seq <- function(from = 1, to = 1, by, length.out) {
  if (missing(by) && missing(length.out)) {
    if (missing(to)) seq_alone(from) else from:to
  } else if (missing(length.out)) {
    from + by * (seq_len((to - from) / by + 1 + 1e-10) - 1L)
  } else if (missing(from) || missing(by) == missing(to)) {
    refuse("With `length.out`, give `from` and one of `to` and `by`.")
  } else {
    if (missing(by)) by <- (to - from) / max(length.out - 1, 1)
    from + by * (seq_len(ceiling(length.out)) - 1L)
  }
}

seq_alone <- function(x) if (length(x) == 1) 1:x else seq_along(x)

lib_numeric <- function(length = 0L) repeated(0, length)

lib_double <- lib_numeric

lib_integer <- function(length = 0L) repeated(0L, length)

lib_logical <- function(length = 0L) repeated(FALSE, length)

lib_vector <- function(mode = "logical", length = 0L) {
  switch(mode,
    double = ,
    numeric = repeated(0, length),
    integer = repeated(0L, length),
    logical = repeated(FALSE, length),
    list = repeated(list(NULL), length),
    refuse("That `mode` isn't supported inside a kernel.")
  )
}

# `x[i]`, for an `i` that is known to be in range.
element_at <- function(x, i) rearrange(x, 1, function(one) i)

repeated <- function(value, n) rearrange(value, n, function(i) 1L)

lib_rep <- function(x, times = 1L, each = 1L, length.out) {
  if (!is_constant(length(times)) || length(times) != 1) {
    return(repeat_each(rep(x, each = each), times))
  }
  each <- trunc(each)
  if (missing(length.out)) length.out <- length(x) * each * trunc(times)
  rearrange(x, length.out, function(i) {
    whole_remainder(whole_quotient(i - 1, each), length(x)) + 1
  })
}

repeat_each <- function(x, times) {
  if (length(times) != length(x)) {
    refuse("`times` must be one number, or one for each element.")
  }
  ends <- cumsum(trunc(times))
  rearrange(x, sum(trunc(times)), function(i) 1 + sum(i > ends))
}

lib_rep_len <- function(x, length.out) rep(x, length.out = length.out)

lib_nlevels <- function(x) length(levels(x))

lib_rev <- function(x) rearrange(x, length(x), function(i) length(x) + 1 - i)

lib_mean <- function(x, trim = 0, na.rm = FALSE) {
  if (!missing(trim)) refuse("`trim` isn't supported inside a kernel.")
  sum(x, na.rm = na.rm) / (if (na.rm) sum(!is.na(x)) else length(x))
}

lib_var <- function(x, na.rm = FALSE) {
  if (length(dim(x)) > 1) refuse("It takes a vector, not a matrix.")
  spread_of(x, na.rm)
}

lib_sd <- function(x, na.rm = FALSE) sqrt(spread_of(x, na.rm))

spread_of <- function(x, na.rm) {
  count <- if (na.rm) sum(!is.na(x)) else length(x)
  squares <- (x - mean(x, na.rm = na.rm))^2
  if (na.rm) squares <- ifelse(is.na(x), 0, squares)
  if (count < 2) NA_real_ else sum(squares) / (count - 1)
}

lib_which <- function(x) seq_along(x)[bare_numbers(x & !is.na(x))]

lib_pmax <- function(..., na.rm = FALSE) in_parallel(max, na.rm, list(...))

lib_pmin <- function(..., na.rm = FALSE) in_parallel(min, na.rm, list(...))

in_parallel <- function(choose_one, na.rm, vectors) {
  pair <- function(x, y) {
    if (!na.rm) {
      return(choose_one(x, y))
    }
    choose_one(replace_missing(x, y), replace_missing(y, x))
  }
  result <- NULL
  for (x in vectors) {
    if (!is.null(result)) {
      x <- like_operands(elementwise(pair, result, x), result, x)
    }
    result <- x
  }
  result
}

lib_cumsum <- function(x) running(`+`, x + 0L, 0)

lib_cumprod <- function(x) running(`*`, x + 0, 1)

lib_which.max <- function(x) { # nolint: object_name_linter.
  best <- 0L
  top <- -Inf
  # A pair's tie goes the way that it does in max().
  beats <- if (is_constant(length(x)) && length(x) == 2) exceeds else `>`
  for (i in seq_along(x)) {
    value <- x[[i]]
    if (!is.na(value) && (best == 0L || beats(value, top))) {
      best <- i
      top <- value
    }
  }
  if (best == 0L) stop("It has no element that isn't missing.")
  best
}

lib_which.min <- function(x) which.max(-x) # nolint: object_name_linter.

lib_cummax <- function(x) running(max, x, -Inf)

lib_cummin <- function(x) running(min, x, Inf)

lib_diff <- function(x, lag = 1L, differences = 1L) {
  if (length(dim(x)) > 1) refuse("It takes a vector, not a matrix.")
  for (i in seq_len(differences)) {
    n <- max(length(x) - lag, 0)
    later <- rearrange(x, n, function(j) j + lag)
    x <- by_tails(later - rearrange(x, n, function(j) j))
  }
  x
}

lib_head <- function(x, n = 6L) x[seq_len(part_length(x, n))]

lib_tail <- function(x, n = 6L) {
  kept <- part_length(x, n)
  x[length(x) - kept + seq_len(kept)]
}

part_length <- function(x, n) {
  if (length(dim(x)) > 1) refuse("It takes a vector, not a matrix.")
  if (n < 0) max(length(x) + n, 0) else min(n, length(x))
}

lib_replace <- function(x, list, values) {
  x[list] <- values
  x
}

lib_append <- function(x, values, after = length(x)) {
  kept <- min(after, length(x))
  c(x[seq_len(kept)], values, x[kept + seq_len(length(x) - kept)])
}

lib_range <- function(..., na.rm = FALSE, finite = FALSE) {
  x <- unlist(list(...))
  if (finite) {
    return(range(ifelse(is.finite(x), x, NA), na.rm = TRUE))
  }
  c(min(x, na.rm = na.rm), max(x, na.rm = na.rm))
}

lib_weighted.mean <- function(x, w, # nolint: object_name_linter.
                              na.rm = FALSE) {
  if (missing(w)) {
    return(mean(x, na.rm = na.rm))
  }
  if (length(w) != length(x)) stop("`x` and `w` must have one length.")
  if (na.rm) w <- ifelse(is_surely_missing(x), 0, w)
  sum(ifelse(w == 0 & !is.finite(x), 0, x * w)) / sum(w)
}
