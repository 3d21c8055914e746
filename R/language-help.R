#' The R that a kernel can run
#'
#' [cuda_loglik()], [cuda_map()], [cuda_kernel()] and [cuda_env()] compile the
#' part of R that is listed here. They give R's number, or refuse with your
#' expression quoted. The exceptions are under "Differences from R". For
#' `cuda_map()` a row is an element, and for the last two a thread.
#'
#' @section Control flow:
#' * `{`, `(`, and assignment with `<-` or `=`.
#' * `if`, `ifelse`, `&&`, `||`, and `switch` on a number or text.
#' * `for`, `while`, `repeat`, `break`, `next` and `return`. A loop's bounds may
#'   come from the data.
#' * `stop` and `stopifnot`, which give an error that names the row.
#' * Your own functions, inner functions and functions as arguments, with
#'   defaults, dots, and named or partly named arguments. `missing`, `::`,
#'   `identity` and `invisible`.
#'
#' A function is known by what it is, not by its name: an alias of `dnorm`
#' works, and so does your own function of that name. Other variables are
#' constants, read once.
#'
#' @section Numbers:
#' * Arithmetic: `+`, `-`, `*`, `/`, `^`, `%%`, `%/%`.
#' * Comparison and logic: `==`, `!=`, `<`, `<=`, `>`, `>=`, `!`, `&`, `|`,
#'   `xor`, `%in%`, `isTRUE`, `isFALSE`.
#' * Tests: `is.na`, `anyNA`, `is.nan`, `is.finite`, `is.infinite`, `is.null`,
#'   `is.double`.
#' * Bits: `bitwAnd`, `bitwOr`, `bitwXor`, `bitwNot`, `bitwShiftL`,
#'   `bitwShiftR`.
#' * Conversion: `as.numeric`, `as.double`, `as.integer`, `as.logical`.
#' * Rounding: `abs`, `sign`, `floor`, `ceiling`, `trunc`, `round`, `signif`.
#' * Powers: `sqrt`, `exp`, `expm1`, `log`, `log1p`, `log2`, `log10`.
#' * Trigonometry: `sin`, `cos`, `tan`, `sinpi`, `cospi`, `tanpi`, `asin`,
#'   `acos`, `atan`, `atan2`, `sinh`, `cosh`, `tanh`, `asinh`, `acosh`, `atanh`.
#' * Special functions: `gamma`, `lgamma`, `digamma`, `trigamma`, `beta`,
#'   `lbeta`, `choose`, `lchoose`, `factorial`, `lfactorial`.
#'
#' @section Distributions:
#' These take all their arguments but `ncp`, and have derivatives in every
#' continuous one, shapes included.
#'
#' * Continuous: `dnorm`, `pnorm`, `qnorm`, `dlnorm`, `plnorm`, `dlogis`,
#'   `plogis`, `qlogis`, `dexp`, `pexp`, `dgamma`, `pgamma`, `dchisq`, `pchisq`,
#'   `dbeta`, `pbeta`, `dt`, `pt`, `dcauchy`, `pcauchy`, `dweibull`, `pweibull`,
#'   `dunif`, `punif`.
#' * Counts: `dbinom`, `pbinom`, `dpois`, `ppois`, `dgeom`, `pgeom`, `dnbinom`,
#'   `pnbinom`.
#'
#' @section Vectors, matrices and lists:
#' * Making vectors: `c`, `:`, `seq`, `seq.int`, `seq_len`, `seq_along`, `rep`,
#'   `rep_len`, `rev`, `head`, `tail`, `replace`, `numeric`, `double`,
#'   `integer`, `logical`, `vector`, `as.vector`, `names<-`, `unname`.
#' * Subscripts: `[`, `[[`, `[<-` and `[[<-`, by positive or negative numbers,
#'   logicals, a vector's names, or a matrix of coordinates.
#' * Summaries: `length`, `sum`, `prod`, `mean`, `min`, `max`, `any`, `all`,
#'   `var`, `sd`, `which`, `which.min`, `which.max`.
#' * Along a vector: `pmin`, `pmax`, `cumsum`, `cumprod`, `cummin`, `cummax`,
#'   `diff`, `sapply`, `vapply`.
#' * Matrices: `matrix`, `as.matrix`, `rbind`, `cbind`, `diag`, `diag<-`, `dim`,
#'   `dim<-`, `nrow`, `ncol`, `NROW`, `NCOL`, `t`, `drop`, `%*%`, `crossprod`,
#'   `tcrossprod`, `outer`, `rowSums`, `colSums`, `rowMeans`, `colMeans`.
#' * Square matrices of up to 16 rows: `solve`, `backsolve`, `forwardsolve`,
#'   `chol`, `chol2inv`, `det`, `determinant`, `matrix_exp`.
#' * Integrals: `normal_expectation`, `halton_normal`.
#' * Lists: `list` and `$`.
#' * Factors and text: `levels`, `nlevels`, `as.character`. A factor is its code
#'   as an index or a number, and its label in a comparison.
#'
#' @section Lengths that vary:
#' A vector's length may differ from row to row, as in `seq_len(n)` or
#' `x[x > 0]`. So may a group's vectors, and the rows of its matrices. There is
#' no memory to keep these in, so an element is computed where it is read.
#'
#' Their elements can be replaced. A `for` loop with no `break` or `return` can
#' fill one upwards, as in `for (t in 2:n) h[t] <- a * h[t - 1]`, or a matrix by
#' rows or columns. Meanwhile it reads that vector only at a constant, or at its
#' counter plus a constant.
#'
#' One that is filled, cumulated or selected by logicals is quick to read
#' forwards, element after element. Reading it otherwise, or replacing scattered
#' elements by a vector, takes time in the square of the length.
#'
#' If no group has over 16 rows, `solve`, `chol`, `det` and their kin take a
#' matrix with a row and column for each. Every group then costs as much as the
#' largest, and compiling slows steeply beyond about 6.
#'
#' In a [cuda_kernel()] or an environment they can't be assigned to, and
#' cumulating or selecting always takes that long.
#'
#' @section Only in `cuda_kernel()`:
#' * Assigning to the elements of an argument in place.
#' * [cuda_threads]: `thread_idx`, `block_idx`, `block_dim`, `grid_dim`,
#'   `global_idx`, `grid_size`, `grid_stride`, `shared_array`, `sync_threads`,
#'   `atomic_add`, `atomic_min`, `atomic_max`, `print`, `cat`.
#'
#' There, the dimensions of an argument aren't known until the launch. So `t`,
#' `%*%` and others that make a matrix take its rows or columns, not all of it.
#' A vector that is assigned into, or that a loop carries, needs a length that
#' is known sooner: write `m[i, 1:3]` and `numeric(3)`, not `m[i, ]` and
#' `numeric(ncol(m))`. The 3 can be a variable from outside the function.
#'
#' For random numbers, pass an array from [cuda_runif()] or [cuda_rnorm()]. For
#' a factor, pass its codes.
#'
#' @section Only in an environment:
#' The functions of a [cuda_env_spec()] can `print` and `cat`, and draw with
#' `runif`, `rnorm`, `rexp`, `rbinom`, `rpois`, `sample.int` and `sample`. A
#' sample by `prob` without replacement needs a `size` that is known when it is
#' compiled. Other samples without replacement take time in the square of
#' `size`, unless both counts are known and up to 1,024. To draw for each
#' element of a vector of over 32, use a `for` loop or a vector of parameters,
#' and not `sapply`.
#'
#' @section What is refused:
#' * Any other function of R, recursion, and `<<-`.
#' * An `na.rm` or `drop` that depends on the data or parameters, and without
#'   groups a matrix size that does.
#' * A difference of date-times as a number, since R picks its unit from its
#'   size, and dates together with times in other units.
#' * Subscripts of a data frame by `[`. Use `d$x[i]` or `d[["x"]][i]`.
#' * Row and column names as subscripts, except a matrix column's own.
#' * In a loop whose number of steps varies, a list or function that it changes,
#'   or a vector that grows after the first step. Make the vector beforehand, as
#'   `numeric(10)`.
#'
#' @section Differences from R:
#' * An index out of range is an error, where R gives NA or extends the vector.
#'   A constant index, or the counter of a loop with constant bounds, does
#'   extend it, except in a `cuda_kernel()`'s loop if it has over 32 elements. A
#'   computed index of zero is an error too, and so is a computed negative one
#'   unless it is written with a minus sign, as in `x[-i]`.
#' * Arguments are evaluated before a call, whether or not they are used. So are
#'   both sides of an `ifelse` whose test is a vector. Defaults are lazy, as in
#'   R.
#' * An element of a long vector is computed where it is read, so a mistake in
#'   one that is never read may give no error.
#' * Integers don't overflow to NA, except as a result of `cuda_map()`. A value
#'   that is an integer on one path and a double on another is a double.
#' * Sums and products are in double, not long double, and may fuse a
#'   multiplication with an addition. In the sum over rows, `lgamma` has an
#'   absolute error of a few 1e-15, which is a large relative one near 1 and 2.
#' * The logarithm of sums and products of `exp` and of densities, such as
#'   `log(sum(exp(v)))`, is safe from overflow and underflow.
#' * A difference of two values of distribution functions, or of 1 and such a
#'   value, is computed from the other tails where that keeps more digits. So
#'   `log(pnorm(51) - pnorm(50))` is finite, unless all of it is constant. That
#'   holds for two short sums of such values with the same weights too.
#' * With some infinite parameters, a distribution gives its limit, or NaN.
#'   `pbeta` is 0 at and below 0, whatever its shapes.
#' * Nothing warns of NaN. Recycling that doesn't fit warns once, when it is
#'   compiled, and only for fixed lengths. Where NA meets NaN in arithmetic, the
#'   result may be either.
#' * `switch` on a numeric NA is an error. So is a `NULL` from `switch` or `if`
#'   that reaches a variable of a long loop, or a result of `sapply`.
#' * `which`, `which.min` and `which.max` give no names. The last two give an
#'   error if all is missing.
#' * A value that is a vector on one path, and a matrix of one column on
#'   another, is that matrix.
#' * A variable that only a loop sets is NA if the loop takes no steps.
#' * No method is dispatched, but those of factors, dates and times are built
#'   in. Where another class's methods change the answer, the check against
#'   plain R refuses the function.
#'
#' At a kink, the derivatives are those of one side. All the kinks that meet at
#' a point take the same side, so where they cancel, as in
#' `max(x, 0) + log1p(exp(-abs(x)))` at 0, the derivatives are the smooth
#' function's. At a jump, or a test by `==`, they are those of the branch taken.
#'
#' @seealso [cuda_limits], for how large a function can be.
#' @examples
#' # An N-mixture model: each row sums over the counts that it could have had.
#' site <- function(seen, lambda, p) {
#'   joint <- function(n) dpois(n, lambda) * dbinom(seen, n, p)
#'   log(sum(sapply(seen:50, joint)))
#' }
#' ll <- cuda_loglik(site, list(seen = c(0, 3, 7)), c(lambda = 5, p = 0.5))
#' ll$gradient()
#' @name cuda_language
NULL
