# Sorting and ranks. None of it needs memory of its own.

# nolint start: object_name_linter.

lib_order <- function(..., na.last = TRUE, decreasing = FALSE, method) {
  keys <- list(...)
  if (length(keys) == 0) refuse("It needs something to order.")
  if (is_known(keys)) {
    return(computed_in_r(
      "order", ..., na.last = na.last, decreasing = decreasing
    ))
  }
  if (!is_known(na.last)) {
    refuse("`na.last` can't depend on the data or the parameters.")
  }
  key <- joint_key(keys, rep_len(decreasing, length(keys)), !isFALSE(na.last))
  positions <- sorted_positions(key, !isFALSE(na.last))
  if (!is.na(na.last)) {
    return(positions)
  }
  has_na <- Reduce(`|`, lapply(keys, is_surely_missing))
  if (length(keys) == 1) {
    positions[seq_len(sum(!has_na))]
  } else {
    positions[!has_na[positions]]
  }
}

# A vector of fixed length keeps that length, so it has no NA to drop.
lib_sort <- function(x, decreasing = FALSE, na.last = NA, method) {
  if (is_known(x)) {
    return(computed_in_r("sort", x, decreasing = decreasing, na.last = na.last))
  }
  if (is.na(na.last) && is_constant(length(x))) {
    if (any(is_surely_missing(sort_key(x)))) {
      stop("It would drop an NA. Give `na.last`, or sort `x[!is.na(x)]`.")
    }
    na.last <- TRUE
  }
  if (is_short_to_sort(x) && is.double(x) && !is.na(na.last)) {
    return(sorted_by_network(bare_numbers(x), decreasing, na.last))
  }
  positions <- order(x, na.last = na.last, decreasing = decreasing)
  rearrange(x, length(positions), function(i) element_at(positions, i))
}

lib_rank <- function(x, na.last = TRUE,
                     ties.method = c(
                       "average", "first", "last", "random", "max", "min"
                     )) {
  ties.method <- match.arg(ties.method)
  keeps_na <- is.character(na.last)
  if (!is_known(na.last) || !na.last %in% c("TRUE", "FALSE", "keep")) {
    refuse('`na.last` must be `TRUE`, `FALSE` or "keep".')
  }
  key <- sort_key(x)
  is_na <- is_surely_missing(key)
  count <- function(flags) sum(flags, na.rm = TRUE)
  rank_at <- function(i) {
    if (is_na[i]) {
      among_na <- count(is_na & seq_along(key) <= i)
      return(if (keeps_na) NA else among_na + na.last * count(!is_na))
    }
    is_tied <- key == key[i]
    isFALSE(na.last) * count(is_na) + count(key < key[i]) + switch(ties.method,
      average = (count(is_tied) + 1) / 2,
      first = count(is_tied & seq_along(key) <= i),
      last = count(is_tied & seq_along(key) >= i),
      max = count(is_tied),
      min = 1L,
      refuse("Ties can't be broken at random inside a kernel.")
    )
  }
  lib_setNames(sapply(seq_along(key), rank_at), names(x))
}

lib_median <- function(x, na.rm = FALSE) {
  x <- bare_numbers(x)
  n <- if (na.rm) sum(!is_surely_missing(x)) else length(x)
  if (n == 0 || !na.rm && anyNA(x)) {
    return(NA_real_)
  }
  smallest <- order_statistics(x)
  below <- smallest(whole_quotient(n + 1, 2))
  if (whole_remainder(n, 2) == 1) below else (below + smallest(n / 2 + 1)) / 2
}

lib_quantile <- function(x, probs = 0:4 / 4, na.rm = FALSE, names = TRUE,
                         type = 7) {
  if (is_known(list(x, probs, na.rm, names, type))) {
    return(computed_in_r("quantile", x, probs, na.rm, names, type))
  }
  if (!is_known(type) || type != 7) {
    refuse("Only `type = 7` is supported inside a kernel.")
  }
  x <- bare_numbers(x)
  is_na <- is_surely_missing(x)
  if (!na.rm && any(is_na)) stop("An element is missing, and `na.rm` is FALSE.")
  if (any(abs(probs - 0.5) > 0.5 + 2e-14, na.rm = TRUE)) {
    stop("`probs` must be from 0 to 1.")
  }
  n <- if (na.rm) sum(!is_na) else length(x)
  smallest <- order_statistics(x)
  quantiles <- elementwise(function(p) {
    if (n == 0 || is.na(p)) {
      return(NA_real_ + p)
    }
    index <- 1 + (n - 1) * min(max(p, 0), 1)
    below <- smallest(floor(index))
    above <- smallest(ceiling(index))
    share <- index - floor(index)
    if (share == 0) below else (1 - share) * below + share * above
  }, bare_numbers(probs))
  is_named <- names && is_known(probs)
  lib_setNames(
    quantiles, if (is_named) names(computed_in_r("quantile", 0, probs))
  )
}

lib_is.unsorted <- function(x, na.rm = FALSE, strictly = FALSE) {
  if (is_known(list(x, na.rm, strictly))) {
    return(computed_in_r("is.unsorted", x, na.rm, strictly))
  }
  x <- sort_key(x)
  if (na.rm) x <- x[!is_surely_missing(x)]
  if (length(x) > 1 && anyNA(x)) {
    return(NA)
  }
  any(if (strictly) head(x, -1) >= tail(x, -1) else head(x, -1) > tail(x, -1))
}

# nolint end

