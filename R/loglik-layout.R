# How a likelihood's rows are grouped and numbered.
#
# There are three numberings. The given rows are those of the user's data. The
# stored rows are those of the columns, where each group's are together and
# dropped ones are gone. The layout's own rows are the terms of the
# log-likelihood: the groups if there are any, and otherwise the stored rows.

# - `rows` is the number of the layout's rows.
# - `groups` is NULL, or has the `labels` of all groups, the `sizes` of those
#   that are stored, and `of_row`, the group of each given row.
# - `parts` is the same for the values of cuda_mle_many()'s `by`. If there are
#   groups, its `of_row` has the part of each group.
# - `shards` is NULL, or has their `names`, and how many `rows` each gave.
# - `omitted` has the original numbers of the rows or groups that were dropped,
#   and `kept` those of the layout's rows. Both may be NULL.
new_layout <- function(rows, groups = NULL, parts = NULL, shards = NULL,
                       omitted = NULL, kept = NULL) {
  if (is.null(kept) && !is.null(omitted)) {
    kept <- seq_len(rows + length(omitted))[-omitted]
  }
  list(
    rows = rows, groups = groups, parts = parts, shards = shards,
    omitted = as.vector(omitted), kept = kept
  )
}

# The `layout` of the `data`, and the `order` in which to store their `rows`,
# which is NULL if that is as they stand.
arrange_rows <- function(data, rows, schema, shards) {
  split <- function(name) {
    if (!is.null(name)) split_by_column(data, name, rows, schema$omits, shards)
  }
  groups <- split(schema$group)
  parts <- split(schema$by)
  if (!is.null(groups) && !is.null(parts)) {
    count <- length(groups$labels)
    pairs <- split_rows((parts$of_row - 1) * count + groups$of_row)
    parts$of_row <- (pairs$labels - 1) %/% count + 1
    pairs$labels <- groups$labels[(pairs$labels - 1) %% count + 1]
    groups <- pairs
  }
  if (!is.null(groups) && !is.null(shards)) {
    check_groups_are_whole(groups, shards)
  }
  if (max(0, groups$sizes) >= 1e9) {
    abort_argument("A group must have under 1e9 rows.")
  }

  codes <- if (!isTRUE((groups %||% parts)$is_sorted)) {
    (groups %||% parts)$of_row
  }
  order <- if (!isFALSE(is.unsorted(codes))) order(codes, na.last = NA)
  if (anyNA(codes)) inform_omitted(rows - length(order), rows)
  list(order = order, layout = new_layout(
    length(groups$sizes %||% order %||% seq_len(rows)), groups, parts, shards,
    kept = if (is.null(groups)) order
  ))
}

split_by_column <- function(data, name, rows, omits, shards) {
  check_has_columns(names(data), name)
  x <- unname(clean_labels(data[[name]]))
  if (!is.atomic(x) || is.complex(x) || is.raw(x) || length(x) != rows) {
    abort_argument(
      "The column {.code {name}} must have a label for each of the
       {format_count(rows)} rows, not be {describe(x)}."
    )
  }
  dim(x) <- NULL
  split <- split_rows(x)
  labelled <- sum(as.double(split$sizes))
  if (labelled < rows && (!omits || labelled == 0)) {
    row <- which.max(is.na(x)) # nolint: object_usage_linter.
    abort_argument(c(
      "The column {.code {name}} is missing in row
       {format_count(row)}{place_in_shards(shards, row)}.",
      i = if (!omits) "{.code na.action = na.omit} drops such rows."
    ))
  }
  split
}

# The sorted `labels` of `x`, their `sizes`, and the label's number `of_row`. If
# those numbers are known to be in order and to have no NA, `is_sorted` is TRUE.
split_rows <- function(x) {
  if (inherits(x, "integer64")) {
    labels <- sort(unique(x), na.last = NA)
    codes <- bit64::match(x, labels)
    sizes <- tabulate(codes, length(labels))
    return(list(labels = labels, sizes = sizes, of_row = codes))
  }
  codes <- if (is.object(x)) as.vector(unclass(x)) else x
  is_coded <- is.integer(codes) && (is.factor(x) || !is.object(x))
  counted <- if (is_coded) cpp_count_codes(codes)
  if (!is.null(counted)) {
    sizes <- counted$sizes
    labels <- which(sizes > 0)
    has_gaps <- length(labels) < length(sizes)
    codes <- if (has_gaps) cumsum(sizes > 0)[codes] else own_copy(codes)
    if (is.factor(x)) labels <- droplevels(x[match(seq_along(labels), codes)])
    return(list(
      labels = labels, sizes = sizes[sizes > 0], of_row = codes,
      is_sorted = counted$sorted
    ))
  }
  labels <- sort_labels(unique(x))
  codes <- match(codes, unclass(labels))
  if (is.factor(x)) labels <- droplevels(labels)
  list(labels = labels, sizes = tabulate(codes, length(labels)), of_row = codes)
}

