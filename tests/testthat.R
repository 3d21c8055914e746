library(testthat)
library(rcudaenv)

# Each component has a folder of tests. testthat reads one folder at a time.
pattern <- Sys.getenv("RCUDAENV_TEST_FILES", ".")
files <- dir("testthat", "^test-.*[.]R$", recursive = TRUE)
files <- files[grepl(pattern, sub("test-(.*)[.]R$", "\\1", files))]
stopifnot(length(files) > 0)
for (file in file.path("testthat", files)) {
  test_file(
    file, check_reporter(),
    package = "rcudaenv", load_package = "installed", stop_on_failure = TRUE
  )
}
