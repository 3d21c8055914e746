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
