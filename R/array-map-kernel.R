# Compiling a scalar function to a map's kernel, running it, and reporting what
# went wrong. cuda_map() and the arrays' operators both use these.

# A function with these `formals`, which passes them to the function `name` as
# arguments named by `tags`.
calling_function <- function(name, formals, tags = NULL, env = baseenv()) {
  rlang::new_function(
    rlang::rep_named(formals, list(rlang::missing_arg())),
    as.call(c(as.name(name), `names<-`(lapply(formals, as.name), tags))), env
  )
}

# With `is_literal`, the code is compiled without guards against underflow.
compile_map <- function(fn, arguments, real_type, device,
                        journal = new_journal(), is_literal = FALSE) {
  map <- cpp_map_compile(
    cpp_source_reader(journal), describe_closure(fn), unname(arguments),
    real_type == "float", is_literal, device
  )
  if (!is_literal) warn_of_slips(map$warnings)
  map$is_float32 <- real_type == "float"
  map$types <- replace(map$kinds, map$kinds == "double", real_type)
  Encoding(map$names) <- "UTF-8"
  map
}

run_map <- function(map, inputs, results) {
  scalars <- as.double(unlist(inputs$values[inputs$is_scalar]))
  cpp_map_run(map, scalars, inputs$values[!inputs$is_scalar], results)
}

# The `outcome` of a run is an overflow, or the first element that failed.
report_outcome <- function(outcome, map, values, outs = NULL) {
  if (isTRUE(outcome$overflowed)) {
    return(warn_overflow())
  }
  site <- map$sites[[outcome$site]]
  element <- if (outcome$element > 0) outcome$element
  is_intact <- !any(addresses_of(values) %in% addresses_of(outs))
  where <- if (!is.null(element)) paste(" at element", format_count(element))
  abort_with_text("row", row = element, c(
    paste0(quote_code(site$code), " fails", where, "."),
    x = with_detail(site$message, outcome$detail),
    i = if (!is.null(element) && is_intact) describe_elements(values, element)
  ))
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
