# The kernel cache, and the other folders that compiling a kernel needs.

#' Empty the cache of compiled kernels
#'
#' Code that rcudaenv compiles is kept on disk, so that a model compiles once
#' and then loads at once, in this and later sessions. An entry is used only
#' with the same source, compiler, options and kind of processor, and a damaged
#' one is compiled again. So clearing the cache only frees space. It is safe at
#' any time: models that are in use carry on, also in other R processes.
#'
#' The cache is in `tools::R_user_dir("rcudaenv", "cache")`, which the
#' environment variable `R_USER_CACHE_DIR` can move. If you can't write there,
#' or other users can, the session's temporary folder is used instead.
#' [cuda_sitrep()] shows which.
#'
#' The option `rcudaenv.cache_size` is the most bytes to keep: 256 million by
#' default, and 0 for nothing. What was used least recently goes first.
#'
#' @returns `NULL`, invisibly.
#' @examples
#' # With a cache of its own, so that this example leaves yours alone
#' old <- Sys.getenv("R_USER_CACHE_DIR")
#' Sys.setenv(R_USER_CACHE_DIR = tempfile())
#' cuda_cache_clear()
#' Sys.setenv(R_USER_CACHE_DIR = old)
#' @export
cuda_cache_clear <- function() {
  cpp_cache_clear()
  invisible()
}

# The back end calls this before it loads compiled code: see `host::Folders`.
toolchain_folders <- function() {
  folders <- list(
    include = absolute_path(system.file("include", package = "rcudaenv")),
    cache = cache_folder(),
    temporary = absolute_path(tempdir(check = TRUE)),
    r_program = file.path(R.home("bin"), "R"),
    makefiles = r_makefiles()
  )
  lapply(folders, enc2native)
}

# The makefiles that `R CMD config` reads.
r_makefiles <- function() {
  makeconf <- file.path(paste0(R.home("etc"), Sys.getenv("R_ARCH")), "Makeconf")
  c(makeconf, tools::makevars_site(), tools::makevars_user())
}

# Returns "" if we must not write in the home folder: if it doesn't exist, or
# under `R CMD check`, whose examples have no setup file to redirect the cache.
cache_folder <- function() {
  is_set <- function(name) nzchar(Sys.getenv(name))
  if (is_set("_R_CHECK_PACKAGE_NAME_") && !is_set("R_USER_CACHE_DIR")) {
    return("")
  }
  folder <- suppressWarnings(tools::R_user_dir("rcudaenv", "cache"))
  folder <- absolute_path(file.path(folder, "kernels"))
  home <- absolute_path("~")
  if (startsWith(folder, paste0(home, "/")) && !dir.exists(home)) "" else folder
}

# normalizePath() leaves a path relative if it doesn't exist yet.
absolute_path <- function(path) {
  path <- normalizePath(path, winslash = "/", mustWork = FALSE)
  if (grepl("^(/|~|[A-Za-z]:)", path)) path else file.path(getwd(), path)
}
