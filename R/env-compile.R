# Compiles a specification's functions, which gives a *model*: all that is known
# of an environment before it has arrays. new_env() lists a model's elements.
#
# A compiled phase has a `pointer` and its `stream` of random numbers. It also
# has the names of the fields that it has `changed`, or else the `names` and
# `types` of the row of numbers that it returns.

# Each kind of phase has its own stream of random numbers. Phase k of a reset or
# a step adds k to the number here. Trained networks draw from stream 3.
random_streams <- c(
  policy = 0L, observe = 1L, record = 2L, action_mask = 4L, active = 5L,
  reset = 10L, step = 120L
)

compile_env_model <- function(model) {
  spec <- model$spec
  for (part in c("reset", "step")) {
    model[[part]] <- Map(
      prepare_phase, list(model), spec[[part]],
      random_streams[[part]] + seq_along(spec[[part]]), part == "step"
    )
  }
  model <- with_spares(model)
  model <- with_observers(model)
  for (phase in c(model$reset, model$step, model$observers)) {
    check_lookalikes(model, phase)
  }
  model$has_rewards <- "reward" %in% changed_fields(model$step)
  model["random_policy"] <- list(compile_random_policy(model))
  model
}

prepare_phase <- function(model, phase, stream, in_step) {
  if (is.null(phase$kernel)) {
    compile_phase(model, phase, stream, "changes", in_step)
  } else {
    bind_kernel(model, phase, in_step)
  }
}

# Finds what a kernel of the user's gets for each argument: a field's array
# where it `takes_field`, and otherwise one of its `values`.
bind_kernel <- function(model, phase, in_step) {
  sizes <- list(n_agents = model$spec$n_agents, n_envs = model$n_envs)
  constants <- c(sizes, lapply(model$settings, `[[`, "value"))
  takes_field <- function(name, type) {
    is_constant <- isFALSE(model$settings[[name]]$varies)
    by_value <- is_constant && (is.na(type) || takes_value(type))
    if (name %in% names(sizes) || by_value) {
      return(FALSE)
    }
    if (takes_value(type) || is.null(model$fields[[name]])) {
      abort_argument(
        "{.code {name}} isn't one number for all environments, so the kernel of
         {phase$label} must take a pointer to numbers."
      )
    }
    TRUE
  }
  phase$takes_field <- as.logical(Map(takes_field, phase$args, phase$types))
  phase$values <- unname(constants[phase$args])
  may_write <- phase$takes_field & !grepl("^const ", phase$types)
  is_state <- function(name) model$fields[[name]]$kind == "state"
  phase$changed <- Filter(is_state, unique(phase$args[may_write]))
  phase$threads <- phase$threads %||% prod(item_dim(model$spec, phase$level))
  reads <- find_reads(c(function_of(phase)))
  phase$lookalikes <- lookalikes(model$spec, phase, reads, in_step)
  phase
}

# Adds a spare copy of each field that a kernel of the user's may write.
with_spares <- function(model) {
  kernels <- Filter(\(x) !is.null(x$kernel), c(model$reset, model$step))
  spares <- lapply(model$fields[changed_fields(kernels)], function(field) {
    new_field(field$type, field$dim, "output")
  })
  with_fields(model, `names<-`(spares, spare_of(names(spares))))
}

# Compiles `observe`, `action_mask` and `active`, and adds the fields that they
# write.
with_observers <- function(model) {
  spec <- model$spec
  compile <- function(name, type) {
    stream <- random_streams[[name]]
    compile_phase(model, spec[[name]], stream, "row", FALSE, type)
  }
  with_flags <- function(name, fields, size) {
    phase <- compile(name, "logical")
    if (length(phase$types) != size) {
      abort_argument(
        "{.arg {name}} must give {size} logical{?s}, not {length(phase$types)}."
      )
    }
    model$observers[[fields[1]]] <- phase
    field <- new_field("logical", c(spec$n_agents, size), "output")
    with_fields(model, rlang::rep_named(fields, list(field)))
  }
  model$observers <- list()
  if (!is.null(spec$tag_neighbours)) {
    model <- with_fields(model, obs_fields(spec, tag_obs_size(spec)))
  } else if (!is.null(spec$observe)) {
    model$observers$obs <- obs <- compile("observe", spec$obs_type)
    model <- with_fields(model, obs_fields(spec, length(obs$types), obs$names))
  }
  if (!is.null(spec$action_mask)) {
    model <- with_flags("action_mask", "action_mask", sum(spec$actions$n))
  }
  if (!is.null(spec$active)) {
    model <- with_flags("active", c(".active", ".final_active"), 1)
  }
  model
}

compile_random_policy <- function(model) {
  spec <- model$spec
  if (is.null(spec$actions)) {
    return()
  }
  make <- if (is.null(spec$action_mask)) random_policy else masked_policy
  phase <- labelled_phase("agent", make(spec$actions), "policy")
  phase$own_parts <- own_parts(model, phase$fn)
  compile_phase(model, phase, random_streams[["policy"]], "action")
}

