# What a kernel reports: an overflow, or the first element that fails.

report_outcome <- function(outcome, map, values, outs = NULL) {
  if (isTRUE(outcome$overflowed)) {
    return(warn_overflow())
  }
  site <- map$sites[[outcome$site]]
  element <- if (outcome$element > 0) outcome$element
  is_intact <- !any(addresses_of(values) %in% addresses_of(outs))
  rlang::abort(
    c(
      paste0(
        quote_code(site$code), " fails",
        if (!is.null(element)) paste(" at element", format_count(element)), "."
      ),
      x = fill_in(site$message, outcome$detail),
      i = if (!is.null(element) && is_intact) describe_elements(values, element)
    ),
    class = error_class("row"), row = element,
    call = entry_frame(sys.nframe())
  )
}

describe_elements <- function(values, element) {
  shown <- utils::head(values, 8)
  texts <- vapply(shown, FUN.VALUE = "", function(x) {
    describe_entry(x[[(element - 1) %% length(x) + 1]])
  })
  names <- rlang::names2(shown)
  texts <- paste0(names, ifelse(nzchar(names), " = ", ""), texts)
  paste0("There, the arguments are `", toString(texts), "`.")
}

warn_overflow <- function() {
  rlang::warn(
    "NAs produced by integer overflow",
    class = "rcudaenv_warning_range"
  )
}
