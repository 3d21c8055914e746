# The kernel cache, and the other folders that compiling a kernel needs.

#' Empty the cache of compiled kernels
#'
#' rcudaenv keeps the code that it compiles in a cache on disk. A model
#' therefore compiles only once, and loads quickly after that, in this session
#' and in later ones. `cuda_cache_clear()` deletes the contents of the cache.
#'
#' The only reason to do so is to free disk space. An entry is used only with
#' the same source code, compiler, options and kind of processor, and a damaged
#' entry is compiled again. It is safe to clear the cache at any time: models
#' that are in use keep working, including those in other R processes.
#'
#' The cache is in the folder `tools::R_user_dir("rcudaenv", "cache")`, which
#' you can move by setting the environment variable `R_USER_CACHE_DIR`. If you
#' can't write to that folder, or if other users can, the session's temporary
#' folder is used instead. [cuda_sitrep()] shows which one is in use.
#'
#' The option `rcudaenv.cache_size` sets the maximum size of the cache in bytes.
#' The default is 256 million, and with 0 nothing is kept. When the cache is
#' full, the least recently used entries are deleted first.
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
