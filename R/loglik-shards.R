# Data that are read in parts, and reading them in this process.

#' Describe data that are read in parts
#'
#' Use this as the `data` of [cuda_loglik()] or [cuda_mle_many()] when the data
#' come in parts, or *shards*, such as the files in a folder. The results are
#' the same as for one data frame with the rows of all the parts, in order. With
#' [`workers`][cuda_workers], each worker reads some consecutive parts, so no
#' process has to hold all the data. Without workers, the parts are read one
#' after another.
#'
#' From each part, only the columns that the model uses are kept, along with
#' those that could identify clusters in a bootstrap. A part may have no rows.
#'
#' @section What must agree between parts:
#' Every column that the model uses must be in every part, and must have the
#' same type in each: numbers, logical values, text, a factor, dates or times.
#' Integers and doubles may be mixed. A column that is all NA matches any type,
#' since [read.csv()] gives that for an empty column. All the rows of a group
#' must be in one part. A column of another class, such as zoo's `yearmon`,
#' keeps its class, and if its attributes differ between parts, they are
#' combined with [c()]. Any other disagreement is an error that names the part.
#'
#' A factor gets the levels of all the parts. If one part has every level, and
#' the other parts' levels are in the same order, then that order is used. An
#' ordered factor must have such a part. Otherwise, the levels are sorted if
#' they are sorted in every part, and are in order of first appearance if not.
#' Any contrasts that are set on a factor must be the same in every part.
#'
#' One `design` applies to all the parts. Workers can compute the terms that are
#' plain columns, `factor(x)`, or arithmetic and common functions of a single
#' row, such as `log(x)`. Any other term, such as `poly(x, 2)` or a difference
#' of date-times, might depend on all the rows. The columns in such a term are
#' therefore copied once to the main R process. If they are too large for that,
#' compute the term in `read`.
#'
#' @param items A vector or list with an element for each part, such as the
#'   paths of files. Error messages identify a part by its name in `items`, or
#'   else by its value.
#' @param read A function that takes one element of `items`, and returns a data
#'   frame or a named list of columns. It is sent to the workers together with
#'   the variables and helper functions that it uses. The workers may have a
#'   different working directory, so use full paths.
#' @returns An object of class `cuda_shards`. No data are read until it is used.
#' @examples
#' files <- file.path(tempdir(), paste0("month-", 5:9, ".csv"))
#' Map(write.csv, split(airquality, ~Month), files)
#'
#' ll <- cuda_loglik(
#'   function(Temp, x, beta) dnorm(Temp, x %*% beta, 7, log = TRUE),
#'   cuda_shards(files, read.csv), list(beta = numeric(5)),
#'   design = list(x = ~ factor(Month))
#' )
#' ll
#' unlink(files)
#' @export
cuda_shards <- function(items, read) {
  check_required(items)
  is_sequence <- is.atomic(items) || is.list(items) && !is.data.frame(items)
  if (length(items) == 0) {
    abort_argument("{.arg items} is empty. Did a pattern match no files?")
  }
  if (!is_sequence) {
    abort_must_be(
      items, "items", "a vector or list with an element for each part"
    )
  }
  check_function(read, "read")
  structure(list(items = items, read = read), class = "cuda_shards")
}

#' @export
print.cuda_shards <- function(x, ...) {
  count <- length(x$items)
  print_lines(
    x, cli::format_inline("<cuda_shards> {count} part{?s}"),
    paste0("  ", c(utils::head(shard_names(x$items), 5), if (count > 5) "..."))
  )
}

# Such as `shard 2 ("b.csv")`.
shard_names <- function(items) {
  labels <- vapply(seq_along(items), FUN.VALUE = "", function(i) {
    name <- names(items)[i]
    item <- if (isTRUE(nzchar(name, keepNA = TRUE))) name else items[[i]]
    is_telling <- is.atomic(item) && length(item) == 1 && !isTRUE(
      is.numeric(item) && item == i
    )
    if (is_telling) paste0(" (", describe_entry(item), ")") else ""
  })
  paste0("shard ", seq_along(items), labels)
}

# The names of the columns that each shard must keep.
wanted_columns <- function(schema, weights) {
  not_columns <- names(c(schema$design, schema$parameters$start))
  c(
    setdiff(schema$arguments, not_columns),
    unlist(lapply(schema$design, function(recipe) all.vars(recipe$terms))),
    schema$group, schema$by, if (is_string(weights)) weights
  )
}

# All the rows as one data frame, `data`, and the `shards` for new_layout().
read_shards <- function(shards, wanted) {
  names <- shard_names(shards$items)
  pieces <- lapply(seq_along(names), function(i) {
    read_shard(shards$read, shards$items[[i]], names[i], wanted)
  })
  outlines <- lapply(pieces, outline_shard)
  list(
    data = bind_shards(pieces, common_columns(outlines, names, wanted)),
    shards = list(names = names, rows = vapply(outlines, `[[`, 0, "rows"))
  )
}

# A list of its number of `rows`, and the `columns` that are `wanted` or could
# name clusters.
read_shard <- function(read, item, name, wanted) {
  failed <- function(error) {
    pass_on_time_limit(error)
    abort_argument(c("Can't read {name}.", x = "{conditionMessage(error)}"))
  }
  tryCatch(error = failed, {
    data <- read(item)
    if (!is.list(data) || length(data) > 0 && is.null(names(data))) {
      stop("`read` must return a data frame, not ", describe(data), ".")
    }
    data <- as.list(data)
    used <- names(data)[is_wanted(names(data), wanted)]
    if (anyDuplicated(used)) {
      stop("It has more than one column `", used[anyDuplicated(used)], "`.")
    }
    columns <- lapply(rlang::set_names(used), function(name) {
      shard_column(data[[name]], name)
    })
    is_empty <- all(vapply(data, NROW, 0) == 0)
    rows <- if (is_empty) 0 else count_rows(columns, data)
    others <- lapply(label_columns(data, used, rows), bare_column)
    list(rows = rows, columns = c(columns, others))
  })
}

# The column keeps its class, which a design's code must see.
shard_column <- function(x, name) {
  if (is.data.frame(x)) x <- as.matrix(x)
  if (!is.atomic(x)) x <- clean_variable(x)
  clean_column(take_rows(x, integer()), name) # stops if it is of no known type
  bare_column(x)
}
