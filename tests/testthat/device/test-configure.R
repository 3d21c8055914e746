# Runs configure on a copy of the sources, and returns what it said and wrote.
configure <- function(..., env = character()) {
  root <- test_path("..", "..", "..")
  skip_on_os("windows")
  skip_if_not(file.exists(file.path(root, "configure")), "no source tree")
  copy <- withr::local_tempdir()
  dir.create(file.path(copy, "src"))
  file.copy(file.path(root, c("configure", "tools", "inst")), copy,
    recursive = TRUE
  )
  sources <- file.path(root, "src", c("Makevars.in", "likelihood", "runtime"))
  file.copy(sources, file.path(copy, "src"), recursive = TRUE)

  settings <- c(RCUDAENV_CUDA = NA, RCUDAENV_CUDA_ARCH = NA, CUDA_HOME = NA)
  withr::local_envvar(replace(settings, names(env), env))
  withr::local_dir(copy)
  said <- suppressWarnings(
    system2("sh", shQuote(c("configure", ...)), stdout = TRUE, stderr = TRUE)
  )
  ok <- is.null(attr(said, "status"))
  list(
    ok = ok,
    said = paste(said, collapse = "\n"),
    header = if (ok) {
      headers <- c("src/build_targets.h", "src/build_config.h")
      paste(flat_map(headers, readLines), collapse = "\n")
    }
  )
}

# A toolkit that reports `version`, and compiles nothing.
fake_toolkit <- function(version, env = parent.frame()) {
  home <- file.path(withr::local_tempdir(.local_envir = env), "my \"cuda\"")
  dir.create(file.path(home, "bin"), recursive = TRUE)
  writeLines(c(
    "#!/bin/sh",
    "case $1 in",
    paste0("--version) echo 'Cuda compilation tools, release ", version, "';;"),
    "--list-gpu-code) echo sm_80; echo sm_90;;",
    "*) echo 'fatal error: no cicc' >&2; exit 1;;",
    "esac"
  ), file.path(home, "bin", "nvcc"))
  Sys.chmod(file.path(home, "bin", "nvcc"), "755")
  home
}

expect_cpu_only <- function(reason, ..., env = character()) {
  result <- configure(..., env = env)
  expect_match(result$said, paste0("CPU only: .*", reason))
  expect_match(result$header, paste0("has_cuda = false.*", reason))

  required <- configure(..., env = c(env, RCUDAENV_CUDA = "require"))
  expect_false(required$ok)
  expect_match(required$said, paste0("CUDA is required, but .*", reason))
}

test_that("a missing, old or broken toolkit gives a CPU build and the reason", {
  expect_cpu_only("there is no /nowhere/bin/nvcc", "--with-cuda=/nowhere")
  old <- fake_toolkit(11.8)
  expect_cpu_only("11.8, which is too old", env = c(CUDA_HOME = old))
  broken <- fake_toolkit(12.4)
  expect_cpu_only("no cicc", paste0("--with-cuda=", broken))
  expect_cpu_only(
    "RCUDAENV_CUDA_ARCH has '95'",
    env = c(CUDA_HOME = broken, RCUDAENV_CUDA_ARCH = "8.0;sm_90,95")
  )
})

test_that("RCUDAENV_CUDA turns CUDA off, and takes only its three values", {
  result <- configure(env = c(RCUDAENV_CUDA = "no"))
  expect_match(result$header, "has_cuda = false.*RCUDAENV_CUDA=no")
  result <- configure(env = c(RCUDAENV_CUDA = "maybe"))
  expect_false(result$ok)
  expect_match(result$said, "auto, require or no")
})
