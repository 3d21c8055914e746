# Turns the `state` of cuda_env_spec() into one flat list. Each element has its
# `level`, its `type`, its `dim` in one environment, its `initial` values and
# their `names`.

# The limit on agents or cells. The random generator's counter has 24 bits for
# the number of the one that draws.
max_items <- 2^24

declared_state <- function(state, n_agents, types) {
  state <- check_named_list(state, "state")
  unknown <- setdiff(names(state), c("agent", "env", "cell"))
  if (length(unknown) > 0) {
    abort_argument(c(
      "{.arg state} has {.code {unknown[1]}}, which is no level.",
      i = "Write {.code list(agent = list(...), env = list(...),
           cell = list(...))}."
    ))
  }
  declared <- list()
  for (level in names(state)) {
    values <- check_named_list(state[[level]], paste0("state$", level))
    for (name in names(values)) check_initial(values[[name]], name)
    dims <- switch(level,
      agent = Map(agent_state_dim, values, names(values), n_agents),
      env = lapply(values, function(x) {
        if (length(x) > 1) dim(x) %||% length(x)
      }),
      cell = rep(list(common_cell_dim(values)), length(values))
    )
    Map(check_field_size, names(values), dims)
    declared <- c(declared, Map(new_state, values, level, dims))
  }
  with_types(declared, types)
}

check_field_size <- function(name, dim) {
  if (prod(dim) > 1e9) {
    abort_argument(
      "{.code {name}} would have over 1e9 numbers in each environment."
    )
  }
}

check_initial <- function(x, name) {
  if (!is_numbers(x) || length(x) == 0) {
    abort_argument(c(
      "The state {.code {name}} must be numbers or logicals,
       not {describe(x)}.",
      i = if (is.factor(x) || is.character(x)) "Use integer codes."
    ))
  }
}

agent_state_dim <- function(x, name, n_agents) {
  if (!NROW(x) %in% c(1, n_agents) || length(dim(x)) > 2) {
    abort_argument(c(
      "The state {.code {name}} must have one value, or one for each of the
       {n_agents} agents, not {format_shape(dim(x) %||% length(x))}.",
      i = "For several numbers an agent, give a matrix with one row."
    ))
  }
  c(n_agents, if (is.matrix(x)) ncol(x))
}

# The dimensions of the cells. A single number suits any, unless all are single.
common_cell_dim <- function(values) {
  if (length(values) == 0) {
    return()
  }
  if (any(lengths(values) > 1)) values <- values[lengths(values) > 1]
  dims <- unique(lapply(values, function(x) dim(x) %||% length(x)))
  dim <- dims[[1]]
  if (length(dims) > 1 || length(dim) > 2 || prod(dim) > max_items) {
    abort_argument(
      "All cell state must be matrices or vectors of one shape, with at most
       {format_count(max_items)} cells, or single numbers."
    )
  }
  dim
}

new_state <- function(x, level, dim) {
  is_one_row <- level == "agent" && is.matrix(x) && nrow(x) == 1
  initial <- rep(as.vector(x), each = if (is_one_row) dim[1] else 1)
  list(
    level = level, type = typeof(x), dim = as.integer(dim),
    initial = rep_len(initial, prod(dim)),
    names = if (level == "env" && length(dim) == 1) names(x)
  )
}

with_types <- function(declared, types) {
  types <- check_named_list(types, "types")
  for (name in names(types)) {
    if (name == "obs") {
      check_type(types[[name]], real_types)
    } else if (name %in% names(declared)) {
      declared[[name]]$type <- type <- check_type(types[[name]])
      initial <- declared[[name]]$initial
      as_replicated(initial, length(initial), type, paste0("`", name, "`"))
    } else {
      abort_argument("{.arg types} names {.code {name}}, which is no state.")
    }
  }
  declared
}
