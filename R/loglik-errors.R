# Errors that name a row of the `data`, and show its values.

# The back end calls this, from beneath one of the `cpp_*()` functions. A prior
# has no `data`. A failure `is_mistake` unless other parameters may avoid it.
abort_row <- function(problem, boxed, detail, row, set, data, is_mistake) {
  if (is.null(data) && row > 0) {
    heading <- paste(quote_code(boxed), "fails in `prior`.")
    abort_with_text(
      "row", c(heading, x = with_detail(problem, detail)),
      is_mistake = is_mistake
    )
  }
  number <- if (row > 0) original_row(data$layout, row)
  abort_with_text("row", row = number, is_mistake = is_mistake, c(
    paste0(
      quote_code(boxed), " fails",
      if (row > 0) paste(" in", name_row(data$layout, row)),
      if (set > 1) paste(" with parameter set", format_count(set)), "."
    ),
    x = with_detail(problem, detail),
    i = if (row > 0 && length(data$store$columns) > 0) {
      paste0("There, ", describe_row(data, row), ".")
    }
  ))
}

# Says which term of the model isn't finite at `par`, which is `where`.
abort_infinite_term <- function(model, par, where = "`start`") {
  value <- if (!is.null(model$prior)) prior_value(model, par) else 0
  if (!is.finite(value)) abort_prior_value(model, par, value, where)
  values <- model$evaluator$values(par)
  bad <- !is.finite(values) & has_weight(model$data)
  if (!any(bad)) abort_rows("The log-likelihood overflows at {where}.")
  abort_missing(model$data, values, bad, where = where)
}

# For the rows whose `values` are `bad`.
abort_missing <- function(data, values, bad, is_missing = FALSE,
                          where = "`start`") {
  layout <- data$layout
  first <- which.max(bad)
  abort_rows(row = original_row(layout, first), c(
    "The log-likelihood is {values[first]} at {where} in
     {format_count(sum(bad))} of {format_count(layout$rows)}
     {row_noun(layout)}s.",
    i = paste0(
      "The first is {name_row(layout, first)}",
      if (length(data$store$columns) > 0) ", where {describe_row(data, first)}",
      "."
    ),
    i = if (isTRUE(is_missing[first])) {
      "{.code na.action = na.omit} drops the {row_noun(layout)}s that miss
       data."
    }
  ))
}

# "`y = -2` and `x = 0.4`". Missing values come first, since few are shown.
describe_row <- function(data, row) {
  values <- data$store$row_values(row)
  for (x in intersect(names(data$schema$design), names(values))) {
    values[[x]] <- unpacked_row(values[[x]], data$schema$design[[x]]$packing)
  }
  values <- utils::head(values[order(!vapply(values, anyNA, NA))], 8)
  texts <- vapply(values, describe_entry, "")
  texts <- sprintf("`%s = %s`", names(values), texts)
  sub("(.*)`, `", "\\1` and `", toString(texts))
}
