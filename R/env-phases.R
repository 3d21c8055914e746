# Phases: the functions and kernels that a step or a reset is made of.

# nolint start: line_length_linter.
#' The phases of an environment
#'
#' Each step of a [cuda_env_spec()] is a series of *phases*, and so is each
#' reset. A phase is an R function that runs in every environment: once for each
#' agent with `per_agent()`, once for each cell with `per_cell()`, or just once
#' with `per_env()`. It sees the state as it was when the phase began, so the
#' order of the agents makes no difference.
#'
#' @section What a phase takes:
#' The names of the function's arguments determine what it is given.
#'
#' | Argument | Value |
#' |---|---|
#' | A name in `state` | That whole variable, for this environment. `x[i]` is the agent's own value |
#' | A name in `config` | That setting, for this environment |
#' | `i` | The number of the agent, or the position of the cell, as in `grass[i]` |
#' | `i` and `j` | The row and column of the cell, as in `grass[i, j]` |
#' | `time` | The number of the step, which is 0 in a reset and 1 in the first step |
#' | `n_agents`, `episode_length` | The number of agents, and the time limit |
#' | `action` | The actions of all agents, as a vector, or as a matrix if they have several components |
#' | `reward` | The rewards of all agents so far in this step. They start at 0 |
#' | `terminated`, `truncated` | The values of those flags so far in this step |
#'
#' The arguments in the last three rows are available only in a step. The
#' function can use the parts of R that are listed in [cuda_language], including
#' random numbers. Variables from outside the function are read once, when you
#' call [cuda_env()].
#'
#' As in any R code, a helper function sees the state and the settings only if
#' you pass them to it. If a helper reads an outside variable in their place, it
#' is refused. That happens, for example, if it reads a global `rate` while the
#' setting `rate` varies between replicas, or reads a global `x` that holds the
#' initial values of the state `x`.
#'
#' @section What a phase returns:
#' A phase returns a named list of new values for the state at its own level.
#' For example, a `per_agent()` phase returns one number for its agent's `x`. A
#' `per_agent()` phase can also set `reward`, and a `per_env()` phase can set
#' `terminated`.
#'
#' State that is left out of the list, or is `NULL` in it, stays as it is.
#' Different branches of the function can return different names. If a new
#' vector has the same names as the state that it replaces, its elements are
#' matched by name.
#'
#' To add to numeric state at any level, or to `reward`, put `add_at()` in the
#' list, as in `list(fish = add_at(-catch, row[i], col[i]))`. Every addition
#' counts, even when many go to the same element, and a name can appear in the
#' list more than once. The additions are made after the phase's new values have
#' been stored, and in the same order on every run.
#'
#' @section A kernel as a phase:
#' A phase can also be a kernel from a [cuda_module()]. It is launched with a
#' block for each environment. The block has a thread for each agent, a thread
#' for each cell, or a single thread, according to the level of the phase.
#'
#' The kernel's parameters are named as in the table above, except that there is
#' no `i` or `j`. A pointer refers to the values of all environments in
#' row-major order, as in `x[blockIdx.x * n_agents + threadIdx.x]`, and the
#' kernel writes to them in place. Discrete actions are `int` and count from 1.
#' `time` and logicals are also `int`. Rewards, settings and continuous actions
#' are `double`.
#'
#' `n_agents` and `n_envs` are passed by value. A setting that is the same in
#' all environments can be passed by value too. If such a setting is a vector,
#' its pointer refers to a single copy, and not to one for each environment.
#'
#' The kernel runs on all environments. Whatever it writes to those that aren't
#' being stepped or reset is undone afterwards. Such a phase adds two launches
#' to each step.
#'
#' @param fn An R function, or a kernel.
#' @param args For a kernel, the names of the values to pass to it. They are
#'   needed only if its parameters have other names.
#' @param threads For a kernel, the number of threads in a block. You must give
#'   it if there are more than 1,024 agents or cells, and each thread must then
#'   loop over several.
#' @param amount The number to add.
#' @param ... The element to add to, as a single position or as an index for
#'   each dimension. Leave it out if the state is a single number.
#' @returns `per_agent()`, `per_cell()` and `per_env()` return a phase.
#'   `add_at()` returns a description of the addition, to put in the list that a
#'   phase returns.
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
