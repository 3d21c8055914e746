# Runs an environment phase by phase, and compares each with plain R.

#' Check an environment against plain R
#'
#' `cuda_env_check()` runs a few replicas of an environment with random actions,
#' and repeats every reset, step and observation in plain R. R is given the same
#' state and the same random numbers as the device. The check stops at the first
#' difference between the two.
#'
#' Without a `reference`, R runs the specification's own functions, and the
#' results are compared after each phase. A phase that is a kernel can't be run
#' in R, so it is not checked.
#'
#' With a `reference`, the results are compared after each whole step. The
#' reference gets the random numbers in the order in which the device's phases
#' drew them. That is phase by phase, and within a phase agent by agent, or cell
#' by cell along the rows. So `runif(n_agents)` in the reference matches a phase
#' in which every agent calls `runif(1)`.
#'
#' @inheritParams cuda_env
#' @param reference An independent version of the model to compare with. It can
#'   be another [cuda_env_spec()] with the same state, whose functions may use
#'   all of R. It can also be a function that takes a whole step of one
#'   environment. That function can have the same arguments as a `per_env()`
#'   phase. It returns a list of all the state that changes, along with `reward`
#'   and `terminated`.
#' @param steps The number of steps to take.
#' @param tolerance Two numbers agree if they differ by at most
#'   `tolerance * (1 + abs(r))`, where `r` is R's value. For floats, the
#'   tolerance is at least 1e-5.
#' @returns An object of class `cuda_env_check`. Its element `ok` says whether
#'   everything agreed. If not, its element `difference` describes the first
#'   difference. That is a list of the `step` (0 for the first reset), the
#'   `env`, the `phase`, the variable's `name` and `index`, and the two values,
#'   `device` and `r`.
#' @examples
#' walk <- cuda_env_spec(
#'   n_agents = 3, episode_length = 5, state = list(agent = list(x = 0)),
#'   step = per_agent(function(i, x) list(x = x[i] + rnorm(1)))
#' )
#' cuda_env_check(walk)
#' cuda_env_check(walk, reference = function(x) list(x = x + rnorm(3)))
#' cuda_env_check(walk, reference = function(x) list(x = x + rnorm(3, sd = 2)))
#' @export
cuda_env_check <- function(spec, reference = NULL, config = list(), n_envs = 2,
                           steps = 20, tolerance = 1e-9, device = NULL) {
  check_required(spec)
  steps <- check_size(steps, "steps", least = 0)
  check_number(tolerance, "tolerance", least = 0)
  self <- new_env(spec, n_envs, config, TRUE, device)
  check <- list2env(
    list(self = self, step = 0L, tolerance = tolerance), parent = emptyenv()
  )
  if (inherits(reference, "cuda_env_spec")) reference <- open_spec(reference)
  check$reference <- plain_reference(reference, self$spec)
  check$phases <- lapply(
    list(reset = self$reset, step = self$step), lapply, as_plain
  )
  observe <- if (inherits(reference, "cuda_env_spec")) reference$observe
  observe <- observe %||% self$spec$observe
  if (!is.null(self$fields[["obs"]])) {
    check$observe <- as_plain(c(observe, stream = random_streams[["observe"]]))
  }
  difference <- tryCatch(
    run_check(check, steps),
    rcudaenv_difference = function(found) found$difference
  )
  by_phase <- check$phases[setdiff(names(check$phases), names(check$reference))]
  kernels <- Filter(\(phase) !is.null(phase$kernel), do.call(c, by_phase))
  structure(class = "cuda_env_check", list(
    ok = is.null(difference), difference = difference, steps = steps,
    n_envs = self$n_envs, device = self$device,
    unchecked = unlist(lapply(kernels, `[[`, "label"), use.names = FALSE)
  ))
}

as_plain <- function(phase) {
  if (is.null(phase$kernel)) phase$plain <- with_our_samplers(phase$fn)
  phase
}

# The reference's `step`, and perhaps its `reset`. Each is a function of
# `values` and `draws` that returns the new values.
plain_reference <- function(reference, spec) {
  if (is.null(reference)) {
    return(list())
  }
  if (inherits(reference, "cuda_env_spec")) {
    shapes <- function(x) lapply(x$state, `[[`, "dim")[sort(names(x$state))]
    parts <- Filter(length, reference[c("step", "reset")])
    is_r <- vapply(do.call(c, parts), function(x) is.null(x$kernel), NA)
    if (!identical(shapes(reference), shapes(spec)) || !all(is_r)) {
      abort_argument(
        "{.arg reference} must have the state of {.arg spec}, and phases in R."
      )
    }
    return(lapply(parts, plain_phases, reference))
  }
  phase <- labelled_phase("env", reference, "reference")
  check_phase(spec, phase, in_step = TRUE)
  phase <- as_plain(phase)
  list(step = function(values, draws) {
    changes <- plain_results(spec, phase, values, draws)[[1]]$value
    with_changes(values, changes, c(names(spec$state), "reward", "terminated"))
  })
}

plain_phases <- function(phases, spec) {
  phases <- lapply(phases, as_plain)
  function(values, draws) {
    own <- spec$config[setdiff(names(spec$config), names(values))]
    values <- c(values, with_our_samplers(own))
    for (phase in phases) values <- plain_phase(spec, phase, values, draws)
    values
  }
}

