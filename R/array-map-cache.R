# Compiled functions, kept for the next call of cuda_map().
#
# An entry is valid while the function's code, and every value that the compiler
# read, are unchanged. Values are read from "homes": the environments of the
# function and of its helpers. An entry doesn't refer to the homes themselves,
# because the arrays in them could then never be collected.

max_kept_maps <- 64

kept_map <- function(fn, key) {
  code <- fingerprint(fn)
  for (entry in the$maps) {
    is_same <- identical(entry$key, key) &&
      identical(entry$code, code, num.eq = FALSE)
    if (is_same && still_holds(entry, environment(fn))) {
      return(entry$map)
    }
  }
}

keep_map <- function(fn, key, map, journal) {
  entry <- list()
  if (is_helper(fn)) entry <- reads_by_home(journal$reads, environment(fn))
  if (!is.null(entry)) {
    entry <- c(entry, list(key = key, code = fingerprint(fn), map = map))
    the$maps <- utils::head(c(list(entry), the$maps), max_kept_maps)
  }
}

fingerprint <- function(x) {
  if (is_helper(x)) call("function", formals(x), body(x)) else x
}

# Returns `groups`, which has for each home the `values` read from it, their
# `modes`, and which are `helpers`. `places` records which homes are the same
# environment. NULL if a value is too large to keep, or came from no home.
reads_by_home <- function(reads, env) {
  homes <- list(env)
  groups <- list()
  while (length(groups) < length(homes)) {
    home <- homes[[length(groups) + 1]]
    is_here <- vapply(reads, function(read) identical(read$env, home), NA)
    values <- lapply(reads[is_here], `[[`, "value")
    if (!all(vapply(values, \(x) is.function(x) || is_small(x), NA))) {
      return(NULL)
    }
    names(values) <- vapply(reads[is_here], `[[`, "", "name")
    helpers <- which(vapply(values, is_helper, NA))
    homes <- c(homes, lapply(unname(values[helpers]), environment))
    groups[[length(groups) + 1]] <- list(
      values = lapply(values, fingerprint), helpers = helpers,
      modes = vapply(reads[is_here], `[[`, "", "mode")
    )
    reads <- reads[!is_here]
  }
  if (length(reads) == 0) list(groups = groups, places = places_of(homes))
}

places_of <- function(homes) {
  lapply(homes, function(env) Position(\(home) identical(home, env), homes))
}

is_small <- function(x) {
  is_data <- function(x) {
    if (is.list(x)) all(vapply(x, is_data, NA)) else is.null(x) || is.atomic(x)
  }
  is_data(x) && utils::object.size(x) < 1e6
}

still_holds <- function(entry, env) {
  homes <- list(env)
  for (k in seq_along(entry$groups)) {
    group <- entry$groups[[k]]
    if (length(group$values) == 0) next
    values <- mget(
      names(group$values), homes[[k]], group$modes,
      ifnotfound = list(emptyenv()), inherits = TRUE
    )
    for (i in group$helpers) {
      homes <- c(homes, environment(values[[i]]))
      values[i] <- list(fingerprint(values[[i]]))
    }
    if (!identical(values, group$values, num.eq = FALSE)) {
      return(FALSE)
    }
  }
  length(homes) == 1 || identical(places_of(homes), entry$places)
}