# Sorting text by the locale's rules is slow, and Ctrl-C can't end it. The order
# of the bytes is quick to find, and for most identifiers it is the same.
sort_labels <- function(x) {
  if (is.character(x) && !is.object(x)) {
    x <- x[order(enc2utf8(x), na.last = NA, method = "radix")]
    if (!is.unsorted(x)) {
      return(x)
    }
  }
  sort(x)
}

check_groups_are_whole <- function(groups, shards) {
  of_row <- groups$of_row
  shard <- rep(seq_along(shards$rows), shards$rows)
  home <- shard[match(seq_along(groups$labels), of_row)]
  stray <- match(TRUE, shard != home[of_row])
  if (!is.na(stray)) {
    abort_argument(c(
      "Group {describe_entry(groups$labels[of_row[stray]])} is in both
       {shards$names[home[of_row[stray]]]} and {shards$names[shard[stray]]}.",
      i = "A group's rows must all be in one shard. If these are different
           groups, make {.arg read} give them different labels."
    ))
  }
}

# The layout with only the rows for which `stays` is TRUE.
subset_layout <- function(layout, stays) {
  groups <- layout$groups
  if (!is.null(groups)) groups$sizes <- groups$sizes[stays]
  new_layout(
    sum(stays), groups, layout$parts, layout$shards,
    omitted = sort(c(layout$omitted, original_row(layout, which(!stays)))),
    kept = original_row(layout, which(stays))
  )
}

# Repeats each element of `x`, which has one for each of the layout's rows, for
# all of that row's stored rows.
for_stored_rows <- function(layout, x) rep(x, layout$groups$sizes %||% 1)

stored_rows <- function(layout) {
  sum(as.double(layout$groups$sizes %||% layout$rows))
}

given_rows <- function(layout) {
  of_row <- (layout$groups %||% layout$parts)$of_row
  if (is.null(of_row)) layout$rows + length(layout$omitted) else length(of_row)
}

original_row <- function(layout, row) {
  if (is.null(layout$kept)) row else layout$kept[row]
}

# A value for each of the layout's rows, from `x`, which has one for each given
# row. `what` is its name.
from_given_rows <- function(layout, x, what) {
  if (!is.null(layout$groups)) {
    x <- one_for_each_group(x, layout$groups$of_row, layout$groups$labels, what)
  }
  take_rows(x, layout$kept)
}

one_for_each_group <- function(x, of_row, labels, what) {
  each <- x[match(seq_along(labels), of_row)]
  differs <- x != each[of_row] | is.na(x) != is.na(each)[of_row]
  if (any(differs, na.rm = TRUE)) {
    abort_argument(
      "{.code {what}} must be constant within a group, but changes in group
       {describe_entry(labels[of_row[which.max(differs)]])}."
    )
  }
  each
}

group_labels <- function(layout) {
  if (!is.null(layout$groups)) {
    labels <- take_rows(layout$groups$labels, layout$kept)
    texts <- as.character(labels)
    is_rounded <- is.double(labels) && !is.object(labels) &&
      anyDuplicated(texts) > 0
    if (is_rounded) sprintf("%.17g", labels) else texts
  }
}

row_noun <- function(layout) if (is.null(layout$groups)) "row" else "group"

# "row 8,113", or "group 17" by its label.
name_row <- function(layout, row) {
  number <- original_row(layout, row)
  if (is.null(layout$groups)) {
    shard <- place_in_shards(layout$shards, number)
    paste0("row ", format_count(number), shard)
  } else {
    paste("group", describe_entry(layout$groups$labels[number]))
  }
}

place_in_shards <- function(shards, row) {
  if (is.null(shards)) {
    return("")
  }
  before <- cumsum(c(0, shards$rows))
  shard <- findInterval(row - 1, before)
  paste0(
    ", which is row ", format_count(row - before[shard]), " of ",
    shards$names[shard]
  )
}
