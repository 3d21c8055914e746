test_on_devices("saved code keeps what it uses from the top level", {
  path <- withr::local_tempfile()
  in_new_process(path = path, function(path) {
    evalq(envir = globalenv(), {
      rate <- 2
      objects <- list(
        kernel = cuda_kernel(function(x) x[1] <- grow(x[1])),
        spec = cuda_env_spec(
          2, 5, list(agent = list(x = 1), env = list(total = 0)),
          config = list(rule = function(x) grow(x)),
          step = per_agent(function(i, x, rule) {
            list(x = rule(x[i]), total = add_at(rate))
          })
        )
      )
      # They count as they are when the objects are saved.
      rate <- 3
      grow <- function(x) x * rate + abs(0)
    })
    saveRDS(globalenv()$objects, path)
  })
  found <- callr::r(args = list(path, device), function(path, device) {
    options(rcudaenv.device = device)
    wrong <- function(...) 100
    list2env(
      list(rate = 100, grow = wrong, abs = wrong, add_at = wrong), globalenv()
    )
    saved <- unserialize(serialize(readRDS(path), NULL))
    env <- rcudaenv::cuda_env(saved$spec, 1)
    env$rollout(2)
    c(
      saved$kernel[1, 1](5)$x, env$pull("x"), env$pull("total"),
      rcudaenv::cuda_env_check(env$spec, steps = 1)$ok
    )
  })
  expect_identical(found, c(15, 9, 9, 12, TRUE))
})

test_that("saved code holds nothing else of its frame", {
  secret <- "Mrs Example, 1 High Street"
  scratch <- secret
  people <- data.frame(name = secret, part = 1)
  by <- 3
  triple <- function(x) {
    scratch <- by * x * people$part[1]
    scratch
  }
  kernel <- cuda_kernel(function(x, f) x[1] <- f(triple(x[1])))
  expect_identical(kernel[1, 1](2, function(x) x)$x, 6)
  phase <- per_agent(function(i, x) list(x = triple(x[i] + spec$n_agents)))
  spec <- one_phase(phase, observe = function(x) triple(x))
  for (object in list(kernel, phase, spec, cuda_env(spec, 1)$spec)) {
    for (version in 2:3) {
      bytes <- serialize(object, NULL, version = version)
      expect_length(grepRaw(secret, bytes, fixed = TRUE), 0)
    }
  }

  saved <- unserialize(serialize(kernel, NULL, ascii = TRUE, version = 2))
  by <- 4
  expect_identical(kernel[1, 1](2, function(x) x)$x, 8)
  expect_identical(saved[1, 1](2, function(x) x)$x, 6)
})

test_that("a saved function finds every kind of outside name", {
  rate <- 2
  table <- c(1, 2)
  step <- function(x) x + 1
  rule <- "step"
  `first<-` <- function(x, value) c(value, x[-1])
  functions <- list(
    function() rate <- rate * 2,
    function() {
      if (table[1] > 1) rate <- 0
      for (k in integer()) rate <- 0
      rate
    },
    function() {
      table[2] <- 5
      first(table) <- 7
      table
    },
    function(step = 3, by = rate) step(step * by),
    function() sapply(table, "step"),
    function() sapply(table, rule),
    function() (function(x = rate) x)()
  )
  for (fn in functions) expect_identical(reread(as_portable(fn))(), fn())
})

test_on_devices("a saved module needs none of its files", {
  folder <- normalizePath(withr::local_tempdir(), "/")
  dir.create(file.path(folder, "src"))
  write <- function(name, ...) writeLines(c(...), file.path(folder, name))
  write("up.h", "#pragma once", '#include "src/near.h"', "const int up = 1;")
  write("src/near.h", "#pragma once", '#include "../up.h"', "#define NEAR 20")
  write("src/named.h", "#define NAMED 300")
  write("whole.h", "#define WHOLE 4000")
  write("src/unused.h", "// Mrs Example")
  write(
    "src/a.cu", '#include "near.h"', "#include HEADER",
    if (.Platform$OS.type == "unix") sprintf('#include "%s/whole.h"', folder),
    "#ifndef WHOLE", "#define WHOLE 4000", "#endif",
    "template <class T>",
    "__global__ void f(T* x) { *x = up + NEAR + NAMED + WHOLE; }"
  )
  module <- cuda_module(
    file = file.path(folder, "src", "a.cu"),
    defines = list(HEADER = '"named.h"'), device = device
  )
  bytes <- serialize(module, NULL)
  expect_length(grepRaw("Example", bytes), 0)
  write("whole.h", "#define WHOLE 0")
  write("src/named.h", "#define NAMED 0")
  expect_identical(unserialize(bytes)[["f<double>"]][1, 1](0)$x, 4321)
  unlink(folder, recursive = TRUE)
  expect_identical(unserialize(bytes)[["f<double>"]][1, 1](0)$x, 4321)
})

test_that("a module from a GPU that isn't here opens on the CPU", {
  module <- readRDS(fixture("objects-1.rds"))$used$module
  assign("device", "cuda:99", .subset2(module, 1))
  expect_identical(module[["scale<double>"]][1, 1](2)$x, 20)
})

test_that("code of a newer format is refused", {
  refused <- function(code) expect_argument_error(code, "99, from a newer")
  spec <- one_phase(per_env(function() NULL))
  refused(cuda_env(`[[<-`(spec, "format_version", 99L), 1))

  kernel <- reread(cuda_kernel(function(x) x[1] <- 1))
  parts <- attr(attr(kernel, "state")$fn, "state")$parts
  parts$saved$format_version <- 99L
  refused(kernel[1, 1](0))

  module <- readRDS(fixture("objects-1.rds"))$used$module
  assign("format_version", 99L, .subset2(module, 1))
  refused(module$by)

  vectorized <- cuda_vectorize(sqrt)
  environment(vectorized)$vectorized$format_version <- 99L
  refused(vectorized(1))
})

test_on_devices("an alias of a thread's function means that function", {
  block <- block_idx
  combine <- list(atomic_max)
  kernel <- cuda_kernel(device = device, function(x, most) {
    x[global_idx()] <- block()
    combine[[1]](most, 1, global_idx())
  })
  for (each in list(kernel, reread(kernel))) {
    found <- each[2, 2](numeric(4), 0)
    expect_identical(found, list(x = c(1, 1, 2, 2), most = 4))
  }
})

test_that("a saved vectorised function loads the package", {
  path <- withr::local_tempfile()
  saveRDS(cuda_vectorize(sqrt, device = "cpu"), path)
  found <- callr::r(function(path) readRDS(path)(c(4, 9)), list(path))
  expect_identical(found, c(2, 3))
})