# Compiles a rollout's policy or record. The result is used again for as long as
# the function's free variables are unchanged.
compile_for_rollout <- function(model, fn, role) {
  is_policy <- role == "policy"
  phase <- labelled_phase(if (is_policy) "agent" else "env", fn, role)
  key <- list(role, model$serial)
  compiled <- kept_map(fn, key)
  if (is.null(compiled)) {
    if (is_policy) phase$own_parts <- own_parts(model, fn)
    check_phase(model$spec, phase, in_step = TRUE)
    journal <- new_journal()
    compiled <- compile_phase(
      model, phase, random_streams[[role]], if (is_policy) "action" else "row",
      journal = journal
    )
    check_lookalikes(model, compiled)
    compiled[c("fn", "lookalikes")] <- NULL
    keep_map(fn, key, compiled, journal)
  }
  compiled
}

# The fields of which a policy gets only its own agent's part, named by
# argument.
own_parts <- function(model, fn) {
  names <- names(formals(fn))
  parts <- character()
  if ("action_mask" %in% intersect(names, names(model$fields))) {
    parts[["action_mask"]] <- "action_mask"
  }
  names <- setdiff(names, "action_mask")
  if (is.null(model$fields[["obs"]]) || length(names) == 0) {
    return(parts)
  }
  name <- if ("obs" %in% names) "obs" else names[1]
  if (name %in% visible_names(model$spec, "agent", TRUE)) {
    cli::cli_warn(class = "rcudaenv_warning_policy", c(
      "The policy's first argument gets the observation, not {.code {name}}.",
      i = "Write {.code function(obs, {name})} for both."
    ))
  }
  `[[<-`(parts, name, "obs")
}

compile_phase <- function(model, phase, stream, result, in_step = TRUE,
                          row_type = "double", journal = new_journal()) {
  items <- c(item_dim(model$spec, phase$level), 1L)
  fields <- Map(
    phase_field, model$fields, names(model$fields), phase$level, in_step
  )
  if (result == "action") {
    fields$action$own <- prod(model$fields[["action"]]$dim[-1])
  }
  request <- list(
    caller = paste0("per_", phase$level, "()"), level = phase$level,
    label = phase$label, rows = items[1], columns = items[2], fields = fields,
    arguments = phase_arguments(model, phase, in_step), result = result,
    target = match("action", names(fields), 0L), row_type = row_type
  )
  compiled <- withCallingHandlers(
    cpp_compile_phase(
      cpp_source_reader(journal), describe_closure(phase$fn), request
    ),
    rcudaenv_error_compile = function(error) blame_phase(error, phase)
  )
  warn_of_slips(compiled$warnings)
  compiled$changed <- names(fields)[compiled$changed]
  compiled$names <- `Encoding<-`(compiled$names, "UTF-8")
  compiled$lookalikes <- lookalikes(model$spec, phase, journal$reads, in_step)
  c(unclass(phase), compiled, list(stream = stream))
}

# Puts the phase's label in a compile error, and raises that.
blame_phase <- function(error, phase) {
  problem <- error$message[[1]]
  error$message[[1]] <- if (startsWith(problem, "Can't compile `fn`.")) {
    sub("`fn`", phase$label, problem, fixed = TRUE)
  } else {
    sub("`[.]($|\n)", paste0("`, in ", phase$label, ".\\1"), problem)
  }
  stop(error)
}

# This function and those below build the PhaseRequest of lower_phase.h.
phase_field <- function(field, name, level, in_step) {
  can_change <- !is.null(field$level) && (in_step || !name %in% step_names)
  own <- switch(
    level, env = prod(field$dim), cell = 1, agent = prod(field$dim[-1])
  )
  is_own <- identical(field$level, level) ||
    name %in% c("obs", "action_mask")
  list(
    name = enc2utf8(name), type = field$type, length = prod(field$dim),
    shape = field_shape(field$type, field$dim, field$names),
    own = if (is_own) own else 0,
    setter = if (can_change) paste0("per_", field$level, "()") else "",
    codes = field$codes, is_finite = field$is_finite
  )
}

field_shape <- function(type, dim, names) {
  list(
    kind = sub("float", "double", type), dim = if (length(dim) > 1) dim,
    names = names
  )
}

phase_arguments <- function(model, phase, in_step) {
  argument <- function(tag, source, constant = describe_object(NULL),
                       field = "") {
    list(
      tag = enc2utf8(tag), source = source, constant = constant,
      field = match(field, names(model$fields), 0L)
    )
  }
  names <- names(formals(phase$fn))
  parts <- Map(function(name, field) {
    own <- model$fields[[field]]
    shape <- field_shape(own$type, NULL, own$features)
    argument(if (name == "...") "" else name, "own_part", shape, field)
  }, names(phase$own_parts), phase$own_parts)
  names <- setdiff(names, names(phase$own_parts))
  names <- intersect(names, visible_names(model$spec, phase$level, in_step))
  c(parts, lapply(names, function(name) {
    setting <- model$settings[[name]]
    if (name == "i") {
      argument(name, if ("j" %in% names) "row" else "position")
    } else if (name == "j") {
      argument(name, "column")
    } else if (name == "n_agents") {
      argument(name, "constant", describe_object(model$spec$n_agents, name))
    } else if (!is.null(setting) && is_compiled_in(setting)) {
      argument(name, "constant", describe_object(setting$value, name))
    } else {
      argument(name, "field", field = name)
    }
  }))
}
