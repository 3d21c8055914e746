# Runs an environment's functions in plain R, with the device's random numbers.
# `values` is a named list of one environment's state and settings. It also has
# that environment's number as `.env`, and its `.ticks`.

# The source of random numbers for the library's samplers. It numbers the
# variates that they reserve, and remembers which call of which phase each
# belonged to. `where` is as for cpp_env_uniform().
new_draws <- function(key) {
  draws <- list2env(
    list(key = key, queue = list(), taken = 0), parent = emptyenv()
  )
  draws$start <- function(where) {
    draws$where <- where
    draws$reserved <- 0
  }
  draws$reserve <- function(n) {
    indices <- draws$taken + seq_len(n)
    draws$taken <- draws$taken + length(indices)
    if (!is.null(draws$where)) {
      numbers <- draws$reserved + seq_along(indices) - 1
      draws$queue[indices] <- lapply(numbers, function(k) c(k, draws$where))
      draws$reserved <- draws$reserved + length(indices)
    } else if (draws$taken > length(draws$queue)) {
      stop("It draws more random numbers than the device did.", call. = FALSE)
    }
    indices
  }
  draws$uniform <- function(index, attempt) {
    entry <- draws$queue[[index]]
    cpp_env_uniform(key, entry[-1], entry[1], attempt)
  }
  draws
}

# From here on, `draws` gives the same variates again, in order, to any caller.
replay_draws <- function(draws) {
  draws$start <- function(where) NULL
  draws$where <- NULL
  draws$taken <- 0
}

samplers <- c(
  "runif", "rnorm", "rexp", "rbinom", "rpois", "sample", "sample.int"
)

# `x`, with our samplers in place of R's, in its helpers too. As on the device,
# arguments are evaluated at once and in order.
with_our_samplers <- function(x, seen = new.env()) {
  if (is.list(x) && !is.object(x)) {
    return(lapply(x, with_our_samplers, seen))
  }
  if (!is.function(x)) {
    return(x)
  }
  sampler <- Find(\(name) identical(supported_functions()[[name]], x), samplers)
  if (!is.null(sampler)) {
    return(eager(our_sampler(sampler)))
  }
  if (identical(x, ifelse)) {
    return(function(test, yes, no) {
      if (length(test) != 1) list(yes, no)
      ifelse(test, yes, no)
    })
  }
  if (!is_helper(x) || any(vapply(seen$functions, identical, NA, x))) {
    return(x)
  }
  seen$functions <- c(seen$functions, x)
  on.exit(seen$functions <- seen$functions[-length(seen$functions)])
  home <- new.env(parent = environment(x))
  for (name in suppressWarnings(codetools::findGlobals(x))) {
    value <- unless_failing(get0(name, environment(x)))
    ours <- with_our_samplers(value, seen)
    if (!identical(ours, value)) home[[name]] <- ours
  }
  home$`::` <- function(package, name) {
    with_our_samplers(getExportedValue(substitute(package), substitute(name)))
  }
  body(x) <- map_calls(body(x), "function", \(f) as.call(list(eager, f)))
  environment(x) <- home
  eager(x)
}

our_sampler <- function(name) {
  sampler <- topenv()[[paste0("lib_", name)]]
  environment(sampler) <- list2env(
    list(sample.int = lib_sample.int), parent = topenv()
  )
  sampler
}

eager <- function(f) {
  force(f)
  structure(function(...) {
    list(...)
    f(...)
  }, formals = names(formals(f)))
}

call_by_name <- function(fn, values) {
  formals <- attr(fn, "formals") %||% names(formals(fn))
  do.call(fn, values[intersect(formals, names(values))], quote = TRUE)
}

# What the phase's `plain` function returns for each agent or cell, in the
# device's order.
plain_results <- function(spec, phase, values, draws) {
  dim <- c(item_dim(spec, phase$level), 1L)
  has_j <- phase$level == "cell" && "j" %in% names(formals(phase$fn))
  library_mode$draws <- draws
  on.exit(library_mode$draws <- NULL)
  lapply(seq_len(prod(dim)) - 1L, function(item) {
    row <- item %/% dim[2] + 1L
    column <- item %% dim[2] + 1L
    position <- row + (column - 1L) * dim[1]
    if (phase$level != "env") values$i <- if (has_j) row else position
    if (has_j) values$j <- column
    draws$start(c(values$.env - 1, item, values$.ticks, phase$stream))
    list(position = position, value = call_by_name(phase$plain, values))
  })
}

is_addition <- function(x) identical(names(x), c(".amount", ".at"))

plain_phase <- function(spec, phase, values, draws) {
  results <- plain_results(spec, phase, values, draws)
  changes <- unlist(recursive = FALSE, lapply(results, function(x) {
    Map(list, name = names(x$value), value = x$value, position = x$position)
  }))
  adds <- vapply(changes, function(x) is_addition(x$value), NA)
  for (change in changes[order(adds)]) {
    x <- values[[change$name]]
    value <- change$value
    if (is_addition(value)) {
      at <- if (length(value$.at) > 1) rbind(value$.at) else value$.at %||% 1
      x[at] <- x[at] + value$.amount
    } else if (length(value) > 0) {
      if (has_same_names(names(value), names(x))) value <- value[names(x)]
      x[own_positions(x, phase$level, change$position)] <- value
    }
    values[[change$name]] <- x
  }
  values
}

own_positions <- function(x, level, position) {
  switch(level,
    env = seq_along(x),
    cell = position,
    agent = seq(position, length(x), by = NROW(x))
  )
}
