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

# What `R CMD config` reads.
r_makefiles <- function() {
  makeconf <- file.path(paste0(R.home("etc"), Sys.getenv("R_ARCH")), "Makeconf")
  c(makeconf, tools::makevars_site(), tools::makevars_user())
}

report_toolchain <- function() {
  c(
    report_tool("Compiler", {
      compiler <- cpp_host_compiler()
      paste0(compiler[1], ": ", sub("\n.*", "", compiler[2]))
    }),
    if (nzchar(cpp_setup()$toolkit)) report_tool("NVRTC", cpp_nvrtc_version()),
    report_line("Cache", describe_cache())
  )
}

report_tool <- function(label, description) {
  tryCatch(
    report_line(label, description),
    rcudaenv_error_device = function(error) {
      c(
        report_line(label, "none usable"),
        report_line("Problem", conditionMessage(error))
      )
    }
  )
}

describe_cache <- function() {
  folder <- cpp_cache_folder()
  if (!nzchar(folder)) {
    return("none, as no folder can be written")
  }
  bytes <- sum(file.size(dir(folder, full.names = TRUE)), na.rm = TRUE)
  paste0(
    folder, sprintf(", %.1f MB", bytes / 1e6),
    if (folder != cache_folder()) {
      ", for this session only: see `?cuda_cache_clear`"
    }
  )
}
