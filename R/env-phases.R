# Phases: the functions and kernels that a step or a reset is made of.

# nolint start: line_length_linter.
#' The phases of an environment
#'
#' A step of a [cuda_env_spec()] is a series of phases, and so is a reset. A
#' phase is an R function that runs for every agent, for every cell or once, in
#' each environment. It sees the state as it was when the phase began, so the
#' order of the agents can't matter.
#'
#' @section What a phase takes:
#' The names of its arguments say what it gets.
#'
#' | Argument | Is |
#' |---|---|
#' | A name in `state` | All of it, for this environment. `x[i]` is the agent's own |
#' | A name in `config` | That setting, for this environment |
#' | `i` | The agent, or the cell's position, as in `grass[i]` |
#' | `i` and `j` | The cell's row and column, as in `grass[i, j]` |
#' | `time` | 0 in a reset, and 1 in the first step |
#' | `n_agents`, `episode_length` | Those numbers |
#' | `action` | Every agent's: a vector, or a matrix if there are components |
#' | `reward` | Every agent's so far in this step, which starts at 0 |
#' | `terminated`, `truncated` | The flags so far in this step |
#'
#' The last three rows are only for steps. The function may use [cuda_language],
#' random numbers included. Variables from outside it are read once, by
#' [cuda_env()].
#'
#' As in any R code, a helper sees state and settings only if they are passed to
#' it. One that reads an outside variable in their place is refused: a variable
#' `rate` while the setting `rate` is swept, say, or the initial values `x` of
#' the state `x`.
#'
#' @section What a phase returns:
#' A named list of new values for its own level: one number for the agent's `x`,
#' say. `per_agent()` may also set `reward`, and `per_env()` may set
#' `terminated`. What is left out or `NULL` stays as it is, and different paths
#' may return different names. A vector that has its state's names is matched
#' by them.
#'
#' `add_at()` in that list adds to numeric state of any level, or to `reward`:
#' `list(fish = add_at(-catch, row[i], col[i]))`. All additions count, also to
#' one element. They follow the phase's new values, and are summed in the same
#' order on every run. A name may come several times.
#'
#' @section A kernel as a phase:
#' A kernel of a [cuda_module()] gets a block for each environment, with a
#' thread for each agent, for each cell, or just one. Its parameters are named
#' as above, without `i` and `j`. A pointer gets all environments, row-major, as
#' in `x[blockIdx.x * n_agents + threadIdx.x]`, and the kernel writes in place.
#' Discrete actions are `int` from 1, and so are `time` and logicals. Rewards,
#' settings and continuous actions are `double`. A setting that is the same in
#' all environments can go by value too, like `n_agents` and `n_envs`. If such a
#' setting is a vector, its pointer has just the one copy.
#'
#' The kernel runs on all environments, and what it writes to those that aren't
#' stepping or resetting is undone. It costs two more launches a step.
#'
#' @param fn A function, or a kernel.
#' @param args For a kernel, the names of its arguments, if its parameters have
#'   others.
#' @param threads For a kernel, the size of a block. It is needed beyond 1,024
#'   agents or cells, where the kernel must loop.
#' @param amount One number.
#' @param ... Where to add: one position, or an index for each dimension. For a
#'   single number, nothing.
#' @returns A phase. `add_at()` returns a marker for a phase's list.
#' @examples
#' fishery <- cuda_env_spec(
#'   n_agents = 5, episode_length = 20,
#'   state = list(agent = list(hold = 0), cell = list(fish = matrix(50, 2, 2))),
#'   step = list(
#'     per_agent(function(i, hold, fish) {
#'       spot <- sample.int(4, 1)
#'       catch <- 0.1 * fish[spot]
#'       list(hold = hold[i] + catch, fish = add_at(-catch, spot))
#'     }),
#'     per_cell(function(i, j, fish) list(fish = 1.05 * fish[i, j]))
#'   )
#' )
#' cuda_env_check(fishery, steps = 3)
#' @name cuda_phases
NULL
# nolint end

#' @rdname cuda_phases
#' @export
per_agent <- function(fn, args = NULL, threads = NULL) {
  new_phase("agent", fn, args, threads)
}

#' @rdname cuda_phases
#' @export
per_cell <- function(fn, args = NULL, threads = NULL) {
  new_phase("cell", fn, args, threads)
}

#' @rdname cuda_phases
#' @export
per_env <- function(fn, args = NULL, threads = NULL) {
  new_phase("env", fn, args, threads)
}

#' @rdname cuda_phases
#' @export
add_at <- function(amount, ...) {
  check_required(amount)
  list(.amount = amount, .at = c(...))
}

new_phase <- function(level, fn, args = NULL, threads = NULL) {
  if (missing(fn) || !inherits(fn, "cuda_kernel")) {
    check_closure(fn)
    if (!is.null(args) || !is.null(threads)) {
      abort_argument("{.arg args} and {.arg threads} are only for a kernel.")
    }
    phase <- list(level = level, fn = as_portable(fn))
    return(structure(phase, class = "cuda_phase"))
  }
  parameters <- kernel_parameters(fn)
  args <- args %||% parameters$names
  if (!is.character(args) || length(args) != length(parameters$names)) {
    abort_argument(
      "{.arg args} must be {length(parameters$names)} name{?s}, one for each of
       the kernel's parameters, not {describe(args)}."
    )
  }
  if (!is.null(threads)) check_size(threads, "threads", 1024)
  structure(class = "cuda_phase", list(
    level = level, kernel = fn, args = args, types = parameters$types,
    threads = threads
  ))
}

# A list of phases, each of which gets a `label` for error messages.
as_phases <- function(x, arg) {
  if (inherits(x, "cuda_phase")) x <- list(x)
  is_list <- is.null(x) || is.list(x) && !is.object(x)
  if (!is_list || !all(vapply(x, inherits, NA, "cuda_phase"))) {
    abort_argument(c(
      "{.arg {arg}} must be a phase, or a list of them.",
      i = "Wrap each function in {.fn per_agent}, {.fn per_cell} or
           {.fn per_env}."
    ))
  }
  if (length(x) > 100) abort_argument("{.arg {arg}} has over 100 phases.")
  lapply(seq_along(x), function(k) {
    `[[<-`(x[[k]], "label", sprintf("phase %d of `%s`", k, arg))
  })
}

# `observe`, `action_mask` or `active`, as a phase.
as_observer <- function(observe, arg) {
  if (is.null(observe)) {
    return()
  }
  if (inherits(observe, "cuda_phase") && observe$level == "agent") {
    observe <- observe$fn %||% observe$kernel
  }
  labelled_phase("agent", observe, arg)
}

labelled_phase <- function(level, fn, arg) {
  fn <- from_portable(fn)
  if (typeof(fn) != "closure" || inherits(fn, "cuda_kernel")) {
    abort_must_be(fn, arg, "a function written in R")
  }
  list(level = level, fn = fn, label = paste0("`", arg, "`"))
}

#' @export
print.cuda_phase <- function(x, ...) {
  print_lines(x, paste("<cuda_phase>", describe_phase(x)))
}

describe_phase <- function(phase) {
  args <- phase$args %||% names(formals(from_portable(phase$fn)))
  paste0(
    "per_", phase$level, "(", toString(args), ")",
    if (!is.null(phase$kernel)) ", a kernel"
  )
}
