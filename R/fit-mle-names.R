# Parameters that multiply the columns of a matrix take their names.

coefficient_names <- function(model) {
  found <- matrix(cpp_model_coefficients(model$pointer) + 1L, nrow = 3)
  owners <- rep(seq_along(model$start), lengths(model$start))
  bare <- labels <- model$labels
  named <- integer()
  for (owner in unique(owners[found[1, ]])) {
    at <- which(owners == owner)
    pairs <- found[, found[1, ] %in% at, drop = FALSE]
    if (length(at) == 1) {
      # A number keeps its own name, unless it has a whole design to itself.
      is_own <- function(name) {
        name %in% names(model$design) && model$columns[[name]]$width == 1
      }
      is_kept <- vapply(names(model$columns)[pairs[2, ]], is_own, NA)
      pairs <- pairs[, is_kept, drop = FALSE]
    }
    pairs[1, ] <- pairs[1, ] - at[1] + 1L
    shape <- dim(model$start[[owner]]) %||% length(at)
    subscripts <- named_subscripts(shape, pairs, model$columns)
    is_named <- !is.na(subscripts)
    if (!any(is_named)) next
    at <- at[is_named]
    name <- names(model$start)[owner]
    labels[at] <- sprintf("%s[%s]", name, subscripts[is_named])
    bare[at] <- if (length(shape) == 1) subscripts[is_named] else labels[at]
    named <- c(named, owner)
  }
  is_clear <- length(named) == 1 && !anyDuplicated(bare) &&
    !any(bare != labels & bare %in% names(model$start))
  if (is_clear) bare else if (anyDuplicated(labels)) model$labels else labels
}

# For each element of a parameter, its subscripts with a column's name among
# them, or NA. A column of `pairs` has an element, the number of the matrix that
# it multiplies, and its place in a row of that, or 0 if a loop pairs them.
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