with_changes <- function(values, changes, known) {
  if (!is.list(changes) || !all(rlang::names2(changes) %in% known)) {
    known <- toString(known)
    stop("It must return a list with names among ", known, ".", call. = FALSE)
  }
  for (name in names(changes)) {
    size <- length(values[[name]])
    if (!length(changes[[name]]) %in% c(1, size)) {
      stop("`", name, "` must have length ", size, ".", call. = FALSE)
    }
    values[[name]][] <- changes[[name]]
  }
  values
}

run_check <- function(check, steps) {
  self <- check$self
  run <- function(from, to = from) run_stages(self, self$program, from, to)
  check_reset <- function() {
    run("start")
    check_phases(check, "reset")
    run("observe")
    check_observations(check)
  }
  cuda_copy(self$arrays$.selected, TRUE)
  check_reset()
  for (step in seq_len(steps)) {
    check$step <- step
    run("select", "begin")
    check_phases(check, "step")
    run("end")
    check_observations(check)
    run("finish")
    if (any(download(self$arrays$.selected))) check_reset()
  }
}

# The values of each selected environment, with its `.env` and `.ticks`.
selected_values <- function(self) {
  names <- setdiff(public_fields(self), c("final_obs", "action_mask"))
  arrays <- Map(pull_field, name = c(names, ".ticks"), self = list(self))
  lapply(which(download(self$arrays$.selected)), function(env) {
    settings <- lapply(self$settings, function(x) {
      if (x$varies) part_of(x$value, env) else with_our_samplers(x$value)
    })
    c(
      lapply(arrays, part_of, env), settings, n_agents = self$spec$n_agents,
      .env = env
    )
  })
}

part_of <- function(x, env) {
  dim <- dim(x)[-1]
  part <- matrix(x, NROW(x))[env, ]
  if (length(dim) > 1) array(part, dim) else `names<-`(part, colnames(x))
}

check_phases <- function(check, part) {
  self <- check$self
  by_reference <- !is.null(check$reference[[part]])
  first <- after <- selected_values(self)
  draws <- lapply(first, function(values) new_draws(self$key))
  for (k in seq_along(check$phases[[part]])) {
    phase <- check$phases[[part]][[k]]
    before <- after
    run_stages(self, self$program, paste0(part, k))
    after <- selected_values(self)
    if (!is.null(phase$kernel)) next
    Map(function(before, after, draws) {
      expected <- in_plain_r(
        phase$label, plain_phase(self$spec, phase, before, draws)
      )
      if (!by_reference) compare_values(check, phase$label, after, expected)
    }, before, after, draws)
  }
  if (!by_reference) {
    return()
  }
  Map(function(first, after, draws) {
    replay_draws(draws)
    expected <- in_plain_r("`reference`", check$reference[[part]](first, draws))
    compare_values(check, paste("the", part), after, expected)
  }, first, after, draws)
}

check_observations <- function(check) {
  self <- check$self
  for (values in if (!is.null(check$observe)) selected_values(self)) {
    expected <- values
    expected$obs <- in_plain_r("`observe`", {
      draws <- new_draws(self$key)
      results <- plain_results(self$spec, check$observe, values, draws)
      do.call(rbind, lapply(results, function(x) as.double(unlist(x$value))))
    })
    compare_values(check, "`observe`", values, expected)
  }
}

in_plain_r <- function(label, code) {
  withCallingHandlers(suppressWarnings(code), error = function(error) {
    rlang::abort(
      paste0("In plain R, ", label, " fails."),
      class = error_class("argument"), parent = error,
      call = quote(cuda_env_check())
    )
  })
}

compare_values <- function(check, label, device, r) {
  for (name in intersect(public_fields(check$self), names(device))) {
    x <- device[[name]]
    y <- r[[name]][seq_along(x)]
    is_float <- check$self$fields[[name]]$type == "float"
    limit <- max(check$tolerance, if (is_float) 1e-5) * (1 + abs(y))
    agrees <- is.na(x) & is.na(y) | x == y | is.finite(y) & abs(x - y) <= limit
    first <- match(FALSE, agrees %in% TRUE & length(r[[name]]) == length(x))
    if (is.na(first)) next
    rlang::signal("", "rcudaenv_difference", difference = list(
      step = check$step, env = device$.env, phase = label, name = name,
      index = as.vector(arrayInd(first, dim(x) %||% length(x))),
      device = x[[first]], r = y[[first]]
    ))
  }
}

#' @export
print.cuda_env_check <- function(x, ...) {
  found <- x$difference
  is_partial <- length(x$unchecked) > 0
  if (x$ok) {
    writeLines(sprintf(
      "<cuda_env_check> %s agrees with %s over %d steps of %d environments.",
      if (is_partial) "What R could run" else "R", x$device, x$steps, x$n_envs
    ))
  } else {
    writeLines(sprintf(
      "<cuda_env_check> R differs after %s, at step %d of environment %d.",
      found$phase, found$step, found$env
    ))
    writeLines(sprintf(
      "`%s[%s]` is %s on %s, and %s in R.", found$name, toString(found$index),
      format(found$device, digits = 15), x$device, format(found$r, digits = 15)
    ))
  }
  if (is_partial) {
    left_out <- paste0(toString(x$unchecked), ".")
    writeLines(paste("Kernels need a `reference`, so this left out", left_out))
  }
  invisible(x)
}
