# Compiled functions, kept for the next call of cuda_map().
#
# An entry is for a function's code, and for what the compiler read through its
# environment. It doesn't hold that environment, whose arrays could then never
# be collected.

max_kept_maps <- 64

find_map <- function(fn, arguments, real_type, device) {
  key <- list(fingerprint(fn), arguments, real_type, device)
  for (entry in the$maps) {
    if (identical(entry$key, key, num.eq = FALSE) && still_holds(entry, fn)) {
      return(entry$map)
    }
  }
  journal <- new_journal()
  map <- compile_map(fn, arguments, real_type, device, journal)
  warn_of_slips(map$warnings)
  entry <- detached_reads(journal$reads, fn)
  if (!is.null(entry)) {
    entry <- c(entry, list(key = key, map = map))
    the$maps <- utils::head(c(list(entry), the$maps), max_kept_maps)
  }
  map
}

compile_map <- function(fn, arguments, real_type, device,
                        journal = new_journal()) {
  map <- cpp_map_compile(
    cpp_source_reader(journal), describe_closure(fn), unname(arguments),
    real_type == "float", device
  )
  map$types <- replace(map$kinds, map$kinds == "double", real_type)
  Encoding(map$names) <- "UTF-8"
  map
}

fingerprint <- function(x) {
  if (is_helper(x)) call("function", formals(x), body(x)) else x
}

# The `reads`, each with its `env` as a place among the environments of `fn` and
# its helpers, and the `places` of those, which say which are the same. NULL if
# the reads aren't worth keeping, or can't be.
detached_reads <- function(reads, fn) {
  homes <- list(environment(fn))
  for (i in seq_along(reads)) {
    read <- reads[[i]]
    home <- place_among(read$env, homes)
    if (is.na(home) || !is.function(read$value) && !is_small(read$value)) {
      return(NULL)
    }
    if (is_helper(read$value)) homes <- c(homes, environment(read$value))
    reads[[i]]$env <- home
    reads[[i]]["value"] <- list(fingerprint(read$value))
  }
  list(reads = reads, places = lapply(homes, place_among, homes))
}

place_among <- function(env, homes) {
  for (i in seq_along(homes)) if (identical(homes[[i]], env)) return(i)
  NA
}

is_small <- function(x) {
  is_data <- function(x) {
    if (is.list(x)) all(vapply(x, is_data, NA)) else is.null(x) || is.atomic(x)
  }
  is_data(x) && utils::object.size(x) < 1e6
}

still_holds <- function(entry, fn) {
  homes <- list(environment(fn))
  for (read in entry$reads) {
    value <- get0(read$name, homes[[read$env]], read$mode, ifnotfound = homes)
    if (is.call(read$value) && is_helper(value)) {
      homes <- c(homes, environment(value))
      value <- fingerprint(value)
    }
    if (!identical(value, read$value, num.eq = FALSE)) {
      return(FALSE)
    }
  }
  length(homes) == 1 || identical(lapply(homes, place_among, homes), entry$places)
}
