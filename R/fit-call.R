# The call that a fit saves, and running it again.

# The `call` without the data that could be in it: do.call() and bquote() put
# whole objects in a call, and data can be typed into one. An object in the
# argument `data` stays until the fit is saved. Without `keep_data`, an argument
# stays only if it is too short to be data.
compact_call <- function(call, name, keep_data) {
  call[[1]] <- if (is.function(call[[1]])) as.name(name) else call[[1]]
  for (arg in setdiff(names(call), "")) {
    x <- call[[arg]]
    is_left_out <- !keep_data && holds_data(x)
    if (inherits(x, "formula")) {
      call[[arg]] <- `attributes<-`(x, NULL)
    } else if (arg == "ll" && (is_left_out || holds_object(x))) {
      call[[arg]] <- as.name(arg)
    } else if (is_left_out) {
      call[[arg]] <- argument_stand_in(arg, NULL)
    } else if (arg == "data" && holds_object(x)) {
      call[[arg]] <- argument_stand_in(arg, x)
    } else if (is_helper(x)) {
      call[[arg]] <- self_contained(x)
    }
  }
  # A source reference holds the whole script.
  rlang::zap_srcref(call)
}

holds_data <- function(code) {
  if (is.call(code)) {
    parts <- Filter(Negate(rlang::is_missing), as.list(code))
    sum(vapply(parts, is.atomic, NA)) > 4 || any(vapply(parts, holds_data, NA))
  } else {
    !is.symbol(code) && (!is.atomic(code) || length(code) > 4)
  }
}

# Whether `code` has a part that can't have been typed.
holds_object <- function(code) {
  if (rlang::is_call(code, "function")) {
    holds_object(code[[3]])
  } else if (is.call(code)) {
    inherits(code, "formula") ||
      any(vapply(arguments_of(code), holds_object, NA))
  } else {
    !is.symbol(code) && !is.null(code) && !rlang::is_scalar_atomic(code)
  }
}

# Code to stand in for an argument, since a bare name could find some other
# variable. It evaluates `code` until the fit is saved. After that, or if `code`
# is NULL, evaluating it is an error.
argument_stand_in <- function(arg, code) {
  home <- new.env(parent = emptyenv())
  if (is.null(code)) {
    leave_out_variable(arg, NULL, NULL, home)
  } else {
    lend_variable(arg, code, home)
  }
  stand_in <- call("$", home, as.name(arg))
  if (is.call(code)) call("eval", stand_in) else stand_in
}

# The update() method of every ready-made model. It runs the fit's call again in
# the caller's frame, whose variables come before the copies that the formula
# holds.
update_ready_made <- function(object, ...) {
  call <- match.call()
  env <- parent.frame()
  terms <- check_format(object)$terms %||% .subset2(object, "formula")
  if (!is.null(terms)) {
    hidden <- if (!identical(env, globalenv())) names(env)
    environment(terms) <- graft(environment(terms), env, hidden)
  }
  call[[1]] <- quote(stats::update.default)
  call$object <- list(call = object$call, terms = terms)
  evaluates <- eval(call$evaluate %||% TRUE, env)
  check_flag(evaluates, "evaluate")
  call$evaluate <- FALSE
  updated <- with_classed_errors(eval(call, env), "Can't update the formula.")
  # Reading a fit loads the package, but doesn't attach it.
  maker <- deparse1(updated[[1]])
  if (maker %in% getNamespaceExports(topenv()) && !exists(maker, env)) {
    updated[[1]] <- call("::", quote(rcudaenv), updated[[1]])
  }
  if (evaluates) eval(updated, env) else updated
}

# A copy of the environments that a saved formula has `kept`, without the
# `hidden` names, and with `env` as their parent. A formula from the top level
# keeps the global environment.
graft <- function(kept, env, hidden) {
  if (identical(kept, globalenv())) {
    return(kept)
  }
  if (is_saved_by_name(kept)) {
    return(env)
  }
  copy <- new.env(parent = graft(parent.env(kept), env, hidden))
  for (name in setdiff(names(kept), hidden)) {
    bind_call(name, call("get", name, kept), copy)
  }
  copy
}
