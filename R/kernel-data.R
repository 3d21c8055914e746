# Named arrays for users' own kernels, as WarpDrive's data manager has them.

#' Named data for many environments, and kernels that work on it
#'
#' `cuda_data()` keeps named arrays on a device, for use by simulations that you
#' write in CUDA C. The arrays have the layout that kernels written for
#' WarpDrive expect. To write an environment in R instead, see
#' [cuda_env_spec()].
#'
#' @section Methods:
#' * `$add(name, value, type = NULL, reset = FALSE, log = FALSE)` adds an array
#'   or a single number. R's doubles are stored as `"float"`, unless you set
#'   `type` to `"double"` or `"integer"`. Integers and logicals keep their type,
#'   and both are `int` in C. If `reset` or `log` is `TRUE`, the first dimension
#'   of `value` must be `n_envs`.
#' * `$push(name, value)` overwrites an array, and `$pull(name)` copies one to
#'   R.
#' * `$array(name)` returns the array on the device, as a [cuda_array()],
#'   without copying it.
#' * `$reset(which = NULL)` restores the initial values of the arrays that were
#'   added with `reset = TRUE`. `which` chooses the environments to reset, by
#'   their numbers or by a logical for each. It can also be an array of flags on
#'   the device, or the name of one, and then nothing is copied to R. The flags
#'   are read before anything is restored.
#' * `$log(step)` records the arrays that were added with `log = TRUE`, for a
#'   `step` from 0 to `episode_length`. The log of an array takes as much memory
#'   as `episode_length + 1` copies of it.
#' * `$pull_log(name, env = 1)` returns one environment's log as an array
#'   `[step + 1, agent, ...]`, up to the step that was logged last. Steps that
#'   were skipped are NA. Logging an earlier step than the last one starts a new
#'   episode.
#' * `$module(code, file, defines, include)` is like [cuda_module()], but also
#'   defines the macros `N_ENVS`, `N_AGENTS` and `EPISODE_LENGTH`. Unless your
#'   code has its own version, it adds the function `int
#'   get_flattened_array_index(const int* index, const int* dim, int n)`, which
#'   turns `n` indices into a position in row-major order.
#' * `$launch(kernel, args, threads, shared)` launches a kernel with a block for
#'   each environment, and by default a thread for each agent. `args` gives the
#'   names of the data to pass, and by default these are the names of the
#'   kernel's parameters. A single number is passed by value, unless the
#'   parameter is a pointer. The names `"n_envs"`, `"n_agents"`,
#'   `"episode_length"`, `"num_envs"` and `"num_agents"` are available without
#'   being added. If there are more than 1,024 agents, you must give `threads`,
#'   and each thread must loop over several agents.
#' * `$meta` is a list of `n_envs`, `n_agents` and `episode_length`.
#'
#' @section Layout:
#' In R, an array has the dimensions `[env, agent, ...]`. The device stores it
#' in row-major order, so C code reads `x[env * N_AGENTS + agent]`, counting
#' from 0. Seen in R's column-major order, that same memory has its dimensions
#' reversed, as `[..., agent, env]`. This is the shape that `$array()` returns,
#' and the shape that a `cuda_array` must have when you pass it to `$add()` or
#' `$push()`.
#'
#' @param n_envs,n_agents,episode_length The number of environments, of agents
#'   in each, and of steps in an episode. Each is a positive whole number.
#' @inheritParams cuda_memory
#' @returns An object of class `cuda_data`. Its arrays exist only in this R
#'   process, and can't be saved.
#' @examples
#' data <- cuda_data(n_envs = 2, n_agents = 3, episode_length = 10)
#' data$add("x", matrix(0, 2, 3), reset = TRUE)
#' module <- data$module("
#'   __global__ void count(float* x) {
#'     x[blockIdx.x * N_AGENTS + threadIdx.x] += 10 * blockIdx.x + threadIdx.x;
#'   }
#' ")
#' data$launch(module$count, args = "x")
#' data$reset(which = 1)
#' data$pull("x")
#' @export
cuda_data <- function(n_envs, n_agents, episode_length, device = NULL) {
  meta <- list(
    n_envs = check_size(n_envs, "n_envs"),
    n_agents = check_size(n_agents, "n_agents"),
    episode_length = check_size(episode_length, "episode_length")
  )
  self <- list2env(
    list(meta = meta, device = resolve_device(device), entries = list()),
    parent = emptyenv()
  )
  structure(class = "cuda_data", list(
    add = function(name, value, type = NULL, reset = FALSE, log = FALSE) {
      invisible(add_entry(self, name, value, type, reset, log))
    },
    push = function(name, value) invisible(push_entry(self, name, value)),
    pull = function(name) pull_entry(entry_named(self, name)),
    array = function(name) exposed(self, entry_named(self, name)),
    reset = function(which = NULL) invisible(reset_entries(self, which)),
    log = function(step) invisible(log_entries(self, step)),
    pull_log = function(name, env = 1) pull_log(self, name, env),
    module = function(code = NULL, file = NULL, defines = list(),
                      include = character()) {
      data_module(self, code, file, defines, include)
    },
    launch = function(kernel, args = NULL, threads = NULL, shared = NULL) {
      launch_on_data(self, kernel, args, threads, shared)
    },
    meta = meta, device = self$device
  ))
}

