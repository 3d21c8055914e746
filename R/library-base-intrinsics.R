# The files library-*.R hold the R code that the compiler inlines into kernels
# and differentiates. In compiled code `lib_NAME()` replaces R's `NAME()`. Each
# group of files uses only those before it:
#
# 1. library-base-*: the intrinsics, and small numerical tools.
# 2. library-math-*: R's mathematical functions of single numbers.
# 3. library-linear-*: vectors, matrices and linear algebra.
# 4. library-stats-*: distributions, random draws and integrals.
#
# A kernel runs in quick mode first, and again in exact mode if any result is
# NaN or infinite. So `quick_*()` may give NaN wherever it would be wrong, and
# `exact_*()` must give R's answer everywhere.
#
# This file has the intrinsics, which the compiler implements itself (in
# src/compiler/frontend/builtins/). Their bodies here serve only to run the
# library as plain R, in the mode that `library_mode` holds.

library_mode <- list2env(list(quick = FALSE, constant = FALSE))

# Applies the scalar function `f`, with recycling.
elementwise <- function(f, ...) {
  if (any(lengths(list(...)) == 0)) {
    return(numeric())
  }
  as.double(mapply(f, ..., USE.NAMES = FALSE))
}

# Only one of the two arguments is compiled.
quick_or_exact <- function(quick, exact) {
  if (library_mode$quick) quick else exact
}

# Calls `f` on numbers, vectors and matrices. It is compiled once, not inlined,
# and in exact mode, and it can't `stop()`. `pullback` declares its derivative,
# as a function of vectors must. That takes the same arguments, then the value
# of `f` and the adjoint of that value. It gives a list of the adjoints of the
# first arguments. The others have no derivatives.
outlined <- function(f, ..., pullback) {
  if (library_mode$quick) {
    list(...) # The arguments belong to the caller's mode.
    library_mode$quick <- FALSE
    on.exit(library_mode$quick <- TRUE)
  }
  f(...)
}

# Whether the compiler knows the number `x`.
is_constant <- function(x) library_mode$constant

# A constant bound for the extent `n`. If `n` follows from a group's size, this
# is its value in the largest group. Otherwise it is the size of that group.
most_rows <- function(n) n

# Whether a user's kernel holds `x` as an integer.
is_index <- function(x) FALSE

bit_and <- function(x, y) bitwAnd(x, y)

bit_shift <- function(x, y) ifelse(y < 0, bitwShiftR(x, -y), bitwShiftL(x, y))

# `x`, with derivative 0.
stop_gradient <- function(x) x

# The derivative of `value` as all that is outside the loop of `point` moves in
# some direction. It is 0 in a kernel that computes no derivatives.
slope_beside <- function(value, point) 0

# `x > y`, but a tie is broken as one in the user's own code would be.
exceeds <- function(x, y) x > y

# A distribution function of the scalars in the dots. The compiler may call
# `tail` again for the other tail, where `is_high` says that this keeps digits.
probability <- function(tail, is_high, lower, log_p, ...) {
  tail(..., lower, log_p)
}

# Whether the compiler knows `x` to be a value of probability().
is_probability <- function(x) FALSE

# The difference `x`. If it is of two probabilities near 1, the compiler
# computes it from their other tails.
by_tails <- function(x) x

# If the compiler sees that `x` is `a / b`, this is `b / a`, which has
# derivatives even where `x` is infinite. Otherwise it is 0.
inverted_quotient <- function(x) 0

# A compile-time error, which quotes the user's call.
refuse <- function(text) {
  rlang::abort(text, class = error_class("argument"), call = parent.frame())
}

# On most processors this is one instruction, which rounds once.
multiply_add <- function(x, y, z) x * y + z

# A cheap `1 / x`, which in quick mode needs an ordinary `x`.
reciprocal <- function(x) {
  ordinary <- isTRUE(abs(x) > 1e-300 & abs(x) < 1e300)
  if (ordinary || !library_mode$quick) 1 / x else NaN
}

round_even <- function(x) round(x)

polygamma <- function(n, x) psigamma(x, n)

