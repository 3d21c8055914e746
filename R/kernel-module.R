# A module of CUDA C or compiled code, and the methods that reach its members.

#' Use kernels written in CUDA C
#'
#' `cuda_module()` compiles CUDA C, or loads code that is already compiled as
#' PTX, a cubin or a fatbin. You can then launch one of its kernels with
#' `module$name[blocks, threads](...)`. The brackets work in the same way as for
#' a [cuda_kernel()].
#'
#' @section Names:
#' Kernels don't have to be declared `extern "C"`. To use a kernel in a
#' namespace, or an instance of a template, give its full name, as in
#' `module[["ns::scale<float, 4>"]]`. Overloaded kernels can't be used.
#'
#' If a `__constant__` or `__device__` variable holds numbers, you can set it
#' with `module$name <- values` and read it with `module$name`. Both wait for
#' the device. An array is given in C's row-major order, and is padded with
#' zeros if you give too few values. Each device has its own copy of the
#' variables, and values that you set from R go to every copy.
#'
#' The first use of a template instance loads the module again. Variables that
#' hold numbers keep their values, and other variables are initialised again. A
#' graph keeps using the variables that its kernels had when it was captured. So
#' if the captured kernels write to variables, refer to all the template
#' instances that you need before you capture them.
#'
#' @section Arguments of a kernel:
#' | Type of the parameter | What you can pass |
#' |---|---|
#' | `double*`, `float*` | A [cuda_array()] of that type |
#' | `int*`, `unsigned*` | An "integer" or "logical" array |
#' | `float4*` and similar | An array of the element type |
#' | `void*` | Any array |
#' | A number, `bool` or enum | One number that fits. A `float` rounds it |
#' | `float4` and similar | As many numbers as the type holds |
#'
#' You can also pass an R vector for a pointer. It is converted and copied to
#' the device. Unless the pointer is to `const`, the launch then waits for the
#' kernel, and returns a list of the new values.
#'
#' Remember that C counts from 0, and that R stores a matrix column by column. R
#' reads `unsigned` elements as signed integers. A kernel must leave only 0 or 1
#' in the elements of a logical array.
#'
#' As in C, you can pass the same array for two pointers. That changes if the
#' kernel declares either of them `__restrict__`. A pointer to `const` then gets
#' a copy of the array, and if neither is to `const`, the launch is refused.
#'
#' @section The language:
#' The code is C++17 for the device, as accepted by NVIDIA's run-time compiler
#' NVRTC. It can't contain host code. Of the standard library, it has only the
#' mathematical functions, limits and types of `<math.h>`, `<float.h>`,
#' `<limits.h>`, `<stdint.h>` and `<stddef.h>`.
#'
#' The output of `printf()` appears in R's console the next time that R waits
#' for the device. A failed `assert()` gives an error in R, and does no other
#' harm. A GPU fuses a multiplication and an addition into one operation, as
#' nvcc does, while the CPU doesn't.
#'
#' The same code can run on the CPU, which supports thread and block indices,
#' static and dynamic shared memory, `__syncthreads()` and its voting forms,
#' atomic operations, CUDA's mathematical functions, and the vector types of
#' `int`, `uint`, `float` and `double`. There, each thread has 256 kB of stack,
#' and it is an error if only some threads of a block reach a barrier.
#'
#' The CPU refuses warp intrinsics, inline assembly, textures, 16-bit floats,
#' the CUDA toolkit's headers and compiled code. You can hide such code from it
#' with `#ifdef __CUDA_ARCH__`. On the other hand, the CPU accepts some things
#' that a GPU refuses, such as a helper function without `__device__`, too much
#' static shared or constant memory, or a launch that exceeds
#' `__launch_bounds__`.
#'
#' Indices in CUDA C are not checked, and Ctrl-C can't stop its loops. On the
#' CPU, an invalid address crashes R. On a GPU, it makes every later call give
#' an error that asks you to restart R, although `device = "cpu"` still works.
#'
#' @param code CUDA C or PTX, as a single string or a character vector of lines.
#'   It can also be a raw vector with the contents of any file that `file`
#'   accepts.
#' @param file The path of a file of CUDA C, PTX, a cubin or a fatbin, which you
#'   can give instead of `code`. Its folder is searched for headers. Text is
#'   read as UTF-8, and a byte that isn't valid UTF-8 is replaced by its code,
#'   such as `<e9>`.
#' @param defines A named list of macros. A whole number becomes a C integer, a
#'   logical becomes 1 or 0, and a string is used as one line of C, such as
#'   `"float"`.
#' @param include Folders to search for headers.
#' @param signature For compiled code only, which doesn't record its types. This
#'   is a named list that gives each kernel's parameters, as in
#'   `list(add = "const float* x, int n")`. The parameters' names are optional.
#'   For a variable, give the type of its elements.
#' @param device The device to compile for now. Kernels also run there if no
#'   argument is a `cuda_array` and no `stream` is given. See
#'   [rcudaenv-package].
#' @returns An object of class `cuda_module`. It holds its code, the headers
#'   that the code includes, and the values of the variables that you set from
#'   R. So you can save it and open it on another computer, where it is compiled
#'   again.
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