sort_key <- function(x) {
  if (is.character(x) || is.list(x)) {
    refuse("It can order numbers and factors, but not text or lists.")
  }
  stop_gradient(as.numeric(x))
}

# One key that puts the elements in the same order as all the `keys` do.
joint_key <- function(keys, decreasing, na_last) {
  signed <- function(i) (1 - 2 * decreasing[i]) * sort_key(keys[[i]])
  key <- signed(1)
  level <- function(x) {
    is_na <- is_surely_missing(x)
    ifelse(is_na, na_last * (length(x) + 1), rank(x, "keep", "min"))
  }
  for (i in seq_along(keys)[-1]) {
    if (length(keys[[i]]) != length(key)) stop("The keys' lengths differ.")
    key <- level(key) * (length(key) + 2) + level(signed(i))
  }
  key
}

is_short_to_sort <- function(x) is_constant(length(x)) && length(x) <= 32

# The missing elements go through it as infinite ones, and come out as NA.
sorted_by_network <- function(x, decreasing, na_last) {
  is_na <- is_surely_missing(x)
  sorted <- ifelse(is_na, if (na_last == decreasing) -Inf else Inf, x)
  pairs <- computed_in_r("sorting_network", length(x))
  for (k in seq_len(ncol(pairs))) {
    pair <- sorted[pairs[, k]]
    swaps <- if (decreasing) pair[1] < pair[2] else pair[2] < pair[1]
    sorted[pairs[, k]] <- if (swaps) pair[2:1] else pair
  }
  from_end <- if (na_last) rev(seq_along(x)) else seq_along(x)
  ifelse(from_end <= sum(is_na), NA_real_, sorted)
}

# The pairs that Batcher's merge exchange compares, as columns: Knuth, "The Art
# of Computer Programming", algorithm 5.2.2M.
sorting_network <- function(n) {
  pairs <- matrix(0, 2, 0)
  powers <- rev(2^(seq_len(ceiling(log2(max(n, 1)))) - 1))
  for (p in powers) {
    for (q in c(0, powers[powers > p])) {
      gap <- abs(q - p)
      i <- seq_len(max(n - gap, 0))
      i <- i[(bitwAnd(i - 1, p) > 0) == (q > 0)]
      pairs <- cbind(pairs, matrix(c(i, i + gap), 2, byrow = TRUE))
    }
  }
  pairs
}

sorted_positions <- function(key, na_last) {
  as.integer(sapply(seq_along(key), position_by_rank(key, na_last)))
}

# A function that gives the `k`th smallest of `x`, without sorting a long one.
order_statistics <- function(x) {
  if (is_short_to_sort(x) || is_known(x)) {
    sorted <- sort(x + 0, na.last = TRUE)
    return(function(k) element_at(sorted, k))
  }
  position <- position_by_rank(sort_key(x), TRUE)
  function(k) element_at(x, position(k))
}

# A function that gives the position of the `k`th smallest `key`.
position_by_rank <- function(key, na_last) {
  n <- length(key)
  is_na <- is_surely_missing(key)
  if (is_short_to_sort(key)) {
    ranks <- ranks_by_pairs(key, is_na, na_last)
    return(function(k) sum((ranks == k) * seq_len(n)))
  }
  # The tag breaks ties, and sets what is missing apart from what is infinite.
  side <- if (na_last) 1 else -1
  tag <- seq_len(n) + side * n * is_na
  key <- ifelse(is_na, side * Inf, key)
  function(k) position_of_rank(key, tag, k)
}

# Ties keep their order.
ranks_by_pairs <- function(key, is_na, na_last) {
  ranks <- as.list(seq_along(key))
  for (j in seq_along(key)) {
    for (i in seq_len(j - 1)) {
      swaps <- !(isTRUE(key[i] <= key[j]) | is_na[if (na_last) j else i])
      ranks[[i]] <- ranks[[i]] + swaps
      ranks[[j]] <- ranks[[j]] - swaps
    }
  }
  unlist(ranks)
}

# Compares two pairs of a key and a tag.
precedes <- function(x, y) {
  isTRUE(x[1] < y[1]) | isTRUE(x[1] == y[1]) & isTRUE(x[2] < y[2])
}

# Quickselect without moving anything. Each pass counts the elements before the
# pivot, and picks the next pivot on either side, by a scrambled priority, from
# those that are still in question. It takes about 2 log(n) passes.
position_of_rank <- function(key, tag, rank) {
  low <- c(-Inf, -Inf)
  high <- c(Inf, Inf)
  pivot <- 1
  repeat {
    at <- c(element_at(key, pivot), element_at(tag, pivot))
    found <- around_pivot(key, tag, at, low, high)
    count <- found[1]
    following <- if (rank < count) found[2] else found[3]
    if (rank == count || following == 0) break
    if (rank < count) high <- at else low <- at
    pivot <- following
  }
  pivot
}

# The pivot's rank, and the position of the next pivot on either side, or 0.
around_pivot <- function(key, tag, pivot, low, high) {
  count <- 1
  left <- right <- c(0, 1) # a position, and its priority
  for (j in seq_along(key)) {
    priority <- j * golden_ratio - floor(j * golden_ratio)
    own <- c(element_at(key, j), element_at(tag, j))
    if (precedes(own, pivot)) {
      count <- count + 1
      if (precedes(low, own) && priority < left[2]) left <- c(j, priority)
    } else if (precedes(pivot, own) && precedes(own, high)) {
      if (priority < right[2]) right <- c(j, priority)
    }
  }
  c(count, left[1], right[1])
}

golden_ratio <- (1 + sqrt(5)) / 2
