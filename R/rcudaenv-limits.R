#' Limits on size and time
#'
#' This page lists the largest functions, models, arrays and environments that
#' the package accepts. If you exceed one of these limits, the error names it.
#' The numbers of rows and of parameter sets are limited only by memory, and so
#' in practice is the length of an array. A count that isn't listed here, such
#' as the number of replicas or of steps, can be at most 1e9.
#'
#' @section Compiled functions:
#' [cuda_language] lists what a compiled function can contain, and explains what
#' a long loop is. The first table limits the size of the function as a whole.
#' The compiler counts it after expanding calls and unrolling short loops.
#'
#' | Quantity | At most |
#' |---|---|
#' | Depth of nesting in an expression | 2,500 |
#' | Expressions | 5,000,000 |
#' | Operations, including those that involve only parameters | 1,000,000 |
#' | Operations in one kernel | 100,000 |
#' | Uses of values, summed over all passes of the compiler | 40,000,000 |
#' | Size of a kernel (see "Time") | 16,000,000 |
#' | Size of a Hessian's kernel | 128,000,000 |
#' | Vectors and matrices that one row keeps at once (see "Matrices") | 128 kB |
#'
#' The second table limits what the function does. "In a thread" means in a
#' [cuda_kernel()] or an environment.
#'
#' | Quantity | At most |
#' |---|---|
#' | Cases in a `switch` | 1,000 |
#' | Iterations of a `while` or `repeat` loop | 10,000,000 |
#' | Length of a range, such as `1:n` | under 1e9 |
#' | Length of a constant | 10,000,000, or 65,536 in `cuda_kernel()` |
#' | Length of a vector that is cumulated or assigned into | 200,000 |
#' | Length of a vector that a long loop changes | 8,192 |
#' | Lag `k` in `h[t - k]`, while a loop builds `h` of varying length | 1,024 |
#' | Columns of a matrix that such a loop builds by rows, or vice versa | 256 |
#' | Length of a vector with a varying number of elements replaced | 1,024 |
#' | Length of a vector made in a thread's long loop and used after it | 64 |
#' | Total size of the long vectors that loops assign into in a thread | 64 kB |
#' | Length of a list that is subscripted by a computed index | 256 |
#' | Rows of a matrix in `solve()`, `chol()`, `det()` or `matrix_exp()` | 64 |
#' | Quadrature nodes that you give to [normal_expectation()] | 200 |
#' | Quadrature nodes that a fit chooses | 511 |
#' | Numbers from [halton_normal()] | 1e7, in up to 1,000 columns |
#'
#' @section Matrices:
#' A matrix that differs from row to row counts towards the row's 128 kB, and
#' derivatives need several copies of it. In practice, these are the most rows
#' that such a matrix can have:
#'
#' | Computation | For a gradient | For a Hessian |
#' |---|---|---|
#' | `chol()` and `backsolve()` | about 50 | about 30 |
#' | A Kalman filter | about 30 | about 20 |
#' | `matrix_exp()` | about 25 | about 20 |
#'
#' A GPU sets a row's memory aside for every thread that it can hold, which on
#' an H100 comes to 270 MB for each kB.
#'
#' A `prior` can factor matrices of more than 64 rows, and keep ones of up to
#' 1e7 elements. These limits apply to sparse matrices from the Matrix package:
#'
#' | Quantity | At most |
#' |---|---|
#' | Elements, with the zeros, of one that is used as an ordinary matrix | 4e6 |
#' | Elements of a product, times the most terms that any of them has | 1e7 |
#'
#' @section Likelihoods and fits:
#' | Quantity | At most |
#' |---|---|
#' | Data columns that a function takes (a matrix counts as one) | 2,500 |
#' | Columns of a `design` | 5,000, or the number of parameters if larger |
#' | Rows in one group | under 1e9 |
#' | Parameters, for a Hessian that is dense | 5,000 |
#' | Coefficients of a formula | under 5,000, or 10 for each row if more |
#' | Parameters with `starts`, [cuda_mle_many()] or [cuda_boot()] | 1,000 |
#' | Random starting points, in `starts` or for a mixture | 1e6 |
#' | Bootstrap resamples | 1e7 |
#' | Units (rows, groups or clusters) drawn in one resample | 2e9 |
#' | Terms in one parameter set of [cudaLog()] | 100,000 |
#' | Numbers from [halton_normal()] in plain R | 1e8, in up to 1,000 columns |
#'
#' Data that are streamed through the device must fit in the computer's main
#' memory. The device must still have room for two copies of the largest group,
#' and 20 bytes for each group.
#'
#' If the data index a vector of parameters, as in `alpha[g]`, the derivatives
#' need up to 12 bytes for each row and index, and a Hessian as much for each
#' pair of indices. Within a loop over a group's rows, they need 624 bytes for
#' each derivative instead, and the Hessian in two such vectors is dense.
#'
#' Random effects don't count towards the limits on parameters. Their number is
#' limited by the memory for the Cholesky factor of their Hessian, and a model
#' whose factor wouldn't fit is refused, with its size. With crossed factors,
#' that memory grows as the square of the number of levels outside the largest
#' factor, and the time as the cube. A likelihood with `random` effects can't
#' use `workers`. A term of [cuda_glmm()] can have up to 20 coefficients.
#'
#' A cluster's workers have 300 seconds to answer, unless you change the option
#' `rcudaenv.worker_timeout`. R 4.2 has enough sockets for 125 workers.
#'
#' @section Sampling:
#' | Quantity | At most |
#' |---|---|
#' | Chains of [cuda_mcmc()] | 1e6 |
#' | Draws of each chain in one call | 1e8 |
#' | Iterations of warm-up | 1e7 |
#' | `max_treedepth` | 20 |
#' | Parameters with a dense metric | 2,000 |
#'
#' The draws must fit in R's memory, and those of one call in a GPU's too.
#'
#' @section Arrays:
#' | Quantity | At most |
#' |---|---|
#' | Elements of an array | 2^52 |
#' | Rows or columns of a matrix, or a vector's length in a product | 2^31 - 1 |
#' | Subscripts in one use of `[` | 16 |
#' | Elements of a matrix product with `method = "block"` | 1,024 |
#'
#' @section Kernels and graphs:
#' | Quantity | At most |
#' |---|---|
#' | Threads in a block | 1,024 in all, and 64 along the third axis |
#' | Blocks along the first axis of a grid | 2^31 - 1 |
#' | Blocks along the second or third axis | 65,535 |
#' | Shared memory of a block | 227 kB on an H100 or the CPU |
#' | `n` in [grid_stride()] | 2^40 |
#' | Numbers in one call of `print()` or `cat()` | 64 |
#' | Timed runs in [cuda_time()] | 1e8 |
#' | Steps added to a graph by launching another graph inside it | 1,000,000 |
#'
#' @section Environments and training:
#' | Quantity | At most |
#' |---|---|
#' | Agents in a replica, and likewise cells | 16,777,216 |
#' | Numbers in one state variable of one replica | 1e9 |
#' | Taggers in TagContinuous | 65,536 |
#' | Phases in a step or a reset | 100 |
#' | Threads for one replica | 512, or 1,024 for a phase in CUDA C |
#' | Components of an action | 256 |
#' | Choices of a trained policy, summed over all components | 4,096 |
#' | Numbers in the observation of a trained policy | 65,536 |
#' | Hidden layers of a network | 8, each with up to 4,096 units |
#' | Replicas times a policy's agents times `steps + 1` | 2^31 - 1 |
#' | Iterations of training | 1e7 |
#' | Episodes in [cuda_evaluate()] | 1e8 |
#'
#' @section Time:
#' Most kernels compile in under a second, and are then cached on disk. The
#' derivatives of a Kalman filter or of nested integrals take up to about 10
#' seconds. A kernel that would take minutes is refused before compiling starts.
#' The decision is based on the kernel's *size*, which is worked out as follows:
#'
#' * Each line of the kernel adds the number of values that must be kept at that
#'   line for later use. Each loop in the kernel counts as 5 more such values.
#' * If a thread has n loads, stores and checks, they add 0.08 n^2. Each of them
#'   also adds 0.08 k^2, where k is the number of values that are kept across
#'   it.
#'
#' The first table gives the limits on this size. A Hessian is also refused if
#' its gradient exceeds the lower limit. The slower version of the derivatives
#' that handles overflow, which is compiled only when it is needed, may be 2.5
#' times as large as the limit.
#'
#' A fit with thousands of parameters spends most of its time factoring the
#' Hessian, on the CPU's threads. That takes time in proportion to the cube of
#' their number, not counting the levels of the largest factor.
#'
#' @section Interrupting:
#' Ctrl-C and [setTimeLimit()] end a call within a second. The exceptions are
#' that they wait for R to finish sorting text labels, for one message to reach
#' a worker, and, on the CPU, for one thread block of CUDA C to finish.
#'
#' On a GPU that also drives a display, the driver ends any kernel that runs for
#' more than a few seconds, and you must then restart R to use the GPU again.
#' rcudaenv divides its own work into short launches on such a GPU. It can't
#' divide a kernel that you wrote, or the work for a single row, group or step.
#'
#' @name cuda_limits
NULL
