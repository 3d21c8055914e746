# The names that a fit shows. A parameter that multiplies a column of a matrix
# takes that column's name.

coefficient_names <- function(ll) {
  model <- model_of(ll)
  start <- model$parameters$start
  columns <- model$data$store$columns
  design <- model$data$schema$design
  designed <- names(design)
  found <- matrix(cpp_model_coefficients(model$pointer) + 1L, nrow = 3)
  owners <- rep(seq_along(start), lengths(start))
  bare <- labels <- plain <- model$parameters$labels
  named <- integer()
  packed <- lapply(names(start), packed_names, design = design)
  is_random <- names(start) %in% model$parameters$random
  multiplying <- union(owners[found[1, ]], which(lengths(packed) > 0))
  for (owner in multiplying[!is_random[multiplying]]) {
    at <- which(owners == owner)
    pairs <- found[, found[1, ] %in% at, drop = FALSE]
    if (length(at) == 1) {
      # A number keeps its own name, unless it has a whole design to itself.
      is_own <- function(name) name %in% designed && columns[[name]]$width == 1
      is_kept <- vapply(names(columns)[pairs[2, ]], is_own, NA)
      pairs <- pairs[, is_kept, drop = FALSE]
    }
    pairs[1, ] <- pairs[1, ] - at[1] + 1L
    shape <- dim(start[[owner]]) %||% length(at)
    subscripts <- if (is.null(packed[[owner]])) {
      named_subscripts(shape, pairs, columns)
    } else {
      places <- asplit(arrayInd(seq_along(at), shape), 2)
      do.call(paste, c(packed[owner], places[-1], sep = ","))
    }
    is_named <- !is.na(subscripts)
    if (!any(is_named)) next
    at <- at[is_named]
    name <- names(start)[owner]
    labels[at] <- sprintf("%s[%s]", name, subscripts[is_named])
    bare[at] <- if (length(shape) == 1) subscripts[is_named] else labels[at]
    named <- c(named, owner)
  }
  is_clear <- length(named) == 1 && !anyDuplicated(bare) &&
    !any(bare != labels & bare %in% names(start))
  shown <- if (is_clear) bare else if (anyDuplicated(labels)) plain else labels
  shown[!is_random[owners]]
}

# For each element of a parameter, its subscripts with a column's name among
# them, or NA. Each column of `pairs` has an element, the number of the matrix
# that it multiplies, and the column of that matrix, which is 0 if the two meet
# only in a loop.
named_subscripts <- function(shape, pairs, columns) {
  subscripts <- rep(NA_character_, prod(shape))
  places <- arrayInd(seq_along(subscripts), shape)
  for (column in rev(unique(pairs[2, ]))) {
    names <- columns[[column]]$shape$names
    if (is.null(names) || anyNA(names) || !all(nzchar(names))) next
    own <- pairs[, pairs[2, ] == column & pairs[3, ] > 0, drop = FALSE]
    fits <- function(axis) {
      shape[axis] == length(names) && all(places[own[1, ], axis] == own[3, ])
    }
    axis <- Find(fits, seq_along(shape))
    if (!is.null(axis)) {
      named <- `[<-`(places, , axis, names[places[, axis]])
      subscripts <- do.call(paste, c(asplit(named, 2), sep = ","))
    } else if (length(shape) == 1) {
      own <- unique(own, MARGIN = 2)
      own <- own[, !own[1, ] %in% own[1, duplicated(own[1, ])], drop = FALSE]
      subscripts[own[1, ]] <- names[own[3, ]]
    }
  }
  subscripts
}
