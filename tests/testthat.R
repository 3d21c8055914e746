library(testthat)
library(rcudaenv)

test_check("rcudaenv", filter = Sys.getenv("RCUDAENV_TEST_FILES", "."))
