# The functions that a kernel's threads call. The compiler has their meanings.

#' What a thread of a kernel can call
#'
#' A kernel is run by many *threads* at once. The threads are grouped in
#' *blocks*, and the blocks make up a *grid*. These functions tell a thread
#' where it is, and let threads work together. They can be used only inside a
#' [cuda_kernel()] and the functions that it calls. All indices count from 1.
#'
#' * `thread_idx()` is the index of the thread within its block, and
#'   `block_dim()` is the number of threads in a block.
#' * `block_idx()` is the index of the block within the grid, and `grid_dim()`
#'   is the number of blocks.
#' * `global_idx()` is the index of the thread within the whole grid, and
#'   `grid_size()` is the total number of threads.
#' * `grid_stride(n)` gives those indices from 1 to `n` that this thread should
#'   handle. They start at `global_idx()`, and go up in steps of `grid_size()`.
#'   A loop over them works with a grid of any size.
#' * `shared_array()` makes an array that all the threads of a block can read
#'   and write. Its contents are arbitrary until they are written.
#' * `sync_threads()` waits until all the threads of the block have reached it.
#'   After that, each can read what the others wrote. It is an error if only
#'   some of the threads reach it, even if the others have already returned.
#' * `atomic_add()`, `atomic_min()` and `atomic_max()` update `x[i]` in a single
#'   step that no other thread can interrupt, and return its previous value.
#'   Additions happen in no fixed order, so the last digits of a sum of doubles
#'   may differ from run to run. A missing value makes the result missing, as in
#'   R. In a sum of integers, however, both NA and overflow are errors.
#'
#' A thread can also call `print()` and `cat()`, with strings and up to 64
#' numbers. Threads print in no fixed order. On a GPU, the output appears the
#' next time that R waits for the device, and is cut off after about 1 MB.
#'
#' @param axis Which axis of the block or grid to ask about: 1, 2 or 3.
#' @param n The number of indices to divide among the threads, up to 2^40.
#' @param dim The length or dimensions of the shared array. They can depend only
#'   on literal numbers and on variables from outside the function. Together,
#'   all arrays with a `dim` can take up to 48 kB. Without `dim`, the array is a
#'   vector that occupies the `shared =` bytes given at the launch. If you make
#'   several such vectors, they use the same memory.
#' @param type The type of the elements: `"double"`, `"float"`, `"integer"` or
#'   `"logical"`.
#' @param x An argument of the kernel, or a shared array.
#' @param i A single index, or one for each dimension, as in `c(row, column)`.
#' @param value The number to add to `x[i]`, or to compare it with.
#' @returns The values described above. Outside a kernel, these functions give
#'   an error.
#' @examples
#' total <- cuda_kernel(function(x, out) {
#'   part <- shared_array(64, "double")
#'   t <- thread_idx()
#'   part[t] <- 0
#'   for (i in grid_stride(length(x))) part[t] <- part[t] + x[i]
#'   sync_threads()
#'   if (t == 1) atomic_add(out, 1, sum(part))
#' })
#' total[4, 64](1:1000, out = 0)
#' @name cuda_threads
NULL

#' @rdname cuda_threads
#' @export
thread_idx <- function(axis = 1) abort_outside_kernel("thread_idx")

#' @rdname cuda_threads
#' @export
block_idx <- function(axis = 1) abort_outside_kernel("block_idx")

#' @rdname cuda_threads
#' @export
block_dim <- function(axis = 1) abort_outside_kernel("block_dim")

#' @rdname cuda_threads
#' @export
grid_dim <- function(axis = 1) abort_outside_kernel("grid_dim")

#' @rdname cuda_threads
#' @export
global_idx <- function(axis = 1) abort_outside_kernel("global_idx")

#' @rdname cuda_threads
#' @export
grid_size <- function(axis = 1) abort_outside_kernel("grid_size")

#' @rdname cuda_threads
#' @export
grid_stride <- function(n, axis = 1) abort_outside_kernel("grid_stride")

#' @rdname cuda_threads
#' @export
shared_array <- function(dim = NULL, type = "double") {
  abort_outside_kernel("shared_array")
}

#' @rdname cuda_threads
#' @export
sync_threads <- function() abort_outside_kernel("sync_threads")

#' @rdname cuda_threads
#' @export
atomic_add <- function(x, i, value) abort_outside_kernel("atomic_add")

#' @rdname cuda_threads
#' @export
atomic_min <- function(x, i, value) abort_outside_kernel("atomic_min")

#' @rdname cuda_threads
#' @export
atomic_max <- function(x, i, value) abort_outside_kernel("atomic_max")

thread_functions <- c(
  "thread_idx", "block_idx", "block_dim", "grid_dim", "global_idx", "grid_size",
  "grid_stride", "shared_array", "sync_threads", "atomic_add", "atomic_min",
  "atomic_max"
)

# The `name` also gives each function a body of its own. The compiler recognises
# a function by its value, so it couldn't tell two identical ones apart.
abort_outside_kernel <- function(name) {
  abort_argument("{.fn {name}} works only inside a {.fn cuda_kernel}.")
}
