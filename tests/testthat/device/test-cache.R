test_on_devices("a hit leaves the entry as it is, and it is private", {
  folder <- local_cache()
  expect_identical(run_adding(1, device), 1)
  entry <- kernel_entries(folder)
  expect_length(entry, 1)

  skip_on_os("windows")
  expect_identical(format(file.mode(c(folder, entry))), c("700", "600"))
  Sys.chmod(entry, "400") # a new file would lose this
  expect_identical(run_adding(1, device), 1)
  expect_identical(format(file.mode(entry)), "400")
})

test_that("a new process starts nothing on a hit, until its compiler changes", {
  folder <- local_cache()
  calls <- withr::local_tempfile()
  note <- paste("echo >>", shQuote(calls))
  env <- compiler_script(c(note, paste(cpp_host_compiler()[1], '"$@"')))
  cat("NOTE := $(shell ", note, ")\n", file = env, append = TRUE)

  expect_identical(run_in_new_process(adding_source(2), env = env), 2)
  unlink(calls)
  expect_identical(run_in_new_process(adding_source(2), env = env), 2)
  expect_false(file.exists(calls))

  cat("# upgraded\n", file = file.path(dirname(env), "compiler"), append = TRUE)
  expect_identical(run_in_new_process(adding_source(2), env = env), 2)
  expect_length(kernel_entries(folder), 2)
})

test_that("a header in any subfolder is in the key", {
  folder <- local_cache()
  folders <- toolchain_folders()
  copy <- withr::local_tempdir()
  file.copy(folders$include, copy, recursive = TRUE)
  folders$include <- file.path(copy, "include")
  original <- toolchain_folders
  assignInNamespace("toolchain_folders", function() folders, "rcudaenv")
  withr::defer(assignInNamespace("toolchain_folders", original, "rcudaenv"))
  header <- file.path(folders$include, "rcudaenv", "core", "inner", "extra.h")
  dir.create(dirname(header))

  # The source stays the same, and the last value finds the first one's entry.
  include <- "#include <rcudaenv/core/inner/extra.h>"
  for (value in c(1, 2, 1)) {
    writeLines(paste("#define VALUE", value), header)
    expect_identical(run_adding("VALUE", preamble = include), value)
  }
  expect_length(kernel_entries(folder), 2)
})

test_that("the instruction set is in the key", {
  skip_if(cpp_setup()$simd == "baseline")
  folder <- local_cache()
  for (simd in c(cpp_setup()$simd, "baseline")) {
    run_in_new_process(adding_source(1), env = c(RCUDAENV_SIMD = simd))
  }
  expect_length(kernel_entries(folder), 2)
})

test_on_devices("a damaged or misplaced entry is compiled again", {
  folder <- local_cache()
  read <- function(file) readBin(file, "raw", file.size(file))
  run_adding(3, device)
  another <- read(kernel_entries(folder))
  cuda_cache_clear()
  run_adding(4, device)
  entry <- kernel_entries(folder)
  good <- read(entry)

  flipped <- replace(good, 600, !good[600])
  for (bad in list(raw(), good[1:1000], flipped, another)) {
    writeBin(bad, entry)
    expect_identical(run_adding(4, device), 4)
    expect_false(identical(read(entry), bad))
  }
})

test_on_devices("a loaded module survives whatever befalls the cache", {
  folder <- local_cache()
  run_adding(5, device)
  module <- cpp_load_module(adding_source(5), device)
  writeBin(raw(), kernel_entries(folder))
  writeLines("mine", file.path(folder, "notes.txt"))
  expect_invisible(cuda_cache_clear())
  expect_identical(dir(folder), "notes.txt")
  expect_identical(cpp_run_module(module, "add", 2), c(5, 5))
})

test_that("the least recently used entries go first", {
  folder <- local_cache()
  run_adding(1)
  first <- kernel_entries(folder)
  withr::local_options(rcudaenv.cache_size = round(2.5 * file.size(first)))
  run_adding(2)
  second <- setdiff(kernel_entries(folder), first)
  run_adding(1)
  run_adding(3)
  expect_identical(file.exists(c(first, second)), c(TRUE, FALSE))

  withr::local_options(rcudaenv.cache_size = 0)
  expect_identical(run_adding(4), 4)
  expect_length(dir(folder), 0)
  withr::local_options(rcudaenv.cache_size = -1)
  expect_argument_error(run_adding(4), "rcudaenv.cache_size")
})

test_that("a folder or entry that others can write is not used", {
  skip_on_os("windows")
  folder <- local_cache()
  run_adding(6)
  entry <- kernel_entries(folder)
  Sys.chmod(entry, "666", use_umask = FALSE)
  run_adding(6)
  expect_identical(format(file.mode(entry)), "600")

  Sys.chmod(folder, "777", use_umask = FALSE)
  expect_identical(run_adding(6), 6)
  expect_true(cpp_cache_folder() != folder)
  expect_length(kernel_entries(cpp_cache_folder()), 1)
  expect_output(cuda_sitrep(), "Cache: .*this session only")
})

test_that("a cache that can't be made falls back to the session's folder", {
  local_cache()
  file.create(Sys.getenv("R_USER_CACHE_DIR"))
  expect_identical(run_adding(7), 7)
  expect_length(kernel_entries(file.path(tempdir(), "rcudaenv-kernels")), 1)
})

test_that("a missing home is not created, and R CMD check leaves home alone", {
  skip_on_os("windows")
  home <- withr::local_tempfile()
  env <- c(HOME = home, R_USER_CACHE_DIR = "", XDG_CACHE_HOME = "")
  unchecked <- c(env, "_R_CHECK_PACKAGE_NAME_" = "")
  expect_identical(run_in_new_process(adding_source(8), env = unchecked), 8)
  expect_false(dir.exists(home))

  withr::local_envvar(c(env[-1], "_R_CHECK_PACKAGE_NAME_" = "rcudaenv"))
  expect_identical(cache_folder(), "")
})

test_that("forked children compile, clear and load side by side", {
  skip_on_os("windows")
  local_cache()
  held <- cpp_load_module(adding_source(9), "cpu")
  results <- parallel::mclapply(1:2, mc.cores = 2, function(child) {
    inherited <- cpp_run_module(held, "add", 1)
    c(inherited, vapply(c(1, 2, 1, 2), FUN.VALUE = 0, function(value) {
      if (value == child) cuda_cache_clear()
      run_adding(value)
    }))
  })
  expect_identical(results, rep(list(c(9, 1, 2, 1, 2)), 2))
  expect_length(dir(tempdir(), "^work-"), 0)
})
