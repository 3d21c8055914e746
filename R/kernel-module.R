# A module of CUDA C or compiled code, and the methods that reach its members.

#' Use kernels written in CUDA C
#'
#' `cuda_module()` compiles CUDA C, or loads PTX, a cubin or a fatbin. Then
#' `module$name[blocks, threads](...)` launches a kernel, with the brackets of a
#' [cuda_kernel()].
#'
#' @section Names:
#' `extern "C"` is optional. `module[["ns::scale<float, 4>"]]` reaches into a
#' namespace, or instantiates a template. Overloaded kernels can't be reached.
#'
#' `module$name <- values` sets a `__constant__` or `__device__` variable of
#' numbers, and `module$name` reads it. Both wait for the device. Arrays are in
#' C's order, and are padded with zeros. Each device has its own copy of the
#' variables, which gets all that R sets.
#'
#' The first use of a template loads the module anew. Variables of numbers keep
#' their values, and others start afresh. A graph stays with the variables that
#' its kernels had, so name templates before you capture kernels that write any.
#'
#' @section Arguments of a kernel:
#' | Parameter | Takes |
#' |---|---|
#' | `double*`, `float*` | A [cuda_array()] of that type |
#' | `int*`, `unsigned*` | An "integer" or "logical" array |
#' | `float4*` and the like | An array of its elements |
#' | `void*` | Any array |
#' | A number, `bool` or enum | One number that fits. A `float` rounds it |
#' | `float4` and the like | That many numbers |
#'
#' A pointer also takes an R vector, which is converted and copied. Unless the
#' pointer is to `const`, the launch then waits, and returns a list of the new
#' values. C counts from 0, and R stores a matrix column by column. R reads
#' `unsigned` elements as signed, and a logical must be left as 0 or 1.
#'
#' As in C, two pointers can get the same array. Where the kernel's declaration
#' has `__restrict__` on either, one that points to `const` gets a copy, and two
#' that don't are refused.
#'
#' @section The language:
#' It is C++17 for the device, as NVRTC takes it: no host code, and no standard
#' library beyond the maths, limits and types of `<math.h>`, `<float.h>`,
#' `<limits.h>`, `<stdint.h>` and `<stddef.h>`. `printf()` goes to R's console
#' at the next wait. A failed `assert()` is an error in R, and does no other
#' harm. A GPU fuses multiplications with additions, as nvcc does, and a CPU
#' doesn't.
#'
#' The CPU back end has the indices, static and dynamic shared memory,
#' `__syncthreads()` and its voting forms, atomics, device maths, and vectors of
#' `int`, `uint`, `float` and `double`. A thread has 256 kB of stack. It is an
#' error if only some threads of a block reach a barrier. Warp intrinsics,
#' inline assembly, textures, 16-bit floats, the toolkit's headers and compiled
#' code are refused. `#ifdef __CUDA_ARCH__` keeps such code from it. A CPU
#' doesn't object to all that a GPU does, such as a helper without `__device__`,
#' too much static shared or constant memory, or a launch beyond
#' `__launch_bounds__`.
#'
#' Nothing checks C's indices, and Ctrl-C can't end its loops. A bad address
#' crashes R on a CPU. On a GPU, every later call says that R must restart,
#' while `device = "cpu"` still works.
#'
#' @param code CUDA C or PTX, as one text or its lines. Or the bytes of any kind
#'   of `file`.
#' @param file Instead, the path of a file of CUDA C, PTX, a cubin or a fatbin.
#'   Its folder is searched for headers. Text is read as UTF-8, and a byte that
#'   isn't valid there becomes its code, such as `<e9>`.
#' @param defines A named list of macros. A whole number is a C integer, a
#'   logical is 1 or 0, and a text is one line of C, such as `"float"`.
#' @param include Folders to search for headers.
#' @param signature For compiled code, which doesn't tell: a named list of each
#'   kernel's parameters, as in `list(add = "const float* x, int n")`. Their
#'   names are optional. For a variable, give the type of its elements.
#' @param device The device to compile for now, and to run on if no argument is
#'   an array and there is no `stream`. See [rcudaenv-package].
#' @returns A `cuda_module`. It holds its code, the headers that this includes
#'   and the variables that R has set, so it can be saved and opened on another
#'   machine, where it compiles again.
#' @seealso [cuda_kernel_info()], `vignette("kernels")`
#' @examples
#' module <- cuda_module("
#'   __constant__ double by;
#'
#'   template <class T>
#'   __global__ void scale(T* x, int n) {
#'     const int i = blockIdx.x * blockDim.x + threadIdx.x;
#'     if (i < n) x[i] *= by;
#'   }
#' ")
#' module$by <- 10
#' x <- cuda_array(1:5, "float")
#' module[["scale<float>"]][n = 5](x, 5)
#' x
#' @export
cuda_module <- function(code = NULL, file = NULL, defines = list(),
                        include = character(), signature = NULL,
                        device = NULL) {
  new_module(module_source(code, file, defines, include, signature), device)
}

module_member <- function(module, name) {
  if (symbol_of(module, name)$is_kernel) {
    module$kernels[[name]] <- module$kernels[[name]] %||%
      new_kernel(module = module, name = name)
  } else {
    image <- image_with(module, name, module_device(module))
    cpp_get_variable(image$pointer, name)
  }
}

#' @export
`$.cuda_module` <- function(x, name) {
  module <- .subset2(x, 1L)
  kernel <- module$kernels[[name]]
  if (is.null(kernel)) (module_member(module, name)) else kernel
}

#' @export
`[[.cuda_module` <- function(x, i, ...) {
  check_required(i)
  (module_member(.subset2(x, 1L), i))
}

#' @export
`[[<-.cuda_module` <- function(x, i, value) {
  check_required(i)
  check_required(value)
  module <- .subset2(x, 1L)
  if (symbol_of(module, i)$is_kernel) {
    abort_argument("{.code {i}} is a kernel, and only a variable can be set.")
  }
  if (is_cuda_array(value)) value <- download(value)
  image_with(module, i, module_device(module))
  for (image in live_images(module)) {
    if (i %in% names(image$symbols)) cpp_set_variable(image$pointer, i, value)
  }
  module$values[[i]] <- value
  x
}

#' @export
`$<-.cuda_module` <- function(x, name, value) { # nolint: object_name_linter.
  `[[<-.cuda_module`(x, name, value)
}

#' @export
names.cuda_module <- function(x) as.character(names(.subset2(x, 1L)$symbols))

#' @export
length.cuda_module <- function(x) length(names(x))

#' @export
as.list.cuda_module <- function(x, ...) {
  sapply(names(x), function(name) x[[name]], simplify = FALSE)
}

#' @importFrom utils str
#' @export
str.cuda_module <- function(object, ...) invisible(print(object))

#' @export
print.cuda_module <- function(x, ...) {
  module <- .subset2(x, 1L)
  print_lines(x, c(
    paste("<cuda_module> on", module$device),
    vapply(names(x), describe_symbol, "", module = module)
  ))
}
