fixture <- function(...) test_path("..", "fixtures", ...)

# Compiled kernels stay out of the real home folder.
if (!nzchar(Sys.getenv("R_USER_CACHE_DIR"))) {
  Sys.setenv(R_USER_CACHE_DIR = file.path(tempdir(), "cache"))
}

# Every program that a test compiles is checked after each pass.
Sys.setenv(RCUDAENV_VERIFY_IR = "1")
