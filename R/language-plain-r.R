# Running the user's function in plain R, which is the oracle for a kernel.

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
  if (is.list(value)) value <- unlist(lapply(value, unclass))
  value <- unclass(value)
  if (is_numbers(value) && length(value) > 0) as.double(value) else NA_real_
}

# Up to `count` positions from across 1 to `n`.
across <- function(n, count = 16) unique(round(seq(1, n, length.out = count)))

# Where R's answer isn't finite, the kernel's may well be better.
agree <- function(actual, expected, tolerance = 1e-6) {
  is_close <- abs(actual - expected) <= tolerance * (1 + abs(expected))
  isTRUE(all(is_close | !is.finite(expected)))
}

# Whether it is R that lost the digits. It has if guarding against underflow is
# what changed our answer, which would otherwise be `unguarded`, or if its own
# answer is as unsteady when the last digits of the inputs change.
r_lost_digits <- function(fn, arguments, actual, expected, unguarded) {
  change <- function(step) {
    r_answer(fn, lapply(arguments, nudged, 1 + step)) - expected
  }
  is_as_unsteady <- function(step) {
    changes <- cbind(change(-step), change(step))
    # Over a longer step, only the part that isn't linear is rounding.
    if (step > 1e-15) changes <- rowSums(changes)
    isTRUE(4 * max(abs(changes)) >= max(abs(actual - expected)))
  }
  steps <- c(c(1, 4) * .Machine$double.eps, 10^-(12:7))
  is_repeatable <- identical(r_answer(fn, arguments), expected)
  is_repeatable && all(is.finite(actual[is.finite(expected)])) &&
    (!agree(unguarded, actual) || any(vapply(steps, is_as_unsteady, NA)))
}

# Whole numbers stay whole.
nudged <- function(x, factor) {
  if (is.double(x) && !is.object(x)) {
    x[] <- ifelse(x == round(x), round(x * factor), x * factor)
  }
  x
}

difference_bullets <- function(actual, expected, arg) {
  numbers <- function(x) toString(format(x, digits = 15, trim = TRUE))
  c(
    x = paste0(
      "It gives ", numbers(actual), ", and R gives ", numbers(expected), "."
    ),
    i = "A kernel dispatches no methods. Does the function rely on those of a
         class, or on something that changes? Convert such values beforehand.",
    i = paste0("{.code ", arg, " = FALSE} skips this check.")
  )
}

# The attributes that give the numbers of `x` another package's methods, for one
# element. The compiler itself knows factors and times.
foreign_class <- function(x) {
  is_foreign <- is.object(x) && is.atomic(x) && !is.factor(x) && !is_time(x) &&
    !inherits(x, c("ts", "table"))
  if (is_foreign) {
    if (isS4(x) && length(attributes(x)) > 1 + length(shape_of(x))) {
      abort_argument(c(
        "A kernel can't read {describe(x)}, whose values are partly in slots.",
        i = "Convert it beforehand, as with {.fn as.numeric}."
      ))
    }
    first <- x[1]
    kept <- attributes(if (is.object(first)) first else x)
    kept[setdiff(names(kept), c("names", "dim", "dimnames"))]
  }
}

with_class <- function(x, attributes) {
  attributes(x) <- c(attributes(x), attributes)
  asS4(x, !is.null(attr(attributes$class, "package")), complete = FALSE)
}

# A copy of `fn` that stops once its loops, with those of its helpers among the
# `reads`, have taken `budget` steps over all its calls. Plain R could take
# hours over what a kernel does in a moment, or never end away from `start`.
# With `is_as_read`, its constants have the values in `reads`, whatever has
# become of them since.
with_step_limit <- function(fn, reads, is_as_read = FALSE, budget = 3e5) {
  step <- function() if ((budget <<- budget - 1) < 0) stop("Too many steps.")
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
    body(fn) <- counting_steps(body(fn), step)
    fn
  }
  limited(fn)
}

counting_steps <- function(code, step) {
  loops <- c("for", "while", "repeat")
  if (!is.call(code) || !any(loops %in% all.names(code))) {
    return(code)
  }
  for (i in which(vapply(code, is.call, NA))) {
    code[[i]] <- counting_steps(code[[i]], step)
  }
  if (rlang::is_call(code, loops)) {
    code[[length(code)]] <- call("{", as.call(list(step)), code[[length(code)]])
  }
  code
}
