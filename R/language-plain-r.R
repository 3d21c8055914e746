# Running the user's function in plain R, to check the compiled one against it.

# What `fn` gives, as doubles, or NA where R gives no numbers. With `is_strict`,
# a warning counts as none.
r_answer <- function(fn, arguments, is_strict = FALSE) {
  # Byte-compiling a long function takes longer than all these calls.
  jit <- compiler::enableJIT(0)
  on.exit(compiler::enableJIT(jit))
  value <- tryCatch(
    withCallingHandlers(
      do.call(fn, arguments),
      warning = function(w) if (!is_strict) tryInvokeRestart("muffleWarning")
    ),
    error = pass_on_time_limit, warning = function(warning) NULL
  )
  if (inherits(value, "Matrix")) value <- as.matrix(value)
  if (is.list(value)) value <- unlist(lapply(value, unclass))
  value <- unclass(value)
  if (is_numbers(value) && length(value) > 0) as.double(value) else NA_real_
}

# Signals an error about this `row` if the kernel's `actual` result for the
# `arguments` isn't R's `expected` one, unless it is R that lost accuracy.
# `unguarded` is evaluated only if they differ: see r_lost_digits(). `heading`
# is a cli template, and `arg` names the argument that turns the check off.
check_answer <- function(fn, arguments, actual, expected, unguarded, heading,
                         row, arg, tolerance = 1e-6, env = parent.frame()) {
  is_right <- agree(actual, expected, tolerance) ||
    r_lost_digits(fn, arguments, actual, expected, unguarded)
  if (!is_right) {
    show <- function(x) toString(format(x, digits = 15, trim = TRUE))
    abort_rows(row = row, env = env, c(
      heading,
      x = sprintf("It gives %s, and R gives %s.", show(actual), show(expected)),
      i = "A kernel dispatches no methods. Does the function rely on those of a
           class, or on something that changes? Convert such values
           beforehand.",
      i = paste0("{.code ", arg, " = FALSE} skips this check.")
    ))
  }
}

# How closely R can be expected to agree, for a function with these `reads`. Its
# integrate() aims at only four digits.
check_tolerance <- function(reads) {
  is_rough <- function(read) identical(read$value, stats::integrate)
  if (is.null(Find(is_rough, reads))) 1e-6 else 1e-3
}

# Where R's answer isn't finite, the kernel's may well be better, so any passes.
agree <- function(actual, expected, tolerance = 1e-6) {
  is_close <- abs(actual - expected) <= tolerance * (1 + abs(expected))
  isTRUE(all(is_close | !is.finite(expected)))
}

# Whether a difference is due to R's rounding. `unguarded` is our result without
# the compiler's guards against underflow. R is to blame if those guards changed
# our result, or if its own result moves by as much as the difference when the
# last digits of the inputs change.
r_lost_digits <- function(fn, arguments, actual, expected, unguarded) {
  change <- function(step) {
    r_answer(fn, lapply(arguments, nudged, 1 + step)) - expected
  }
  is_as_unsteady <- function(step) {
    changes <- cbind(change(-step), change(step))
    # Over a longer step, the linear change is real, and cancels in this sum.
    if (step > 1e-15) changes <- rowSums(changes)
    isTRUE(4 * max(abs(changes)) >= max(abs(actual - expected)))
  }
  steps <- c(c(1, 4) * .Machine$double.eps, 10^-(12:7))
  is_repeatable <- identical(r_answer(fn, arguments), expected)
  is_repeatable && all(is.finite(actual[is.finite(expected)])) &&
    (!agree(unguarded, actual) || any(vapply(steps, is_as_unsteady, NA)))
}

# `x` times a `factor` near 1, except that whole numbers stay whole.
nudged <- function(x, factor) {
  if (is.double(x) && !is.object(x)) {
    x[] <- ifelse(x == round(x), round(x * factor), x * factor)
  }
  x
}

# A copy of `fn` that signals an error once its loops have taken `budget` steps,
# counted over all calls and including the helpers among its `reads`. Plain R
# could take hours over what a kernel does in a moment, and a loop may never end
# at other parameters than `start`. With `is_as_read`, the free variables have
# the values that were compiled, even if they have changed since.
with_step_limit <- function(fn, reads, is_as_read = FALSE, budget = 3e5) {
  step <- function() if ((budget <<- budget - 1) < 0) stop("Too many steps.")
  counted <- function(loop) {
    loop[[length(loop)]] <- call("{", as.call(list(step)), loop[[length(loop)]])
    loop
  }
  limited <- function(fn) {
    home <- environment(fn)
    helpers <- new.env(parent = home)
    environment(fn) <- constants <- new.env(parent = helpers)
    lapply(Filter(\(read) identical(read$env, home), reads), function(read) {
      if (is_helper(read$value)) {
        delayedAssign(read$name, limited(read$value), assign.env = helpers)
      } else if (is_as_read && !is.function(read$value)) {
        assign(read$name, read$value, constants)
      }
    })
    body(fn) <- map_calls(body(fn), c("for", "while", "repeat"), counted)
    fn
  }
  limited(fn)
}