# An entry has its `array`, and perhaps its `initial` values and its `log`. A
# single number also has the `number` itself, until a kernel could change it.
add_entry <- function(self, name, value, type, reset, log) {
  check_required(name)
  check_required(value)
  if (!is_string(name) || !nzchar(name)) abort_must_be(name, "name", "one text")
  if (name %in% names(self$entries)) {
    abort_argument(c(
      "The data have {.val {name}} already.",
      i = "{.code $push()} changes its values."
    ))
  }
  if (is.data.frame(value)) value <- as.matrix(value)
  check_numbers_or_array(value, "value")
  check_flag(reset, "reset")
  check_flag(log, "log")
  type <- check_type(type %||% sub("double", "float", type_of(value)))
  dim <- dim(value) %||% length(value)
  if (is_cuda_array(value)) dim <- rev(dim)
  if ((reset || log) && dim[1] != self$meta$n_envs) {
    abort_argument(
      "To be reset or logged, {.val {name}} needs a first dimension of
       {self$meta$n_envs}, for the environments. It has {format_shape(dim)}."
    )
  }

  entry <- list2env(list(name = name), parent = emptyenv())
  entry$array <- cuda_zeros(rev(dim), type, self$device)
  entry$dimnames <- if (!is_cuda_array(value)) dimnames(value)
  entry$is_exposed <- reset || length(dim) > 1 || dim != 1
  set_entry(entry, value)
  if (reset) entry$initial <- cuda_clone(entry$array)
  if (log) {
    steps <- self$meta$episode_length + 1
    entry$log <- cuda_zeros(length(entry$array) * steps, type, self$device)
  }
  self$entries[[name]] <- entry
  self$last_launch <- NULL
}

set_entry <- function(entry, value) {
  push_replicated(entry$array, value, paste0("`", entry$name, "`"))
  entry$number <- if (!entry$is_exposed) as.vector(value)
}

push_entry <- function(self, name, value) {
  check_required(value)
  set_entry(entry_named(self, name), value)
  self$last_launch <- NULL
}

pull_entry <- function(entry) {
  values <- pull_replicated(entry$array)
  if (is.array(values)) dimnames(values) <- entry$dimnames
  values
}

# The entry's array, for code that may write to it. From then on, our own copy
# of a single `number` can't be trusted.
exposed <- function(self, entry) {
  if (!entry$is_exposed) self$last_launch <- NULL
  entry$is_exposed <- TRUE
  entry$number <- NULL
  entry$array
}

entry_named <- function(self, name) {
  check_required(name)
  entry <- if (is_string(name)) self$entries[[name]]
  if (length(entry$array) > 0 && !cpp_is_live(entry$array@pointer)) {
    abort_as("environment", c(
      "These data come from another R process, and their values are gone.",
      i = "Save what {.code $pull()} gives, and {.code $add()} it again."
    ))
  }
  entry %||% abort_argument(c(
    "The data have nothing named {describe_name(name)}.",
    i = if (length(self$entries) > 0) "They have {.val {names(self$entries)}}."
  ))
}

reset_entries <- function(self, which) {
  n_envs <- self$meta$n_envs
  if (is.character(which)) which <- entry_named(self, which)$array
  if (is_cuda_array(which)) {
    check_replicated_shape(which, n_envs, "`which`", may_be_one = FALSE)
    flags <- cuda_clone(which)
  } else if (!is.null(which)) {
    flags <- seq_len(n_envs) %in% chosen_envs(which, n_envs)
    flags <- cuda_array(flags, device = self$device)
  }
  for (entry in Filter(function(x) !is.null(x$initial), self$entries)) {
    x <- entry$array
    if (is.null(which)) {
      cpp_array_copy(entry$initial, x)
    } else {
      restore <- own_kernel(restore_flagged)
      restore[n = length(x)](x, entry$initial, flags, length(x) / n_envs)
    }
  }
}

restore_flagged <- function(x, initial, flags, size) {
  for (k in grid_stride(length(x))) {
    if (isTRUE(flags[(k - 1) %/% size + 1] != 0)) x[k] <- initial[k]
  }
}

# An entry's `log` has a copy of its array for each step, and `logged` says
# which of those are from this episode.
log_entries <- function(self, step) {
  step <- check_size(step, "step", self$meta$episode_length, least = 0)
  entries <- Filter(function(x) !is.null(x$log), self$entries)
  if (length(entries) == 0) {
    abort_argument("Nothing was added with {.code log = TRUE}.")
  }
  for (entry in entries) {
    size <- length(entry$array)
    place <- run_axis(step * size + 1, size, length(entry$log))
    cpp_array_scatter(entry$array, list(place), entry$log)
    is_new_episode <- step + 1 < length(entry$logged)
    if (is_new_episode) entry$logged <- NULL
    entry$logged[step + 1] <- TRUE
  }
}

