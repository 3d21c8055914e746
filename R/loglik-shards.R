# Data that are read in parts, and reading them in this process.

#' Data in many parts
#'
#' Describes data that are read a part at a time, such as a folder of files, as
#' the `data` of [cuda_loglik()] or [cuda_mle_many()]. The result is that of
#' all the parts' rows, in order. With [`workers`][cuda_workers],
#' each reads a run of the parts, and no process holds them all. Without, they
#' are read in turn.
#'
#' Of each part, only the columns that the model uses are kept, and those that
#' could name a bootstrap's clusters. A part may have no rows.
#'
#' @section What must agree:
#' A column that is used must be in every part, with one type: numbers, logical,
#' text, a factor, dates or times. Integers and doubles mix, and so does a
#' column that is all NA, as [read.csv()] gives for an empty one. A group must
#' lie within one part. A column of another class, such as zoo's months, keeps
#' it, and parts that differ in its attributes are joined by [c()]. Anything
#' else is an error that names the part.
#'
#' A factor has the levels of all parts. If one part has them all, in an order
#' that the others follow, that is their order, and an ordered factor needs such
#' a part. Otherwise they are sorted if each part's are, or else in order of
#' appearance. Contrasts that are set on a factor must be alike in every part.
#'
#' All parts share one `design`. Workers compute its terms that are columns,
#' `factor(x)`, or arithmetic and common functions of one row, such as `log(x)`.
#' Any other, such as `poly(x, 2)` or a difference of date-times, could depend
#' on all the rows, so its columns come to this process once. If they are too
#' large, compute it in `read`.
#'
#' @param items A vector or list with an element for each part, such as paths.
#'   Errors use its names, or its values.
#' @param read A function of one item, which returns a data frame or a named
#'   list of columns. It goes to the workers with the variables and helpers that
#'   it uses. They may have another working directory, so use full paths.
#' @returns An object of class `cuda_shards`. Nothing is read until it is used.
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
  check_required(read)
  is_sequence <- is.atomic(items) || is.list(items) && !is.data.frame(items)
  if (length(items) == 0) {
    abort_argument("{.arg items} is empty. Did a pattern match no files?")
  }
  if (!is_sequence) {
    abort_argument(
      "{.arg items} must be a vector or list with an element for each part, not
       {describe(items)}."
    )
  }
  check_function(read, "read")
  structure(list(items = items, read = read), class = "cuda_shards")
}

#' @export
print.cuda_shards <- function(x, ...) {
  count <- length(x$items)
  writeLines(cli::format_inline("<cuda_shards> {count} part{?s}"))
  writeLines(paste0("  ", utils::head(shard_names(x$items), 5)))
  if (count > 5) writeLines("  ...")
  invisible(x)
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
  about_shard(name, {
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

about_shard <- function(name, code) {
  tryCatch(code, error = function(error) {
    pass_on_time_limit(error)
    abort_argument(c("Can't read {name}.", x = "{conditionMessage(error)}"))
  })
}
