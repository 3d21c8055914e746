fixture_module <- function(device) {
  cuda_module(file = fixture("kernels.cu"), device = device)
}

test_on_devices("CUDA C runs, with shared memory, barriers and atomics", {
  local_device(device)
  module <- fixture_module(device)
  y <- cuda_array(1:100, "float")
  expect_null(module$axpy[n = 100](2, cuda_array(100:1, "float"), y, 100))
  expect_identical(as.vector(y), 1:100 + 2 * 100:1)
  expect_identical(
    module$axpy[1, 4](n = 2L, 0.5, y = c(a = 1, b = 1), 1:2),
    list(y = c(a = 1.5, b = 2))
  )

  x <- c(rep(-1, 1000), 1:1000)
  result <- module$sum[8, c(16, 16), shared = 2048](x, 2000, 0, 0)
  expect_identical(result, list(total = sum(x), most = 256L))

  x <- 2.3
  expect_equal(module$maths[1, 1](numeric(14), x)$out[-4], tolerance = 1e-14, c(
    sqrt(x), 1 / sqrt(x), x^3, 1, sinpi(x), cospi(x), pnorm(x), lgamma(x),
    qnorm(x / 10), pi * x, -Inf, 3, qnorm((1 + x / 10) / 2) / sqrt(2)
  ))
})

test_on_devices("arguments are checked against the signature", {
  local_device(device)
  module <- fixture_module(device)
  floats <- cuda_zeros(4, "float")
  axpy <- module$axpy[1, 4]
  expect_argument_error(
    axpy(1, cuda_zeros(4), floats, 4),
    '`x` is declared `const float.`.* "double"'
  )
  expect_argument_error(axpy(1, floats, floats), "takes 4 arguments, not 3")
  expect_argument_error(axpy(1, floats, floats, m = 4), "don't match")
  expect_argument_error(axpy(1, NULL, floats, 4), "needs a <cuda_array>")
  expect_argument_error(axpy(floats, floats, floats, 4), "needs one number")
  expect_argument_error(axpy(1e39, floats, floats, 4), "can't hold 1e.39")
  for (n in list(1.5, 2^31, NA)) {
    expect_argument_error(axpy(1, floats, floats, n), "`int`, which can't hold")
  }
  expect_argument_error(module$sum[1, 1](1, 1, 0, 0.5), "`most`.* hold 0.5")
  expect_argument_error(module$sum[1, 1](1, -1, 0, 0), "can't hold -1")

  scalars <- module$scalars[1, 1]
  expect_identical(
    scalars(numeric(5), -2^53, 255L, TRUE, c(1, 2), 5:8)$out,
    c(-2^53, 255, 1, 2, 8)
  )
  expect_argument_error(scalars(0, 1, 256, TRUE, 1:2, 1:4), "can't hold 256")
})

test_on_devices("templates and variables have names, also after saving", {
  module <- fixture_module(device)
  expect_setequal(names(module), c(
    "weights", "offset", "launches", "axpy", "poly::evaluate", "sum", "maths",
    "scalars", "talk", "disagree"
  ))
  expect_output(print(module), "axpy(float a, const float* x,", fixed = TRUE)
  module$weights <- c(1, 2)
  module[["offset"]] <- 100
  expect_identical(module$`poly::evaluate`[1, 2](c(1, 2))$x, c(103, 105))
  expect_identical(c(module$launches, module$weights), c(1, 1, 2, 0))
  expect_identical(fixture_module(device)$offset, 0)
  expect_identical(module[["scale<int, 3>"]][1, 2](1:2)$x, c(103L, 106L))
  module$offset <- 10
  expect_identical(module[["scale<int, 3>"]][1, 2](1:2)$x, c(13L, 16L))

  saved <- reread(module)
  expect_identical(saved[["scale<int, 3>"]][1, 2](1:2)$x, c(13L, 16L))

  expect_argument_error(module$weights <- 1:4, "up to 3 numbers")
  expect_argument_error(module$launches <- 0.5, "can't hold 0.5")
  expect_argument_error(module$axpy <- 1, "is a kernel")
  expect_argument_error(module$nothing, "no kernel or variable `nothing`.*axpy")
  expect_argument_error(module$scale, "A template needs its arguments")
  expect_argument_error(module[["axpy>(); int x = f<1"]], "no kernel")
  expect_failure_of(module[["scale<nothing, 1>"]], "nothing", "compile")
})

