# The fixed effects of a regression that is sampled, as those of centred and
# scaled columns.

# The piece (see mcmc-regression.R) for the part with this `name`.
coefficient_piece <- function(name, regression) {
  part <- regression$parts[[name]]
  design <- standardise_design(split_design(part$x), regression$shares)
  intercept <- design$intercept
  location <- if (any(intercept)) part$location else 0
  # Without an intercept, the coefficients must reach the response's level.
  reach <- sqrt(1 + ((part$location - location) / part$unit)^2)
  slope <- part$unit * reach / design$scales
  scale <- new_scale(
    slope, anchor = intercept / design$scales, location = location,
    tilt = design$centres * slope
  )
  prefix <- part_prefix(name)
  block <- new_block(
    beta_name(name), "coefficients",
    coefficient_start(part$estimates, scale, regression$is_sound),
    sprintf("%s%s", prefix, names(part$estimates)), scale, name,
    names(part$estimates)
  )
  if (sum(intercept) == 1) {
    block$classes[intercept] <- paste0(prefix, "intercept")
  }

  product <- design_product(design, reach)
  columns <- c(product$columns, list(offset = part$offset))
  constants <- c(location = location, unit = part$unit)
  suffix <- paste0("_", name)
  list(
    part = name, blocks = if (design$width > 0) list(block),
    columns = suffixed(columns, suffix),
    code = suffixed_code(product$code, c(names(columns), "beta"), suffix),
    constants = suffixed(constants[constants != c(0, 1)], suffix)
  )
}

# The `columns` and the list of `code` whose sum is the design times `beta`,
# times `factor`.
design_product <- function(design, factor) {
  columns <- code <- list()
  if (length(design$at) > 0) {
    columns$x <- scaled_by(design$dense, factor)
    beta <- elements_code(quote(beta), design$at, design$width)
    code <- list(bquote(sum(x * .(beta))))
  }
  for (k in seq_along(design$lookups)) {
    lookup <- design$lookups[[k]]
    lookup$value <- lookup$value * factor
    columns <- c(columns, suffixed(lookup, k))
    term <- list(quote(value * beta[number]))
    code <- c(code, suffixed_code(term, names(lookup), k))
  }
  list(columns = columns, code = code)
}

# The `estimates` on the sampled scale. Under separation, or on the edge of the
# possible means, they are drawn towards the model that has only an intercept.
coefficient_start <- function(estimates, scale, is_sound) {
  centred <- sum(scale$tilt / scale$slope * estimates) - scale$location
  start <- unname(estimates + scale$anchor * centred) / scale$slope
  if (is_sound) start else start * min(0.9, normal_sd / max(abs(start), 0))
}

# A matrix as `dense` columns, whose coefficients are `at` those positions, and
# `lookups`. Each of those has the `number` of a row's coefficient, and the
# `value` that multiplies it. `terms` has the term of each dense column.
split_design <- function(x) {
  terms <- attr(x, "assign") %||% seq_len(ncol(x))
  packed <- if (is_indexed(x)) pack(x)
  if (is.null(packed)) {
    check_width(ncol(x))
    dense <- unname(as.matrix(x))
    return(list(
      dense = dense, at = seq_len(ncol(x)), terms = terms, width = ncol(x)
    ))
  }
  packing <- attr(packed, "packing")
  packed <- unname(packed)
  kept <- which(packing$dense[seq_len(ncol(x$dense))] > 0)
  lookups <- lapply(length(packing$dense) + seq_len(packing$lookups), \(j) {
    list(number = packed[, j], value = packed[, j + packing$lookups])
  })
  at <- packing$dense[kept]
  list(
    dense = packed[, kept, drop = FALSE], at = at, terms = terms[at],
    width = ncol(x), lookups = lookups
  )
}

# The `design` less the `centres` of its columns and over their `scales`, which
# the result also has. It flags the columns that make up any `intercept`, which
# absorbs the centres. Centring a look-up would make it dense.
standardise_design <- function(design, shares) {
  found <- find_intercept(design)
  intercept <- seq_len(design$width) %in% found$at
  centres <- numeric(design$width)
  scales <- replace(centres + 1, intercept, found$sum)
  for (j in seq_along(design$at)) {
    at <- design$at[j]
    x <- design$dense[, j]
    if (!intercept[at]) {
      scales[at] <- column_scale(x, shares)
      if (any(intercept)) centres[at] <- sum(shares * x)
    }
    design$dense[, j] <- (x - centres[at]) / scales[at]
  }
  for (k in seq_along(design$lookups)) {
    number <- design$lookups[[k]]$number
    value <- design$lookups[[k]]$value
    if (all(value %in% 0:1)) next
    own <- sort(unique(number[value != 0]))
    moments <- rowsum(shares * cbind(value, value^2), number)
    moments <- moments[match(own, sort(unique(number))), , drop = FALSE]
    scales[own] <- positive_or_one(sqrt(pmax(moments[, 2] - moments[, 1]^2, 0)))
    design$lookups[[k]]$value <- value / scales[number]
  }
  c(design, list(centres = centres, scales = scales, intercept = intercept))
}

# The standard deviation of a rare level's indicator is tiny, and would leave
# its coefficient with almost no prior. So two values have their difference.
column_scale <- function(x, shares) {
  counted <- x[shares > 0]
  ends <- range(counted)
  positive_or_one(if (ends[1] == ends[2]) {
    abs(ends[1])
  } else if (all(counted == ends[1] | counted == ends[2])) {
    diff(ends)
  } else {
    weighted_sd(x, shares)
  })
}

# The columns of a term that have the same `sum` in every row, and where they
# are `at`. Beside a plain intercept, that finds the factor in `y ~ 0 + f`.
find_intercept <- function(design) {
  for (term in unique(design$terms)) {
    is_own <- design$terms == term
    sums <- range(rowSums(design$dense[, is_own, drop = FALSE]))
    if (diff(sums) < 1e-14 * abs(sums[1])) {
      return(list(at = design$at[is_own], sum = sums[1]))
    }
  }
  whole <- Find(function(lookup) all(lookup$value == 1), design$lookups)
  list(at = unique(whole$number), sum = 1)
}
