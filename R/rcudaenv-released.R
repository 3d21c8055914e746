# What objects saved by earlier versions need: the internal names that they
# call, and the migrations that open_saved() runs on them. No other file uses
# these names. Each must keep its arguments and its meaning for ever.
#
# Old kernels also call abort_argument(), to refuse a call without brackets.

# Vectorised functions. The oldest have no `check`.
map_elements <- function(fn, code, values, out, device, check = TRUE) {
  apply_map(from_portable(migrate(fn)), code, values, out, device, check)
}

unwrapped <- function(x) from_portable(x)

# Portable functions of format 1.
function_in <- function(x) as.function(x)

# The unsaved variables in the formulas of fits of format 1.
lent_variable <- function(name, token) lent_value(name, token)

global_variable <- function(name, paths, hash) left_out_value(name, paths, hash)

# The specifications of built-in environments, from before they had a version.
# Today's helpers do the same, but are free to change.
clamp <- function(x, lower, upper) min(max(x, lower), upper)

wrapped_angle <- function(angle) angle - 2 * pi * floor(angle / (2 * pi) + 0.5)

change_for <- function(action, least, most, levels) {
  if (action == 1) {
    0
  } else {
    least + (action - 2) * (most - least) / max(levels - 1, 1)
  }
}

is_at_limit <- function(speed, limit) speed <= 0 || speed >= limit

# A likelihood can't be saved, but an old workspace may have one. Each of its
# methods starts by calling one of these.
abort_old_loglik <- function(...) {
  abort_as("array", c(
    "This {.cls cuda_loglik} has no data: device memory isn't saved to a file.",
    i = "Call {.fn cuda_loglik} again in this process."
  ))
}
model_sums <- model_values <- model_scores <- abort_old_loglik
is_batch <- working_device_of <- abort_old_loglik

# Old objects of every kind hold copies of those functions of ours that the
# user's code reads, and the copies call the internal functions of their day.
# This replaces each with a reference to the function of this version.
#' @export
migrate.default <- function(x) {
  seen <- character()
  renew <- function(x, name = "") {
    if (is_our_function(x)) {
      return(reference_for(x, name) %||% x)
    }
    if (typeof(x) == "list") {
      return(map_leaves(x, renew))
    }
    if (is.environment(x)) renew_variables(x)
    if (is_helper(x) || inherits(x, "formula")) renew(environment(x))
    x
  }
  renew_variables <- function(env) {
    is_shared <- nzchar(environmentName(env))
    if (is_shared || rlang::obj_address(env) %in% seen) {
      return()
    }
    seen <<- c(seen, rlang::obj_address(env))
    # Reading these would run code.
    is_skipped <- rlang::env_binding_are_active(env) |
      rlang::env_binding_are_lazy(env)
    for (name in setdiff(names(which(!is_skipped)), "...")) {
      if (rlang::is_missing(env[[name]]) || bindingIsLocked(name, env)) next
      value <- renew(env[[name]], name)
      if (!identical(value, env[[name]])) env[[name]] <- value
    }
    renew_variables(parent.env(env))
  }
  renew(x)
}

# A reference to the function of which this is an old `copy`, found under
# `name`. That is an export, or one of the two names above that a vectorised
# function calls. Those two are the only internal names that a migrated object
# gains, and it keeps them if it is saved again. Returns NULL for any other
# copy, since the others use only base R.
reference_for <- function(copy, name) {
  if (name %in% c("map_elements", "unwrapped")) {
    return(new_reference(call(":::", quote(rcudaenv), as.name(name))))
  }
  export <- export_name(copy) %||%
    if (name %in% getNamespaceExports(topenv())) name else aliased_export(copy)
  if (!is.null(export)) new_reference(export_code(export))
}

# Under another name, an export that compiled code can call is recognised by its
# arguments and by one name in its body. Where several had the same code, the
# version that saved it took it for the first.
aliased_export <- function(copy) {
  signatures <- list(
    normal_expectation = c("f, nodes, log", "lib_normal_expectation"),
    halton_normal = c("n, dim", "primes"),
    matrix_exp = c("x", "scale_and_square"),
    add_at = c("amount, ...", "amount"),
    thread_idx = c("axis", "abort_outside_kernel"),
    grid_stride = c("n, axis", "abort_outside_kernel"),
    shared_array = c("dim, type", "abort_outside_kernel"),
    sync_threads = c("", "abort_outside_kernel"),
    atomic_add = c("x, i, value", "abort_outside_kernel")
  )
  Find(x = names(signatures), function(name) {
    signatures[[name]][1] == toString(names(formals(copy))) &&
      signatures[[name]][2] %in% all.names(body(copy))
  })
}

# Format 1 describes the routine that computes TagContinuous's observations.
# Later ones have just the number of neighbours, which is 0 for all agents.
#' @export
migrate.cuda_env_spec <- function(x) { # nolint: object_name_linter.
  observer <- x[["observer"]]
  if (!is.null(observer)) {
    is_nearest <- observer$routine == "observe_nearest"
    x$tag_neighbours <- if (is_nearest) (observer$size - 1) / 7 else 0
    x$observer <- NULL
  }
  migrate.default(x)
}