test_on_devices("printf() reaches R's console, and assert() is an error", {
  talk <- fixture_module(device)$talk[1, 1]
  say <- function(quiet) {
    talk(quiet)
    cuda_sync(device)
  }
  expect_identical(
    capture.output(say(0)), "5%  1.50|ab |-1099511627776 3000000000 x   7"
  )
  line <- grep("assert", readLines(fixture("kernels.cu")))
  expect_output(expect_failure_of(say(1), paste("on line", line, "is false")))
  expect_output(say(0), "1.50")
})

test_that("a CPU refuses what it can't run, and never hangs at a barrier", {
  module <- fixture_module("cpu")
  for (how in 0:1) {
    expect_failure_of(module$disagree[3, 8](how), "block 1.*barrier on line")
  }
  expect_null(module$disagree[3, 2](0))

  shuffle <- "__global__ void f(int* x) {\n*x = __shfl_down_sync(~0u, *x, 1);}"
  expect_failure_of(
    cuda_module(shuffle, device = "cpu"),
    "Line 2: `__shfl_down_sync` is a warp intrinsic", "compile"
  )
  guarded <- c("#ifdef __CUDA_ARCH__", shuffle, "#endif", "// __syncwarp()")
  expect_length(cuda_module(guarded, device = "cpu"), 0)
  expect_failure_of(
    cuda_module(".version 8.0", signature = list(f = ""), device = "cpu"),
    "can't run on the CPU", "device"
  )
})

test_on_devices("files work as people have them, with headers and macros", {
  folder <- file.path(withr::local_tempdir(), "it's a \"$dir\"")
  if (.Platform$OS.type == "windows") folder <- dirname(folder)
  dir.create(file.path(folder, "more headers"), recursive = TRUE)
  write <- function(name, ...) {
    writeBin(unlist(lapply(list(...), as_bytes)), file.path(folder, name))
  }
  as_bytes <- function(x) if (is.character(x)) charToRaw(x) else as.raw(x)
  bom <- c(0xef, 0xbb, 0xbf)
  write("near.h", bom, "// caf", 0xe9, "\r\n#define NEAR \\\r\n 1\r\n")
  write("more headers/far.h", "#define FAR 20")
  write(
    "a b.cu", bom, '#include "near.h"\r\n#include <far.h>\r\n/* ', 0xfc, " */",
    "__global__ void f(T* x) { int a[N]; *x = NEAR + FAR + sizeof a - X * B; }"
  )
  load <- function(...) {
    cuda_module(
      file = file.path(folder, "a b.cu"), device = device,
      defines = list(T = "double", N = 1e2, X = -0.5, B = TRUE), ...
    )
  }
  headers <- file.path(folder, "more headers")
  expect_identical(load(include = headers)$f[1, 1](0)$x, 421.5)
  write("more headers/far.h", '#pragma once\n#include "../wide.h"')
  wide <- "#include <far.h>\r#define FAR 30"
  write("wide.h", 0xff, 0xfe, rbind(charToRaw(wide), as.raw(0)))
  expect_argument_error(load(include = headers), "wide.h .* save it as UTF-8")
  write("wide.h", wide)
  module <- load(include = headers)
  expect_identical(module$f[1, 1](0)$x, 431.5)
  if (cpp_has_nvrtc()) {
    state <- .subset2(module, 1)
    found <- with_headers(state, cpp_gpu_symbols(state, character(), 90))
    expect_named(found, "f")
  }
  expect_failure_of(load(), "Line 2 of a b.cu:.*far.h", "compile")
  write("more headers/far.h", "\nint broken = ;")
  expect_failure_of(
    load(include = headers), "Line 2 of far.h:.*int broken = ;", "compile"
  )
})

test_on_devices("a compile error shows the user's own line", {
  code <- c("__global__ void f(int* x) {", "  x[0] = {y} + missing_one;", "}")
  expect_failure_of(
    cuda_module(code, defines = list(A = 1), device = device),
    "Line 2: .* x.0. = .y. . missing_one;", "compile"
  )
})

test_that("bad sources are refused", {
  expect_argument_error(cuda_module(), "one of `code` and `file`")
  expect_argument_error(cuda_module(file = tempfile()), "can be read")
  expect_argument_error(cuda_module("add.cu"), "name of a file")
  expect_argument_error(cuda_module(as.raw(c(1, 0, 1))), "neither text")
  expect_argument_error(cuda_module("", include = tempfile()), "no folder")
  expect_argument_error(cuda_module("", defines = list(1)), "a different")
  expect_argument_error(cuda_module("", defines = list(`a b` = 1)), "C name")
  expect_argument_error(cuda_module("", defines = list(A = "1\nx")), "line of")
  expect_argument_error(cuda_module(".version 8.0"), "needs a `signature`")
  expect_argument_error(
    cuda_module(".version 8.0", signature = list(f = "Thing* x")), "Thing"
  )
  expect_argument_error(cuda_module(charToRaw("\177ELF")), "cut short")
})

