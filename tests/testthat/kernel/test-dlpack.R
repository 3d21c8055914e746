skip_on_cran()
skip_if_not_installed("reticulate")

# Debian's packages are for its own Python.
local_python <- function(module, frame = parent.frame()) {
  pythons <- c(
    Sys.getenv("RETICULATE_PYTHON"), Sys.which("python3"), "/usr/bin/python3"
  )
  has_module <- function(python) {
    file.exists(python) &&
      system2(
        python, c("-c", shQuote(paste("import", module))), FALSE, FALSE
      ) ==
        0
  }
  python <- Find(has_module, pythons)
  skip_if(is.null(python), paste("no", module))
  withr::local_envvar(RETICULATE_PYTHON = python, .local_envir = frame)
}

test_that("NumPy shares memory both ways, for as long as either needs it", {
  local_python("numpy")
  seen <- in_new_process(function() {
    options(rcudaenv.device = "cpu")
    np <- reticulate::import("numpy", convert = FALSE)
    to_r <- reticulate::py_to_r
    collect <- function() for (k in 1:2) gc()
    used <- function() {
      collect()
      cuda_memory()$used
    }
    seen <- list()
    x <- cuda_array(array(1:24, 2:4), "float")
    ours <- np$from_dlpack(cuda_dlpack(x))
    unused <- cuda_dlpack(x)$`__dlpack__`(
      max_version = reticulate::tuple(1L, 0L)
    )
    refuser <- reticulate::py_eval("lambda x: [x.__dlpack__(), 1 / 0]", FALSE)
    seen$error <- c(try(reticulate::py_call(refuser, cuda_dlpack(0 * x)), TRUE))
    cuda_copy(x, x * 2)
    cuda_free(x)
    seen$lent <- to_r(ours$copy())
    rm(ours)
    seen$used <- used()
    rm(unused)
    seen$used[2] <- used()

    theirs <- np$arange(6L, dtype = "int32")$reshape(2L, 3L)$copy()
    watcher <- reticulate::import("weakref", convert = FALSE)$ref(theirs)
    y <- cuda_from_dlpack(theirs)
    seen$borrowed <- as.matrix(y)
    cuda_copy(y, y + 10L)
    seen$written <- to_r(theirs$copy())
    refusal <- function(x) {
      conditionMessage(tryCatch(cuda_from_dlpack(x), rcudaenv_error = identity))
    }
    seen$refusals <- c(refusal(theirs$T), refusal(np$arange(3L)), refusal(1:3))
    rm(theirs)
    collect()
    seen$alive <- !is.null(to_r(reticulate::py_call(watcher)))
    rm(y)
    collect()
    seen$alive[2] <- !is.null(to_r(reticulate::py_call(watcher)))
    seen
  })
  expect_identical(seen$lent, aperm(array(2 * 1:24, 2:4)))
  expect_match(seen$error, "division by zero")
  expect_identical(seen$used[1] - seen$used[2], 96)
  expect_identical(seen$borrowed, matrix(0:5, 3))
  expect_identical(seen$written, t(matrix(10:15, 3)))
  expect_identical(seen$alive, c(TRUE, FALSE))
  Map(
    expect_match, seen$refusals, c("contiguous", "or int32", "convert = FALSE")
  )
})

test_on_devices("copies, versions and flags follow the array API standard", {
  local_python("ctypes")
  seen <- in_new_process(function(device) {
    python <- reticulate::py_run_string(local = TRUE, convert = FALSE, "
class Asking:
    def __init__(self, x, poke=None, **request):
        self.x, self.poke, self.request = x, poke, request

    def __dlpack_device__(self):
        return self.x.__dlpack_device__()

    def __dlpack__(self, stream=None, max_version=None):
        import ctypes
        capsule = self.x.__dlpack__(max_version=max_version, **self.request)
        get = ctypes.pythonapi.PyCapsule_GetPointer
        get.restype = ctypes.POINTER(ctypes.c_uint32)
        words = get(ctypes.py_object(capsule), b'dltensor_versioned')
        if self.poke:
            words[self.poke[0]] = self.poke[1]
        self.flags = words[6]
        return capsule

class Old(Asking):
    def __dlpack__(self, stream=None):
        return self.x.__dlpack__(max_version=(0, 8), **self.request)
")
    take <- function(..., class = "Asking") {
      x <- cuda_array(matrix(1:6, 2), device = device)
      asking <- python[[class]](cuda_dlpack(x), ...)
      tryCatch(rcudaenv_error = conditionMessage, {
        taken <- cuda_from_dlpack(asking)
        stopifnot(identical(as.matrix(taken), matrix(1:6, 2)))
        cuda_copy(taken, 0L)
        flags <- if (class == "Asking") reticulate::py_to_r(asking$flags)
        paste(c(if (sum(x) == 0) "shared" else "copied", taken@device, flags))
      })
    }
    cpu <- reticulate::tuple(1L, 0L)
    list(
      plain = take(), never = take(copy = FALSE), always = take(copy = TRUE),
      old = take(class = "Old"), old_copy = take(copy = TRUE, class = "Old"),
      read_only = take(poke = c(6L, 1L)), future = take(poke = c(0L, 2L)),
      moved = take(dl_device = cpu),
      unmoved = take(dl_device = cpu, copy = FALSE),
      metal = take(dl_device = reticulate::tuple(8L, 0L)),
      absent = take(dl_device = reticulate::tuple(2L, 99L))
    )
  }, device)
  expect_identical(seen$plain, c("shared", device, "0"))
  expect_identical(seen$never, seen$plain)
  expect_identical(seen$always, c("copied", device, "2"))
  expect_identical(seen$old, c("shared", device))
  expect_identical(seen$old_copy, c("copied", device))
  expect_identical(seen$read_only, c("copied", device, "1"))
  expect_match(seen$future, "version 2")
  expect_match(c(seen$metal, seen$absent), "BufferError")
  if (device == "cpu") {
    expect_identical(c(seen$moved, seen$unmoved), rep(seen$plain, 2))
  } else {
    expect_identical(seen$moved, c("copied", "cpu", "2"))
    expect_match(seen$unmoved, "BufferError.*copy=False")
  }
})

test_that("PyTorch reads observations and writes actions in place, in order", {
  skip_without_gpu()
  local_python("torch")
  seen <- in_new_process(function() {
    options(rcudaenv.device = "cuda")
    torch <- reticulate::import("torch", convert = FALSE)
    dawdle <- function() torch$cuda$`_sleep`(20000000L)
    new_env <- function() {
      set.seed(1)
      cuda_env("CartPole-v1", 1000)
    }
    env <- new_env()
    obs <- torch$from_dlpack(cuda_dlpack(env$array("obs")))
    actions <- torch$from_dlpack(cuda_dlpack(env$array("actions")))
    for (t in 1:20) {
      dawdle()
      actions$copy_(obs$select(2L, 3L)$gt(0)$add(1L))
      env$step(env$array("actions"))
    }
    twin <- new_env()
    twin$rollout(20, function(obs) 1 + (obs[4] > 0))

    theirs <- torch$zeros(1000L, device = "cuda")
    x <- cuda_from_dlpack(theirs)
    dawdle()
    theirs$add_(3)
    rm(theirs)
    gc()
    torch$ones(1000L, device = "cuda")
    list(env = env$pull("x"), twin = twin$pull("x"), total = sum(x))
  })
  expect_identical(seen$env, seen$twin)
  expect_identical(seen$total, 3000)
})
