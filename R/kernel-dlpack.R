# Exchanges arrays with Python through DLPack. inst/python/ makes the capsules.

#' Share arrays with PyTorch, JAX and NumPy
#'
#' `cuda_dlpack()` wraps a [cuda_array()] so that you can pass it to a Python
#' library's `from_dlpack()` function. `cuda_from_dlpack()` turns a Python array
#' into a `cuda_array`. Both need the reticulate package.
#'
#' Neither function copies the values, so each language sees whatever the other
#' writes in place. In R, [cuda_copy()] and kernels write in place, but `[<-`
#' doesn't. There are two cases in which a copy is made. Python gets a copy if
#' it asks for one, with `copy = True` or by naming another device. R gets a
#' copy of an array that is marked as read-only, because every `cuda_array` can
#' be written to.
#'
#' @details
#' Python uses row-major order, so it sees the dimensions reversed. For example,
#' an environment's `$array("obs")` is `[env, agent, feature]` in Python.
#' Logicals appear as `int32`.
#'
#' Import Python modules with `convert = FALSE`, or reticulate will copy NumPy's
#' results to R. JAX and older versions of NumPy can only read a shared array,
#' and assume that it doesn't change. So to take actions that JAX has computed,
#' pass `cuda_from_dlpack(actions)` to `env$step()`. A slice of a Python array
#' may not have the alignment that a `float4*` parameter of a kernel needs.
#'
#' @section Lifetimes and order:
#' The memory is released only when neither R nor Python refers to it, even
#' if you call [cuda_free()]. Releasing it waits for all work on the GPU, so it
#' is best to share an array once and keep it.
#'
#' * Python's `from_dlpack()` waits for all the work that rcudaenv has queued on
#'   the array.
#' * After that, rcudaenv's work on the array waits for whatever is queued on
#'   CUDA's default stream, which is the one that PyTorch uses. You must
#'   synchronise any other stream yourself.
#' * Call [cuda_sync()] before Python reads values that rcudaenv has written
#'   since the array was shared. You don't need to after calling a method of an
#'   environment, because those methods wait.
#'
#' @param x For `cuda_dlpack()`, a `cuda_array`. For `cuda_from_dlpack()`, a
#'   contiguous Python array of type `float64`, `float32` or `int32`.
#' @returns `cuda_dlpack()` returns a Python object, and `cuda_from_dlpack()`
#'   returns a `cuda_array`.
#' @examplesIf nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' numpy <- reticulate::import("numpy", convert = FALSE)
#' x <- cuda_array(c(1, 4, 9), device = "cpu")
#' cuda_from_dlpack(numpy$sqrt(numpy$from_dlpack(cuda_dlpack(x))))
#'
#' \dontrun{
#' torch <- reticulate::import("torch", convert = FALSE)
#' env <- cuda_env("CartPole-v1", n_envs = 1000)
#' obs <- torch$from_dlpack(cuda_dlpack(env$array("obs")))
#' actions <- torch$from_dlpack(cuda_dlpack(env$array("actions")))
#' for (t in 1:100) {
#'   actions$copy_(obs$select(2L, 3L)$gt(0)$add(1L))
#'   env$step(env$array("actions"))
#' }
#' }
#' @export
cuda_dlpack <- function(x) {
  check_array(x, "x")
  place <- cpp_dlpack_place(x)
  lend <- function(is_versioned, copy_to) {
    copy_to <- from_python(copy_to)
    is_copy <- nzchar(copy_to)
    tryCatch(rcudaenv_error = function(error) c("", conditionMessage(error)), {
      lent <- if (is_copy) cuda_array(x, device = copy_to) else x
      dim <- replicated_dim(x)
      c(cpp_dlpack_lend(lent, dim, from_python(is_versioned), is_copy), "")
    })
  }
  dlpack_module()$SharedArray(lend, place, the$dlpack_destructor)
}

from_python <- function(x) if (is_python(x)) reticulate::py_to_r(x) else x

is_python <- function(x) inherits(x, "python.builtin.object")

#' @rdname cuda_dlpack
#' @export
cuda_from_dlpack <- function(x) {
  check_required(x)
  module <- dlpack_module()
  if (!is_python(x) || !reticulate::py_has_attr(x, "__dlpack__")) {
    abort_must_be(
      x, "x", "a Python array",
      i = if (is_numbers(x)) "Import its module with {.code convert = FALSE}."
    )
  }
  capsule <- tryCatch(module$capsule_of(x), error = function(error) {
    abort_argument("{.arg x} can't be shared: {conditionMessage(error)}")
  })
  tensor <- reticulate::py_to_r(module$tensor_in(capsule))
  outline <- cpp_dlpack_outline(tensor[[1]], tensor[[2]])
  dim <- rev(outline$shape)
  if (length(dim) > 1) check_dim(dim)
  shape <- new_shape(if (length(dim) > 1) as.integer(dim))
  shared <- suspendInterrupts({
    module$mark_used(capsule)
    cpp_dlpack_borrow(tensor[[1]], tensor[[2]], shape)
  })
  if (outline$is_read_only) copy_of(shared) else shared
}

dlpack_module <- function() {
  if (is.null(the$dlpack)) {
    if (!requireNamespace("reticulate", quietly = TRUE)) {
      abort_argument("Sharing arrays with Python needs the package reticulate.")
    }
    folder <- system.file("python", package = "rcudaenv")
    module <- reticulate::import_from_path(
      "rcudaenv_dlpack", folder,
      convert = FALSE
    )
    functions <- reticulate::py_to_r(module$capsule_functions())
    the$dlpack_destructor <- cpp_dlpack_destructor(unlist(functions))
    the$dlpack <- module
  }
  the$dlpack
}