pull_log <- function(self, name, env) {
  entry <- entry_named(self, name)
  if (is.null(entry$log)) {
    abort_argument("{.val {name}} wasn't added with {.code log = TRUE}.")
  }
  n_envs <- self$meta$n_envs
  env <- check_size(env, "env", n_envs)
  steps <- length(entry$logged)
  dim <- replicated_dim(entry$array)[-1]
  size <- prod(dim)
  axes <- list(
    run_axis(1, size, size), run_axis(env, 1, n_envs),
    run_axis(1, steps, self$meta$episode_length + 1)
  )
  part <- cuda_empty(c(rev(dim), steps), entry$log@type, self$device)
  cpp_array_gather(entry$log, axes, part)
  values <- pull_replicated(part)
  values[rep_len(is.na(entry$logged), length(values))] <- NA
  values
}

data_module <- function(self, code, file, defines, include) {
  if (is_compiled(source_bytes(code, file), file)) {
    abort_argument("Compiled code goes to {.fn cuda_module} instead.")
  }
  defines <- check_named_list(defines, "defines")
  sizes <- `names<-`(self$meta, toupper(names(self$meta)))
  taken <- intersect(names(defines), names(sizes))
  if (length(taken) > 0) {
    abort_argument("{.code {taken}} can't be in {.arg defines}: it is set.")
  }
  source <- module_source(code, file, c(sizes, defines), include, NULL)
  if (!defines_index_helper(source)) {
    helper <- system.file("cuda", "flattened_index.cuh", package = "rcudaenv")
    source$code <- paste(c(readLines(helper), source$code), collapse = "\n")
  }
  new_module(source, self$device)
}

defines_index_helper <- function(source) {
  code <- paste(c(source$lines, unlist(source$headers)), collapse = "\n")
  definition <- paste0(
    "\\b(int|long|unsigned|size_t|u?int\\d+_t|auto|__\\w+__|inline)\\s+",
    "get_flattened_array_index\\s*\\([^;{}]*\\)\\s*\\{",
    "|#\\s*define\\s+get_flattened_array_index\\b"
  )
  grepl(definition, without_comments(code), perl = TRUE)
}

# Finding the arguments takes longer than a launch, so the last call is kept.
launch_on_data <- function(self, kernel, args, threads, shared) {
  check_required(kernel)
  key <- list(kernel, args, threads, shared)
  launch <- self$last_launch
  if (!identical(key, launch$key)) {
    launch <- prepare_launch(self, kernel, args, threads, shared)
    self$last_launch <- if (launch$can_repeat) c(launch, list(key = key))
  }
  cpp_launch(kernel, launch$brackets, launch$values)
  invisible()
}

prepare_launch <- function(self, kernel, args, threads, shared) {
  check_class(kernel, "cuda_kernel", "kernel")
  parameters <- kernel_parameters(kernel)
  args <- args %||% parameters$names
  if (!is.character(args) || anyNA(args)) {
    abort_must_be(args, "args", "names of data")
  }
  check_threads_for(self$meta$n_agents, threads, "agents")
  sizes <- c(
    self$meta, num_envs = self$meta$n_envs, num_agents = self$meta$n_agents
  )
  can_repeat <- TRUE
  value_for <- function(name, type) {
    if (name %in% setdiff(names(sizes), names(self$entries))) {
      return(sizes[[name]])
    }
    entry <- entry_named(self, name)
    if (!takes_value(type) || length(entry$array) != 1) {
      return(exposed(self, entry))
    }
    can_repeat <<- can_repeat && !entry$is_exposed
    entry$number %||% as.vector(entry$array)
  }
  values <- unname(Map(value_for, args, parameters$types[seq_along(args)]))
  brackets <- list(
    quote(kernel), self$meta$n_envs, threads %||% self$meta$n_agents,
    shared = shared
  )
  list(values = values, brackets = brackets, can_repeat = can_repeat)
}

#' @export
print.cuda_data <- function(x, ...) {
  describe_entry <- function(entry) {
    paste0(
      entry$name, ": ", entry$array@type, " [",
      paste(replicated_dim(entry$array), collapse = " x "), "]",
      if (!is.null(entry$initial)) ", reset",
      if (!is.null(entry$log)) ", logged"
    )
  }
  print_lines(x, c(
    cli::format_inline(
      "<cuda_data> {x$meta$n_envs} environment{?s} of {x$meta$n_agents} ",
      "agent{?s} on {x$device}"
    ),
    vapply(environment(x$add)$self$entries, describe_entry, "")
  ))
}
