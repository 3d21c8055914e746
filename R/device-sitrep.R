# The report on devices, compilers and the cache.

#' Report on the installation
#'
#' Prints how rcudaenv was built, which driver, compilers and GPUs it finds,
#' where it keeps compiled kernels, and which device it will use by default. If
#' something is missing, the report says how to fix that.
#'
#' @returns The lines of the report, invisibly.
#' @examples
#' cuda_sitrep()
#' @export
cuda_sitrep <- function() {
  lines <- c(
    paste0("rcudaenv ", getNamespaceVersion("rcudaenv"), ", R ", getRversion()),
    report_or_error(c(report_setup(), report_toolchain())),
    report_gpus(),
    report_or_error(report_default_device())
  )
  writeLines(lines)
  invisible(lines)
}

report_setup <- function() {
  setup <- cpp_setup()
  cpu <- report_line("CPU", cli::format_inline(
    "{setup$threads} thread{?s}, {setup$simd} instructions"
  ))
  if (!nzchar(setup$toolkit)) {
    return(c(cpu, report_line("Built with", "no CUDA")))
  }
  cuda <- paste0(setup$toolkit, ", for architectures ", setup$architectures)
  driver <- if (nzchar(setup$driver)) paste("for CUDA", setup$driver)
  c(
    cpu, report_line("Built with", "CUDA ", cuda),
    report_line("Driver", driver %||% "none")
  )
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

report_gpus <- function() {
  gpus <- cuda_devices()
  descriptions <- sprintf(
    "%s, %s, compute capability %s, %.0f GB",
    gpus$device, gpus$name, gpus$compute_capability, gpus$memory / 1e9
  )
  # Opening a GPU takes some of its memory, so only the first is tried.
  problem <- cpp_device_problem("cuda:0")
  c(
    report_line("GPU", if (nrow(gpus) == 0) "none usable" else descriptions),
    if (length(problem) > 0) report_line(c("Problem", "Cure"), problem)
  )
}

report_default_device <- function() {
  device <- suppressWarnings(resolve_device(NULL), "rcudaenv_warning_fallback")
  usable <- length(cpp_device_problem(device)) == 0
  report_line("Default", device, if (!usable) ", which can't be used")
}

# An error, as from an invalid option, becomes a line of the report.
report_or_error <- function(lines) {
  tryCatch(lines, rcudaenv_error = function(error) {
    report_line("Problem", conditionMessage(error))
  })
}

report_line <- function(label, ...) {
  paste0(formatC(paste0(label, ":"), width = -12), ...)
}