test_that("NVRTC and the host's compiler find the same names and types", {
  skip_if_not(cpp_has_nvrtc(), "no NVRTC")
  module <- fixture_module("cpu")
  module[["scale<float, 2>"]]
  state <- .subset2(module, 1)
  symbols <- cpp_gpu_symbols(state, "scale<float, 2>", 90)
  expect_mapequal(symbols, state$symbols)
  expect_identical(
    symbols$sum$types,
    c("const double*", "unsigned long long", "double*", "int*")
  )
})

test_that("PTX, cubins and fatbins load, with a signature that is checked", {
  skip_without_gpu()
  skip_if(!nzchar(Sys.which("nvcc")), "no nvcc")
  local_device("cuda")
  source <- withr::local_tempfile(fileext = ".cu", lines = "
    __constant__ double by[2];
    __global__ void shift(double* x, int n) {
      x[threadIdx.x] = __shfl_xor_sync(~0U, x[threadIdx.x], n) * by[1];
    }")
  for (kind in c("ptx", "cubin", "fatbin")) {
    file <- withr::local_tempfile(fileext = paste0(".", kind))
    system2("nvcc", c(paste0("-", kind), "-arch=native", source, "-o", file))
    signature <- list(shift = "double* x, int", by = "double")
    module <- cuda_module(file = file, signature = signature)
    module$by <- c(0, 2)
    expect_identical(module$shift[1, 32](1:32, 1)$x, 2 * (1:32 + c(1, -1)))
    expect_argument_error(
      cuda_module(file = file, signature = list(shift = "double*, double")),
      "parameters have 8, 4 bytes"
    )
  }
  expect_failure_of(
    cuda_module(".version 8.0\nnonsense", signature = list(f = "")),
    "can't be loaded", "compile"
  )

  bounded <- fixture_module("cuda")$`poly::evaluate`
  expect_argument_error(bounded[1, 65](0), "limit is 64.*__launch_bounds__")
  expect_match(cuda_kernel_info(bounded)$ptx, "evaluate")
})

test_that("after an illegal address, R is told to restart, and the CPU works", {
  skip_without_gpu()
  skip_on_cran()
  outcome <- in_new_process(function() {
    message_of <- function(code) tryCatch(code, error = conditionMessage)
    x <- cuda_zeros(1, device = "cuda")
    wild <- "__global__ void f(double* x) { x[1LL << 40] = 1; }"
    cuda_module(wild, device = "cuda")$f[1, 1](x)
    messages <- c(
      message_of(cuda_sync("cuda")), message_of(x + 1),
      message_of(cuda_zeros(1, device = "auto"))
    )
    rm(x)
    gc()
    list(messages, sum(cuda_array(1:3, device = "cpu")))
  })
  expect_match(outcome[[1]], "R must restart")
  expect_identical(outcome[[2]], 6L)
})

test_on_devices("templates share the variables, also from inside a capture", {
  module <- cuda_module(device = device, "
    __constant__ int step;
    __device__ int count;
    __global__ void plain() { count += step; }
    template <int N> __global__ void times() { count += N * step; }
  ")
  module$step <- 2
  plain <- module$plain[1, 1]
  plain()
  module[["times<10>"]][1, 1]()
  plain()
  expect_identical(module$count, 24)
  graph <- cuda_capture(module[["times<100>"]][1, 1]())
  module$step <- 3
  cuda_launch(graph)
  expect_identical(module$count, 324)
})

test_on_devices("what R can't reach doesn't keep a module from loading", {
  module <- cuda_module(device = device, '
    class Hidden { static constexpr int n = 4; };
    struct Unknown;
    namespace inner { extern "C" __global__ void named(int* x) { *x = 1; } }
    __global__ void opaque(float (*f)(float), Unknown* y) {}
    constexpr float big = INFINITY;
    __constant__ float least = -big;
    __global__ void add(float* x) { atomicAdd_system(x, least); }
  ')
  expect_identical(module$add[1, 1](0)$x, -Inf)
  expect_identical(module[["inner::named"]][1, 1](0L)$x, 1L)
  skip_if_not(cpp_has_nvrtc(), "no NVRTC")
  state <- .subset2(module, 1)
  found <- cpp_gpu_symbols(state, character(), 90)
  expect_true(all(c("add", "opaque", "least") %in% names(found)))
  state$code <- "#include <cooperative_groups.h>\n__global__ void f() {}"
  expect_named(cpp_gpu_symbols(state, character(), 90), "f")
})
