abort_row <- function(problem, boxed, detail, row, set, model) {
  number <- if (row > 0) original_row(model, row)
  rlang::abort(
    c(
      paste0(
        quote_code(boxed), " fails",
        if (row > 0) paste(" in", name_row(model, row)),
        if (set > 1) paste(" with parameter set", format_count(set)), "."
      ),
      x = fill_in(problem, detail),
      i = if (row > 0 && length(model$columns) > 0) {
        paste0("There, ", describe_row(model, row), ".")
      }
    ),
    class = error_class("row"), row = number,
    call = entry_frame(sys.nframe() - 1L)
  )
}

abort_missing <- function(model, values, bad, is_missing) {
  first <- which.max(bad)
  abort_rows(row = original_row(model, first), c(
    "The log-likelihood is {values[first]} at {.arg start} in
     {format_count(sum(bad))} of {format_count(model$rows)}
     {row_noun(model)}s.",
    i = paste0(
      "The first is {name_row(model, first)}",
      if (length(model$columns) > 0) ", where {describe_row(model, first)}", "."
    ),
    i = if (is_missing[first]) {
      "{.code na.action = na.omit} drops the {row_noun(model)}s that miss data."
    }
  ))
}

# "`y = -2` and `x = 0.4`". Missing values come first, since few are shown.
describe_row <- function(model, row) {
  values <- row_values(model, row)
  values <- utils::head(values[order(!vapply(values, anyNA, NA))], 8)
  texts <- vapply(values, describe_entry, "")
  texts <- sprintf("`%s = %s`", names(values), texts)
  sub("(.*)`, `", "\\1` and `", toString(texts))
}
