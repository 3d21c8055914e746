#' The part of R that can be compiled
#'
#' [cuda_loglik()], [cuda_map()], [cuda_kernel()] and [cuda_env()] compile your
#' R functions to *kernels*, which run on a GPU or the CPU. This page lists what
#' those functions may contain. A compiled function gives the same result as
#' plain R, except as described under "Differences from R". Anything that can't
#' be compiled is refused, with an error that quotes the expression.
#'
#' The page speaks of a *row*, as in a likelihood. For `cuda_map()`, read that
#' as an element, and for `cuda_kernel()` and `cuda_env()` as a thread.
#'
#' A *long loop*, here and in error messages, is one that is compiled as a loop.
#' Other loops have a small, fixed number of iterations, and the compiler
#' unrolls them into one copy of the body for each iteration.
#'
#' @section Control flow:
#' * `{`, `(`, and assignment with `<-` or `=`.
#' * `if`, `ifelse`, `&&`, `||`, and `switch` on a number or a string.
#' * `for`, `while`, `repeat`, `break`, `next` and `return`. The bounds of a
#'   loop may depend on the data.
#' * `stop` and `stopifnot`. The error that they raise names the row.
#' * `warning` and `message`, which do nothing in a kernel, and
#'   `suppressWarnings` and `suppressMessages`.
#' * `try`, and `tryCatch` with an `error` handler. They catch nothing, so an
#'   error within them is still an error that names the row.
#' * `with` on a list or a data frame, as in `with(as.list(p), a + b * x)`, and
#'   `local`.
#' * Calls of your own functions, including inner functions and functions passed
#'   as arguments. They may have default arguments and dots, and arguments may
#'   be matched by their full or partial names.
#' * `missing`, `match.arg`, `rm`, `::`, `:::`, `identity`, `force` and
#'   `invisible`.
#' * Functions of functions: `do.call`, `sapply`, `vapply`, `lapply`, `mapply`,
#'   `Map`, `Reduce`, `Filter`, `Negate`, `Vectorize` and `match.fun`.
#'
#' A function from another package is compiled from its own code, so many
#' densities work as they are, such as those of evd, VGAM and sn.
#'
#' The compiler looks at the function that a name refers to, and not at the
#' name. So `dnorm` works under an alias, and if you define your own function
#' called `dnorm`, yours is used. Any other variable from outside your function
#' is read once, and then treated as a constant.
#'
#' @section Numbers:
#' * Arithmetic: `+`, `-`, `*`, `/`, `^`, `%%`, `%/%`.
#' * Comparison and logic: `==`, `!=`, `<`, `<=`, `>`, `>=`, `!`, `&`, `|`,
#'   `xor`, `%in%`, `isTRUE`, `isFALSE`.
#' * Tests: `is.na`, `anyNA`, `is.nan`, `is.finite`, `is.infinite`,
#'   `identical`, and `all.equal`, which gives `FALSE` in place of text.
#' * Types: `is.null`, `is.numeric`, `is.double`, `is.integer`, `is.logical`,
#'   `is.character`, `is.complex`, `is.factor`, `is.ordered`, `is.function`,
#'   `is.atomic`, `is.vector`, `is.matrix`, `is.array`, `is.list`,
#'   `is.data.frame`, `mode`, `typeof`, and `class` and `inherits` except
#'   of a list.
#' * Bits: `bitwAnd`, `bitwOr`, `bitwXor`, `bitwNot`, `bitwShiftL`,
#'   `bitwShiftR`.
#' * Conversion: `as.numeric`, `as.double`, `as.integer`, `as.logical`,
#'   `storage.mode<-`, `unclass`, `Re`.
#' * Rounding: `abs`, `sign`, `floor`, `ceiling`, `trunc`, `round`, `signif`.
#' * Powers: `sqrt`, `exp`, `expm1`, `log`, `logb`, `log1p`, `log2`, `log10`.
#' * Trigonometry: `sin`, `cos`, `tan`, `sinpi`, `cospi`, `tanpi`, `asin`,
#'   `acos`, `atan`, `atan2`, `sinh`, `cosh`, `tanh`, `asinh`, `acosh`, `atanh`.
#' * Special functions: `gamma`, `lgamma`, `digamma`, `trigamma`, `beta`,
#'   `lbeta`, `choose`, `lchoose`, `factorial`, `lfactorial`.
#' * Bessel functions: `besselI`, `besselK`, `besselJ`, `besselY`. The order may
#'   be any real number, up to a million for the last two, and they have
#'   derivatives in it too.
#'
#' @section Distributions:
#' These functions accept all of their usual arguments except `ncp`. They have
#' derivatives with respect to every continuous argument, including the shape
#' parameters.
#'
#' | Distribution | Density | Distribution function | Quantiles |
#' |---|---|---|---|
#' | Normal | `dnorm` | `pnorm` | `qnorm` |
#' | Lognormal | `dlnorm` | `plnorm` | `qlnorm` |
#' | Logistic | `dlogis` | `plogis` | `qlogis` |
#' | Cauchy | `dcauchy` | `pcauchy` | `qcauchy` |
#' | Uniform | `dunif` | `punif` | `qunif` |
#' | Exponential | `dexp` | `pexp` | `qexp` |
#' | Weibull | `dweibull` | `pweibull` | `qweibull` |
#' | Gamma | `dgamma` | `pgamma` | `qgamma` |
#' | Chi-squared | `dchisq` | `pchisq` | `qchisq` |
#' | Beta | `dbeta` | `pbeta` | `qbeta` |
#' | Student's t | `dt` | `pt` | `qt` |
#' | F | `df` | `pf` | `qf` |
#' | Binomial | `dbinom` | `pbinom` | `qbinom` |
#' | Poisson | `dpois` | `ppois` | `qpois` |
#' | Geometric | `dgeom` | `pgeom` | `qgeom` |
#' | Negative binomial | `dnbinom` | `pnbinom` | `qnbinom` |
#' | Hypergeometric | `dhyper` | `phyper` | `qhyper` |
#' | Multinomial | `dmultinom` | | |
#' | Dirichlet | `ddirichlet` | | |
#' | LKJ | `dlkj` | | |
#' | Wishart | `dwishart` | | |
#' | Multivariate normal | `mvtnorm::dmvnorm` | | |
#' | Multivariate t | `mvtnorm::dmvt` | | |
#'
#' The functions of a family or a link work too, such as `linkinv`, `linkfun`,
#' `mu.eta`, `variance` and `dev.resids`. The family may be made outside your
#' function, or inside it from constants by `binomial`, `gaussian`, `Gamma`,
#' `inverse.gaussian`, `poisson`, `quasi`, `quasibinomial`, `quasipoisson` or
#' `make.link`. `.Call` works only within R's own code for these and for
#' interpolation.
#'
#' @section Curves and integrals:
#' * A function that was made outside by `approxfun`, `stepfun`, `ecdf` or
#'   `splinefun`. A saved fit carries it along.
#' * `approx` and `approxfun`, whose points may depend on the parameters and the
#'   data. Only constant points can be missing or tied.
#' * `spline` and `splinefun`, with constant `x`. Their `y` may depend on the
#'   parameters and the data, unless the spline is monotone.
#' * `splines::bs` and `splines::ns`, with `Boundary.knots` and with `knots` in
#'   place of `df`, and `splines::splineDesign`. Only `ns` needs its knots to be
#'   constants.
#' * `SSasymp`, `SSasympOff`, `SSasympOrig`, `SSbiexp`, `SSfol`, `SSfpl`,
#'   `SSgompertz`, `SSlogis`, `SSmicmen`, `SSweibull`.
#' * `integrate`, which gives the `value` and `abs.error`. It aims at 10 digits
#'   whatever `rel.tol` and `subdivisions` are, and gives an error if it misses
#'   `rel.tol`. Its derivatives don't follow a jump or a kink that moves with
#'   the parameters, so split the integral there. Where the integrand is
#'   infinite at a limit other than 0, it may reach only 4 to 8 digits.
#' * `normal_expectation` and `halton_normal`, which are much faster than
#'   `integrate` for an integral over a normal variable.
#'
#' @section Vectors, matrices and lists:
#' * Making vectors: `c`, `:`, `seq`, `seq.int`, `seq_len`, `seq_along`, `rep`,
#'   `rep.int`, `rep_len`, `rev`, `head`, `tail`, `append`, `replace`,
#'   `numeric`, `double`, `integer`, `logical`, `vector`, `as.vector`.
#' * Names: `names`, `names<-`, `setNames`, `unname`, and for a matrix
#'   `dimnames`, `dimnames<-`, `rownames`, `rownames<-`, `colnames` and
#'   `colnames<-`. `attr` reads what `attr<-` has set, until the value is
#'   changed.
#' * Subscripts: `[`, `[[`, `[<-` and `[[<-`, by positive or negative numbers,
#'   logicals, names, or a matrix of coordinates.
#' * Summaries: `length`, `sum`, `prod`, `mean`, `min`, `max`, `any`, `all`,
#'   `range`, `var`, `sd`, `weighted.mean`, `which`, `which.min`, `which.max`,
#'   `matrixStats::logSumExp`.
#' * Along a vector: `pmin`, `pmax`, `cumsum`, `cumprod`, `cummin`, `cummax`,
#'   `diff`, `proportions`, `prop.table`.
#' * Order: `sort`, `order`, `rank`, `median`, `quantile` of `type = 7`,
#'   `is.unsorted`. Up to 32 elements are sorted at once. In a longer vector of
#'   \eqn{n}, or one whose length varies, each element that is read from the
#'   result takes about \eqn{2 n \log n} comparisons.
#' * Searching: `match`, `is.element`, `findInterval`, `cut`, `tabulate`,
#'   `duplicated`, `unique`, `union`, `intersect`, `setdiff`.
#' * Matrices: `matrix`, `as.matrix`, `rbind`, `cbind`, `diag`, `diag<-`, `dim`,
#'   `dim<-`, `nrow`, `ncol`, `NROW`, `NCOL`, `t`, `drop`, `%*%`, `crossprod`,
#'   `tcrossprod`, `outer`, `%o%`, `kronecker`, `%x%`, `rowSums`, `colSums`,
#'   `rowMeans`, `colMeans`, `apply`, `sweep`, `row`, `col`, `lower.tri`,
#'   `upper.tri`, `toeplitz`, `isSymmetric`, `cov2cor`, `array`, `aperm`.
#' * Square matrices of up to 64 rows (see [cuda_limits]): `solve`, `backsolve`,
#'   `forwardsolve`, `chol`, `chol2inv`, `det`, `determinant`, `mahalanobis`,
#'   `matrix_exp`, `Matrix::expm`, `expm::expm`.
#' * Lists: `list`, `as.list`, `unlist`, `lengths`, `$`, the subscripts, and
#'   `c`, `rep`, `rev` and their kin.
#' * Factors and strings: `levels`, `nlevels`, `as.character`. A factor stands
#'   for its integer code when it is used as an index or a number, and for its
#'   label in a comparison.
#' * On constants only: `paste`, `paste0`, `sprintf`, `format`, `nchar`,
#'   `nzchar`, `substr`, `substring`, `strsplit`, `tolower`, `toupper`,
#'   `casefold`, `startsWith`, `endsWith`, `grep`, `grepl`, `sub`, `gsub`,
#'   `pmatch`, `charmatch`, `factor`, `gl`, `combn`, `expand.grid`,
#'   `contr.helmert`, `contr.poly`, `contr.sum`, `contr.treatment`, `eigen`,
#'   `svd`, `qsignrank`, `qwilcox`, `qtukey`.
#'
#' @section Lengths that vary:
#' The length of a vector may differ from row to row, as with `seq_len(n)` or
#' `x[x > 0]`. In a likelihood with groups, the length of a group's vectors and
#' the number of rows in its matrices vary too. A kernel has no memory in which
#' to store such a vector, so it computes each element at the point where that
#' element is read. This has several consequences.
#'
#' You can assign to the elements of such a vector. A `for` loop that has no
#' `break` or `return` can build one in increasing order, as in
#' `for (t in 2:n) h[t] <- a * h[t - 1]`, and can build a matrix by rows or by
#' columns. Inside that loop, the vector can be read only at a constant index,
#' or at the loop's counter plus a constant.
#'
#' A vector that comes from such a loop, from a cumulative function such as
#' `cumsum`, or from a logical subscript is fast to read in order, one element
#' after another. Reading it in any other order takes time proportional to the
#' square of its length. So does assigning a vector of values to scattered
#' positions.
#'
#' If no group has more than 64 rows, `solve`, `chol`, `det` and the other
#' functions of square matrices accept a matrix with one row and one column for
#' each of the group's rows. Every group then costs as much as the largest.
#'
#' In a [cuda_kernel()] or an environment, you can't assign to the elements of a
#' vector whose length varies. There, cumulative functions and logical
#' subscripts of such a vector always take time proportional to the square of
#' its length.
#'
#' @section Sparse matrices:
#' A function can read a sparse matrix from the Matrix package, or make one with
#' `Matrix::Diagonal`. The positions of its elements are constant, but their
#' values may depend on the parameters, as in `tau * (D - rho * W)`. These
#' operations use only the elements that are stored:
#'
#' * Multiplying or dividing by a number, and adding or subtracting another
#'   sparse matrix.
#' * `%*%`, `crossprod` and `tcrossprod`. The result is sparse if both factors
#'   are, and is otherwise an ordinary matrix.
#' * `t`, `diag`, `dim`, `nrow` and `ncol`.
#'
#' Other functions convert the matrix to an ordinary one, which may have up to 4
#' million elements. So does a subscript.
#'
#' @section Only in a prior:
#' The `prior` of a [cuda_loglik()] runs once and not for each row, so it can
#' use larger matrices.
#'
#' * `solve`, `backsolve`, `forwardsolve`, `chol`, `chol2inv`, `det` and
#'   `determinant` take matrices of more than 64 rows, and so do
#'   `dlkj`, `dwishart`, `mvtnorm::dmvnorm` and `mvtnorm::dmvt`. The CPU factors
#'   them, even if the rows of the data are on a GPU.
#' * `Matrix::determinant` of a sparse matrix with over 100 rows uses a sparse
#'   factorisation, and the matrix must be symmetric and positive definite. The
#'   result has no second derivatives. To fit such a model, the likelihood must
#'   therefore have `random` effects, and the matrix can't depend on them.
#'   Otherwise, take the determinant of `as.matrix()` of it.
#'
#' A sum of 256 or more terms that don't depend on each other, such as
#' `sum(dnorm(u, log = TRUE))`, runs in parallel on the likelihood's device. A
#' recursion whose steps depend on earlier results runs on one CPU thread.
#'
#' @section Only in `cuda_kernel()`:
#' * Assigning to the elements of an argument, which changes it in place.
#' * The functions of [cuda_threads]: `thread_idx`, `block_idx`, `block_dim`,
#'   `grid_dim`, `global_idx`, `grid_size`, `grid_stride`, `shared_array`,
#'   `sync_threads`, `atomic_add`, `atomic_min`, `atomic_max`, `print`, `cat`.
#'
#' A `cuda_kernel()` is compiled without knowing the dimensions of its
#' arguments. So `t`, `%*%` and other functions that make a matrix can take a
#' row or a column of an argument, but not the whole of it. For the same reason,
#' a vector needs a length that is known at compile time if you assign to its
#' elements, or if a loop carries it from one iteration to the next. Write
#' `m[i, 1:3]` and `numeric(3)`, and not `m[i, ]` and `numeric(ncol(m))`. In
#' place of the 3, you can use a variable from outside the function.
#'
#' To use random numbers, pass in an array from [cuda_runif()] or
#' [cuda_rnorm()]. To use a factor, pass its integer codes.
#'
#' @section Only in an environment:
#' The functions of a [cuda_env_spec()] can call `print` and `cat`. They can
#' also draw random numbers with `runif`, `rnorm`, `rexp`, `rbinom`, `rpois`,
#' `sample.int` and `sample`, subject to these rules:
#'
#' * Sampling without replacement with `prob` needs a `size` that is known at
#'   compile time.
#' * Sampling without replacement and without `prob` takes time proportional to
#'   the square of `size`, unless `size` and the size of the population are both
#'   known at compile time and at most 1,024.
#' * `sapply` can't draw random numbers over a vector of more than 32 elements.
#'   Use a `for` loop, or give the distribution a vector of parameters.
#'
#' @section What is refused:
#' * Any R function that is not listed above, recursive calls, and `<<-`.
#' * An `na.rm` or `drop` argument that depends on the data or the parameters.
#' * A matrix whose size depends on the data or the parameters, unless the
#'   likelihood has groups.
#' * Using a difference of date-times as a number, because R chooses its unit
#'   according to its size. Name the unit, as in
#'   `as.numeric(x, units = "days")`.
#' * Combining dates with times that are in other units.
#' * Subscripting a data frame with `[`. Use `d$x[i]` or `d[["x"]][i]`.
#' * Reading names that a kernel has lost, or using them as subscripts. A matrix
#'   keeps its `dimnames` through subscripts, arithmetic, `t`, `cbind` and
#'   `rbind`, but not through products, factors and summaries. `cbind` doesn't
#'   name a column after a variable, and names are lost wherever they would
#'   depend on the data or the parameters.
#' * In a loop whose number of iterations varies, changing a list or a function,
#'   or making a vector longer after the first iteration. Create the vector at
#'   its full length before the loop, as in `numeric(10)`.
#'
#' @section Differences from R:
#' Subscripts:
#'
#' * An index that is out of range is an error, where R would give NA or extend
#'   the vector. Assigning at a constant index, or at the counter of a loop with
#'   constant bounds, does extend the vector as in R, except when a loop in a
#'   `cuda_kernel()` assigns to a vector of more than 32 elements.
#' * An index that is computed at run time can't be zero. It can be negative
#'   only if it is written with a minus sign, as in `x[-i]`. Anything else is an
#'   error.
#' * `which`, `which.min` and `which.max` return no names. The last two give an
#'   error if every element is missing.
#' * `sort` can't drop an NA from a vector of fixed length, and gives an error.
#'   Give it `na.last`, or sort `x[!is.na(x)]`.
#'
#' Evaluation:
#'
#' * A function's arguments are evaluated before the call, whether or not it
#'   uses them. Default arguments are evaluated lazily, as in R.
#' * If the test of an `ifelse` is a vector, both alternatives are evaluated.
#' * An element of a long vector is computed only where it is read, so a mistake
#'   in an element that is never read may give no error.
#' * `switch` on a numeric NA is an error. It is also an error if `switch` or
#'   `if` gives `NULL`, and that reaches a variable of a long loop or a result
#'   of `sapply`.
#' * A variable that is set only inside a loop is NA if the loop has no
#'   iterations.
#' * There is no method dispatch, though the methods for factors, dates and
#'   times are built in. If the methods of another class would change the
#'   answer, the check against plain R refuses the function.
#'
#' Types:
#'
#' * Integers don't overflow to NA, except in the result of `cuda_map()`.
#' * A value that is an integer in one branch and a double in another is a
#'   double. One that is a vector in one branch and a one-column matrix in
#'   another is a matrix.
#' * If `lapply` gives single numbers, and there are over 32 of them or their
#'   count varies, its result is a vector. You can subscript it, `unlist` it and
#'   pass it to `Reduce` or `do.call` as you would the list.
#' * `Matrix::expm` gives an ordinary matrix. `array` with one dimension gives a
#'   vector, and `median` always gives a double.
#'
#' Accuracy and special values:
#'
#' * Sums and products are accumulated in double precision, where R uses long
#'   double, and a multiplication and an addition may be fused into one
#'   operation.
#' * In the sum over rows, `lgamma` has an absolute error of a few times 1e-15.
#'   That is a large relative error near 1 and 2, where `lgamma` is zero.
#' * The logarithm of a sum or product of exponentials or densities, such as
#'   `log(sum(exp(v)))`, is safe from overflow and underflow.
#' * A difference between two values of distribution functions, or between 1 and
#'   such a value, is computed from the opposite tails when that is more
#'   accurate. So `log(pnorm(b) - pnorm(a))` is finite for `a = 50` and
#'   `b = 51`, unless the whole expression is constant. The same holds for a
#'   difference between two short sums of such values that have the same
#'   weights.
#' * For some infinite values of its parameters, a distribution gives its limit,
#'   or NaN. `pbeta` is 0 at 0 and below, whatever its shape parameters are.
#' * The Bessel functions are also right for arguments above 100,000, where R
#'   gives up, and quantile functions are also right far out in the tails.
#' * There is no warning when a NaN is produced. Arithmetic that combines NA
#'   with NaN may give either.
#' * Recycling a vector whose length doesn't divide the other's gives one
#'   warning, at compile time, and only if the lengths are fixed.
#'
#' @section Derivatives at kinks and jumps:
#' At a kink, such as that of `abs(x)` at 0, the derivatives are one-sided. All
#' the kinks that meet at a point use the same side. So if they cancel, as in
#' `max(x, 0) + log1p(exp(-abs(x)))` at 0, you get the derivatives of the smooth
#' function. At a jump, or where a test by `==` chooses the branch, the
#' derivatives are those of the branch that is taken. The derivatives of `det`
#' at a singular matrix may be NaN.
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
