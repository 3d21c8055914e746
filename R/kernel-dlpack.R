# Exchanges arrays with Python through DLPack. inst/python/ makes the capsules.

#' Share arrays with PyTorch, JAX and NumPy
#'
#' `cuda_dlpack()` wraps a [cuda_array()] for any Python function called
#' `from_dlpack()`. `cuda_from_dlpack()` goes the other way. Neither copies, so
#' what one side writes in place, the other sees. In R that means [cuda_copy()]
#' and kernels, and not `[<-`. They need the package reticulate.
#'
#' There are two exceptions. Python gets a copy if it asks for one, with
#' `copy = True` or by naming another device. And R gets a copy of an array that
#' is marked read-only, since any `cuda_array` can be written.
#'
#' Python sees the dimensions reversed, in its own row-major order. So an
#' environment's `$array("obs")` is `[env, agent, feature]` there. Logicals are
#' `int32`. Import modules with `convert = FALSE`, or reticulate copies NumPy's
#' results to R. JAX and older NumPy only read what they share, and expect it
#' not to change. To act from JAX, give `cuda_from_dlpack(actions)` to
#' `env$step()`. A slice of a Python array may lack the alignment that a
#' `float4*` needs.
#'
#' @section Lifetimes and order:
#' The memory lasts until both sides have let go, also after [cuda_free()].
#' Giving it back waits for the whole GPU, so share an array once and keep it.
#'
#' * `from_dlpack()` waits for all that rcudaenv has queued on the array.
#' * From then on, rcudaenv's work on it waits for what is queued on CUDA's
#'   default stream, which is PyTorch's. Synchronise any other stream yourself.
#' * Before Python reads what rcudaenv has written since, call [cuda_sync()]. An
#'   environment's methods have waited already.
#'
#' @param x For `cuda_dlpack()`, a `cuda_array`. For `cuda_from_dlpack()`, a
#'   Python array that is contiguous, and holds `float64`, `float32` or `int32`.
#' @returns A Python object, or a `cuda_array`.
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
