# Finding values in a vector, and the sets and counts that follow from that.

# nolint start: object_name_linter.

lib_match <- function(x, table, nomatch = NA_integer_) {
  if (is_known(list(x, table, nomatch))) {
    return(computed_in_r("match", x, table, nomatch))
  }
  found <- first_match(x, table)
  ifelse(found == 0, as.integer(nomatch), found)
}

lib_is.element <- function(el, table) el %in% table

lib_duplicated <- function(x, fromLast = FALSE) {
  if (is.array(x) || is.list(x)) refuse("It takes a vector.")
  if (fromLast) {
    rev(match(rev(x), rev(x)) < seq_along(x))
  } else {
    match(x, x) < seq_along(x)
  }
}

lib_unique <- function(x, fromLast = FALSE) unname(x[!duplicated(x, fromLast)])

lib_union <- function(x, y) unique(c(x, y))

lib_intersect <- function(x, y) unique(x[x %in% y])

lib_setdiff <- function(x, y) unique(x[!x %in% y])

lib_tabulate <- function(bin, nbins = max(1L, bin, na.rm = TRUE)) {
  bin <- as.integer(bin)
  as.integer(sapply(seq_len(nbins), function(k) sum(bin == k, na.rm = TRUE)))
}

lib_findInterval <- function(x, vec, rightmost.closed = FALSE,
                             all.inside = FALSE, left.open = FALSE) {
  vec <- bare_numbers(vec)
  if (!isFALSE(is.unsorted(vec))) stop("`vec` must be sorted, and have no NA.")
  n <- length(vec)
  interval <- function(x) {
    i <- count_passed(x, vec, left.open)
    if (n == 0) {
      return(i)
    }
    if (i == 0 && (all.inside || rightmost.closed && x == vec[1])) {
      1
    } else if (i == n && (all.inside || rightmost.closed && x == vec[n])) {
      n - 1
    } else {
      i
    }
  }
  as.integer(elementwise(interval, x))
}

lib_cut <- function(x, breaks, labels = NULL, include.lowest = FALSE,
                    right = TRUE, dig.lab = 3L, ordered_result = FALSE) {
  if (length(breaks) < 2) refuse("`breaks` must be the cut points themselves.")
  if (!is.numeric(x)) refuse("It takes numbers.")
  code <- findInterval(x, sort(breaks), include.lowest, left.open = right)
  code <- ifelse(code == 0 | code == length(breaks), NA_integer_, code)
  if (isFALSE(labels)) {
    return(code)
  }
  # Each interval has the one of its ends that it is closed at.
  ends <- if (right) sort(breaks)[-1] else head(sort(breaks), -1)
  classes <- computed_in_r(
    "cut", x = ends, breaks = breaks, labels = labels, right = right,
    include.lowest = include.lowest, dig.lab = dig.lab,
    ordered_result = ordered_result
  )
  classes[code]
}

# nolint end

# How many of the sorted `cuts` are at most `x`, or with `is_strict` below it.
count_passed <- function(x, cuts, is_strict = FALSE) {
  x <- stop_gradient(x)
  is_passed <- function(cut) if (is_strict) cut < x else cut <= x
  n <- length(cuts)
  count <- 0
  if (is_constant(n) && n <= 16) {
    for (cut in cuts) count <- count + isTRUE(is_passed(cut))
  } else {
    halvings <- floor(libm_log2(n + 0.5)) + 1
    width <- round_even(libm_pow(2, halvings))
    for (step in seq_len(halvings)) {
      width <- width / 2
      if (count + width <= n && is_passed(element_at(cuts, count + width))) {
        count <- count + width
      }
    }
  }
  if (is.na(x)) NA else count
}
