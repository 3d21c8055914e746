#' Limits
#'
#' Past any of these there is an error that names it. Rows, parameter sets and
#' the lengths of arrays are limited only by memory. A count that isn't listed,
#' such as of replicas or steps, is at most 1e9.
#'
#' @section Compiled functions:
#' [cuda_language] lists what they can contain.
#'
#' | What | At most |
#' |---|---|
#' | Nesting of an expression | 2,500 deep |
#' | Expressions, once calls and short loops are expanded | 5,000,000 |
#' | Operations, with those on parameters alone | 1,000,000 |
#' | Operations in a kernel | 100,000 |
#' | Uses of values, over all passes of the compiler | 40,000,000 |
#' | Size of a kernel (see "Time") | 16,000,000, or for a Hessian 128,000,000 |
#' | Cases of a `switch` | 1,000 |
#' | Steps of a `while` or `repeat` | 10,000,000 |
#' | Length of a range | under 1e9 |
#' | Length of a constant | 10,000,000, or in `cuda_kernel()` 65,536 |
#' | Length of a vector that is cumulated or assigned into | 200,000 |
#' | Length of a vector that a long loop changes | 1,024, or in a thread 8,192 |
#' | Steps that a loop looks back in what it fills | 1,024 |
#' | Length of a vector that has a varying number replaced | 1,024 |
#' | Length of one that a long loop first sets, for later use | 64 |
#' | Long vectors that a thread's loops assign into, in all | 64 kB |
#' | Length of a list with a computed index | 256 |
#' | Parameters that a recurrence indexes, for derivatives | 256 |
#' | Rows for `solve()`, `chol()`, `det()` and `matrix_exp()` | 16 |
#' | Nodes of a [normal_expectation()] | 200 given, or 511 chosen by a fit |
#' | Numbers from [halton_normal()] | 1e7, in 1,000 columns |
#'
#' @section Likelihoods and fits:
#' | What | At most |
#' |---|---|
#' | Columns that a function takes, a matrix being one | 2,500 |
#' | Columns of a `design` | 5,000, or the number of parameters |
#' | Rows of a group | under 1e9 |
#' | Parameters and values computed from them, for a Hessian | 5,000 |
#' | Parameters for `starts`, [cuda_mle_many()] and [cuda_boot()] | 1,000 |
#' | Random `starts`, and a mixture's | 1e6 |
#' | A bootstrap's resamples | 1e7 |
#' | Units in a resample | 2e9 |
#' | Terms of a [cudaLog()] set | 100,000 |
#' | Numbers from [halton_normal()] in plain R | 1e8, in 1,000 columns |
#'
#' Data that stream must fit in the host's memory. The device must still hold
#' the largest group twice, 20 bytes for each group, and 624 for each derivative
#' in a parameter that the data index.
#'
#' Workers have 300 seconds to answer, unless the option
#' `rcudaenv.worker_timeout` says otherwise. R 4.2 has sockets for 125 of them.
#'
#' @section Arrays:
#' | What | At most |
#' |---|---|
#' | Elements | 2^52 |
#' | Rows or columns of a matrix, or a vector's length in a product | 2^31 - 1 |
#' | Subscripts | 16 |
#' | Elements of a product by `method = "block"` | 1,024 |
#'
#' @section Kernels and graphs:
#' | What | At most |
#' |---|---|
#' | Threads in a block | 1,024, with 64 along the third axis |
#' | Blocks in a grid | 2^31 - 1, and 65,535 along the other axes |
#' | Shared memory of a block | 227 kB on an H100 or a CPU |
#' | `n` of [grid_stride()] | 2^40 |
#' | Numbers in one `print()` or `cat()` | 64 |
#' | Repeats of [cuda_time()] | 1e8 |
#' | Steps that one graph adds to another | 1,000,000 |
#'
#' @section Environments and training:
#' | What | At most |
#' |---|---|
#' | Agents, and cells | 16,777,216 |
#' | Numbers in one state of one replica | 1e9 |
#' | Taggers of TagContinuous | 65,536 |
#' | Phases in a step or reset | 100 |
#' | Threads for one replica | 512, or 1,024 in CUDA C |
#' | Components of an action | 256 |
#' | Choices of a trained policy, over all components | 4,096 |
#' | Numbers that a trained policy observes | 65,536 |
#' | Hidden layers | 8, each 4,096 wide |
#' | A policy's replicas times agents times `steps + 1` | 2^31 - 1 |
#' | Iterations of training | 1e7 |
#' | Episodes of [cuda_evaluate()] | 1e8 |
#'
#' @section Time:
#' Most kernels compile in under a second, and are then kept on disk. A Hessian
#' through `pgamma()`, or through `matrix_exp()` or `solve()` of 4 rows or more,
#' can take from 10 seconds to a minute or two.
#'
#' What would take longer is refused before a compiler starts. A kernel's size
#' adds up, over its lines, the values that each must keep for later ones. Each
#' loop counts as 5 values. A thread's n loads, stores and checks add
#' 0.08 n^2, and each that has k values kept across it 0.08 k^2. A Hessian is
#' refused too if its gradient is beyond the lower limit. Derivatives that
#' handle overflow, which are compiled only when they are needed, may be 2.5
#' times as large. In practice, a Kalman filter has derivatives with up to about
#' 12 states, and `matrix_exp()` of a dense matrix that differs from row to row
#' with up to 5.
#'
#' A fit of 1,000 to 5,000 parameters spends most of its time on the Hessian's
#' algebra, in R's own BLAS.
#'
#' Ctrl-C and [setTimeLimit()] end a call within a second. They wait for R's
#' sort of text labels, for one message to a worker, and on a CPU for one block
#' of CUDA C.
#'
#' On a GPU that drives a display, the driver ends any launch of over a few
#' seconds, and R must then restart to use the GPU. rcudaenv keeps its own
#' launches short there, but can't divide a user's kernel, or the work of one
#' row, group or step.
#'
#' @name cuda_limits
NULL
