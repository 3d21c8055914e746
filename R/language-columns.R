# Columns as compiled code reads them: other packages' classes, and times.

# Other packages' columns, as R's own. Where code may compare an integer64 with
# other numbers it `is_exact`, and otherwise its own values must stay distinct.
standard_column <- function(x, name = NULL, is_exact = TRUE) {
  if (inherits(x, "integer64")) {
    integer64_as_double(x, name, is_exact)
  } else if (inherits(x, "POSIXlt")) {
    as.POSIXct(x)
  } else if (is_labelled(x)) {
    # SPSS declares some codes to mean missing.
    codes <- attr(x, "na_values")
    range <- attr(x, "na_range") %||% c(Inf, -Inf)
    x <- `attributes<-`(unclass(x), shape_of(x))
    replace(x, x %in% codes | is.numeric(x) & x >= range[1] & x <= range[2], NA)
  } else {
    x
  }
}

is_labelled <- function(x) {
  inherits(x, c("haven_labelled", "labelled")) && !is.factor(x)
}

integer64_as_double <- function(x, name, is_exact) {
  rlang::check_installed("bit64")
  numbers <- suppressWarnings(as.double(x))
  is_changed <- if (!any(abs(numbers) >= 2^53, na.rm = TRUE)) {
    FALSE
  } else if (is_exact) {
    !is.na(x) & !(suppressWarnings(bit64::as.integer64(numbers)) == x) %in% TRUE
  } else {
    duplicated(numbers) & !duplicated(x)
  }
  if (any(is_changed)) {
    abort_argument(c(
      paste(
        if (is.null(name)) "A column" else "{.code {name}}",
        "is an {.cls integer64}, and a double can't hold its
         {as.character(x[which.max(is_changed)])}."
      ),
      i = "Use {.fn factor} for identifiers. For a quantity, subtract an origin,
           or round it with {.fn as.double}."
    ))
  }
  `attributes<-`(numbers, shape_of(x))
}

time_of <- function(x) {
  if (is_time(x)) {
    list(class = setdiff(class(x), "AsIs"), units = attr(x, "units"))
  }
}

# A new column's numbers must mean what the old one's did.
match_time <- function(x, name, before) {
  kind <- function(time) {
    c(intersect(time$class, time_classes), "numeric")[1]
  }
  if (!is.null(before) && kind(time_of(x)) != kind(before$time)) {
    abort_argument(
      "The new column {.code {name}} must be {.cls {kind(before$time)}}, as the
       old one is, not {.cls {kind(time_of(x))}}."
    )
  }
  if (!is.null(before$time$units)) units(x) <- before$time$units
  x
}
