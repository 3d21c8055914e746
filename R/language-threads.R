# The functions that a kernel's threads call. The compiler has their meanings.

#' What a thread of a kernel can call
#'
#' These work only inside a [cuda_kernel()] and its helpers. All count from 1.
#'
#' * `thread_idx()` is the thread's place in its block, of `block_dim()`.
#' * `block_idx()` is the block's place in the grid, of `grid_dim()`.
#' * `global_idx()` is the thread's place in the whole grid, of `grid_size()`.
#' * `grid_stride(n)` is this thread's share of 1 to `n`: `global_idx()`, and
#'   then every `grid_size()`-th. A loop over it suits a grid of any size.
#' * `shared_array()` makes an array that all of a block's threads see. Its
#'   contents are arbitrary until they are written.
#' * `sync_threads()` waits for all of the block's threads, whose writes can
#'   then be read. It is an error if only some come, also if others have
#'   returned.
#' * `atomic_add()`, `atomic_min()` and `atomic_max()` change `x[i]` in one step
#'   that no other thread can break into, and return what it was. Additions come
#'   in any order, so a sum of doubles may differ in its last digits from run to
#'   run. A missing value wins, as in R, but in a sum of integers NA is an
#'   error, like overflow.
#'
#' `print()` and `cat()` take texts and up to 64 numbers. A GPU's output appears
#' at the next wait, and is cut at about 1 MB. Threads print in no fixed order.
#'
#' @param axis 1, 2 or 3.
#' @param n A count, up to 2^40.
#' @param dim A length or dimensions, made of literals and of variables from
#'   outside the function. All such arrays together can have 48 kB. Without it,
#'   the array is a vector that fills the launch's `shared =` bytes. Several of
#'   those overlap.
#' @param type `"double"`, `"float"`, `"integer"` or `"logical"`.
#' @param x An argument of the kernel, or a shared array.
#' @param i An index, or one for each dimension, as in `c(row, column)`.
#' @param value One number.
#' @returns Outside a kernel, an error.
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
