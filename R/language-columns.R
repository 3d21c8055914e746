# Vectors as compiled code reads them, whether they are columns or constants:
# labels, times, and the classes of other packages.

# Converts another package's column to one of R's own types. With `is_exact`, a
# double must hold each value of an integer64 exactly. Otherwise it is enough
# that different values stay different, as for identifiers.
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

# The class and units of a date or time, or NULL for any other vector.
time_of <- function(x) {
  if (is_time(x)) {
    list(class = setdiff(class(x), "AsIs"), units = attr(x, "units"))
  }
}

# `x` in the units of the column that it replaces, which is described by
# `before`. It must be the same kind of time, or none.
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

# The class of a time, and the seconds in its unit.
time_for_compiler <- function(x) {
  class <- intersect(class(x), time_classes)[1]
  unit <- switch(class, Date = "days", POSIXct = "secs", units(x))
  seconds <- as.double(as.difftime(1, units = unit), units = "secs")
  list(class = class, seconds = seconds)
}

# The attributes that one element of `x` needs in order to dispatch another
# package's methods in plain R. NULL for factors and times, which the compiler
# knows, and for bare vectors.
foreign_class <- function(x) {
  is_foreign <- is.object(x) && is.atomic(x) && !is.factor(x) && !is_time(x) &&
    !inherits(x, c("ts", "table"))
  if (is_foreign) {
    if (isS4(x) && length(attributes(x)) > 1 + length(shape_of(x))) {
      abort_argument(c(
        "A kernel can't read {describe(x)}, whose values are partly in slots.",
        i = "Convert it beforehand, as with {.fn as.numeric}."
      ))
    }
    first <- x[1]
    kept <- attributes(if (is.object(first)) first else x)
    kept[setdiff(names(kept), c("names", "dim", "dimnames"))]
  }
}

# Gives `x` the `attributes` from foreign_class().
with_class <- function(x, attributes) {
  attributes(x) <- c(attributes(x), attributes)
  asS4(x, !is.null(attr(attributes$class, "package")), complete = FALSE)
}

kind_of <- function(x) {
  if (is.factor(x)) {
    if (is.ordered(x)) "ordered" else "factor"
  } else if (is.character(x)) {
    "text"
  } else {
    typeof(x)
  }
}

labels_of <- function(x) {
  if (is.character(x)) unique(x[!is.na(x)]) else levels(x)
}

shape_for_compiler <- function(x, labels = NULL) {
  dim <- if (length(dim(x)) > 1) dim(x)
  shape <- list(kind = kind_of(x), dim = dim, names = names(x), labels = labels)
  if (is.matrix(x)) {
    shape$column_names <- colnames(x)
    # Those of a sample's rows are of no use, and would be slow to copy.
    if (nrow(x) <= 1e4) shape$row_names <- rownames(x)
  }
  shape
}

# The numbers that the compiler sees. Text becomes positions among its `labels`.
numbers_of <- function(x, labels = labels_of(x)) {
  as.double(if (is.character(x)) match(x, labels) else x)
}