# For whole numbers from 0 up.
whole_quotient <- function(x, y) x %/% y

whole_remainder <- function(x, y) x %% y

# The position of a matrix's cell. All count from 0.
whole_cell <- function(row, column, rows) row + column * rows

# Whether the compiler would keep `x` in an array, and not in registers.
is_large <- function(x) FALSE

# Whether `x` is in a prior, and is left to the host's routines.
is_huge <- function(x) FALSE

# Whether `x` is from compiled_sparse().
holds_sparse <- function(x) identical(names(x)[1], ".pattern")

# The matrix that the host's routine gives. This must be the whole body of an
# outlined function, whose arguments the dots pass on.
routine <- function(name, rows, columns, ...) stop("Only a prior has routines.")

# f(1) + ... + f(n), with one copy of the code of `f`.
sum_in_loop <- function(n, f) sum(vapply(seq_len(n), f, numeric(1)))

# Whether the compiler knows all of the vector or list `x`.
is_known <- function(x) library_mode$constant

# Calls one of R's functions or the package's while compiling, on known values.
computed_in_r <- function(what, ...) {
  get(what, topenv(), mode = "function")(...)
}

# is.na(x), except that quick mode gives up where `x` may be NaN only because a
# quick formula did.
is_surely_missing <- function(x) is.na(x)

# match(), with 0 where there is no match.
first_match <- function(x, table) match(x, table, 0L)

# Whether `x` is a vector or a list with no attribute but names.
is_bare <- function(x) is.vector(x)

# An attribute that has no meaning to R.
own_attribute <- function(x, name) attr(x, name, exact = TRUE)
with_own_attribute <- function(x, name, value) `attr<-`(x, name, value)

# A matrix's names.
names_of_rows <- function(x) dimnames(x)[[1]]
names_of_columns <- function(x) dimnames(x)[[2]]
named_matrix <- function(x, rows, columns) `dimnames<-`(x, list(rows, columns))

# Numbers, without their names and dimensions.
bare_numbers <- function(x) as.vector(x)

# `x[f(1:n)]`, with no check of the subscripts.
rearrange <- function(x, n, f) x[vapply(seq_len(n), f, numeric(1))]

# f(x[1], x[2]), then f of that and x[3], and so on, after x[1] itself.
running <- function(f, x, neutral) Reduce(f, x, neutral, accumulate = TRUE)[-1]

# as.integer(), but keeping names and dimensions.
as_integers <- function(x) `storage.mode<-`(x, "integer")

replace_missing <- function(x, value) ifelse(is.na(x), value, x)

as_function <- function(f) match.fun(f)

# `n` new indices, one for each variate. A variate is a function of the uniforms
# that its index gives for attempts 0, 1 and so on. Whoever runs an environment
# in plain R sets `draws`.
reserve_draws <- function(n) library_mode$draws$reserve(n)

draw_uniform <- function(index, attempt) {
  elementwise(library_mode$draws$uniform, index, attempt)
}

# The rest are functions of C's maths library.

fmod <- function(x, y) {
  if (!is.finite(x) || is.na(y) || y == 0) {
    return(NaN)
  }
  # Long division in binary, where every subtraction is exact.
  rest <- abs(x)
  multiple <- abs(y)
  while (2 * multiple <= rest) multiple <- 2 * multiple
  while (rest >= abs(y)) {
    if (rest >= multiple) rest <- rest - multiple
    multiple <- multiple / 2
  }
  sign(x) * rest
}

erfc <- function(x) 2 * stats::pnorm(-sqrt(2) * x)

libm_log <- function(x) log(x)

libm_log2 <- function(x) log2(x)

libm_log10 <- function(x) log10(x)

libm_log1p <- function(x) log1p(x)

libm_expm1 <- function(x) expm1(x)

libm_lgamma <- function(x) lgamma(x)

libm_gamma <- function(x) if (isTRUE(x == 0)) 1 / x else gamma(x)

libm_pow <- function(x, y) {
  if (isTRUE(x < 0 & is.infinite(y) | x == -Inf & y != floor(y))) x <- -x
  x^y
}
