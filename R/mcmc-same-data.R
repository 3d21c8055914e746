# Whether two cross-validations are of the same data.
#
# loo_compare() warns unless all.equal() holds for their attributes `yhash`. A
# plain hash won't do, since the response of a hand-written likelihood may be
# unknown, and must then agree with any other. So ours has a method.

# It has the number of rows or groups that were `given`, those of them that were
# `skipped`, and the moments of any known `responses`.
data_signature <- function(fit) {
  record <- fit$likelihood
  omitted <- record$omitted
  layout <- new_layout(record$rows, record[["groups"]], omitted = omitted)
  weights <- record$weights %||% rep(1, record$rows)
  copies <- whole_counts(weights) %||% as.double(weights > 0)
  # Points are compared in pairs, so their order matters. A row that counts
  # twice gets the weight that two copies of it would.
  by_position <- for_stored_rows(layout, diff(c(0, cumsum(copies))^2))
  structure(class = "rcudaenv_signature", list(
    # readRDS() then loads the package, and with it the method.
    namespace = topenv(),
    given = record$rows + length(omitted),
    skipped = sort(c(layout$omitted, original_row(layout, which(copies == 0)))),
    responses = lapply(known_responses(fit), moments, by_position)
  ))
}

known_responses <- function(fit) {
  record <- fit$likelihood
  data <- record$data[setdiff(names(record$data), names(record$design))]
  if (is.null(fit$report)) {
    code <- body(record$fn)
    return(Filter(is_numbers, outcomes(density_arguments(code), code, data)))
  }
  trials <- if (fit$report$family == "binomial") data[["n"]]
  list(data$y * (trials %||% 1))
}

# Row numbers mean nothing if one of the data sets was trimmed beforehand.
#' @method all.equal rcudaenv_signature
#' @export
all.equal.rcudaenv_signature <- function(target, current, ...) {
  if (!inherits(current, class(target))) {
    return("only one has a signature of its data")
  }
  is_shifted <- target$given == current$given &&
    !setequal(target$skipped, current$skipped)
  if (is_shifted) {
    return("their rows differ")
  }
  digest_difference(target["responses"], current["responses"]) %||% TRUE
}
