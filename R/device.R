# Chooses the device that work runs on, from an argument, option or variable.

# The device that the argument `device` means: "cpu" or "cuda:N".
resolve_device <- function(device, source = "`device`") {
  request <- device_request(device, source)
  switch(request,
    auto = auto_device(),
    cuda = "cuda:0",
    request
  )
}

# Work on an array runs on the array's device, so `device` can't name another.
check_array_device <- function(array, device, subject, arg = "device") {
  request <- device_request(device, paste0("`", arg, "`"))
  on_gpu <- array@device != "cpu"
  if (!request %in% c("auto", array@device, if (on_gpu) "cuda")) {
    abort_argument(c(
      "{subject} is on {.val {array@device}},
       but {.arg {arg}} is {.val {request}}.",
      i = "Leave out {.arg {arg}}, or move the array with {.fn cuda_array}."
    ))
  }
}

device_request <- function(device, source = "`device`") {
  if (!is.null(device)) {
    return(check_device_name(device, source))
  }
  option <- getOption("rcudaenv.device")
  if (!is.null(option)) {
    return(check_device_name(option, "The option `rcudaenv.device`"))
  }
  variable <- Sys.getenv("RCUDAENV_DEVICE")
  if (nzchar(variable)) {
    return(check_device_name(variable, "The variable `RCUDAENV_DEVICE`"))
  }
  "auto"
}

check_device_name <- function(name, source) {
  known <- is_string(name) && (
    any(name == c("auto", "cpu", "cuda", "cuda:0")) ||
      grepl("^cuda:[1-9][0-9]{0,5}$", name, useBytes = TRUE)
  )
  if (!known) {
    abort_argument(
      '{source} must be "auto", "cpu", "cuda" or "cuda:N",
       not {describe(name)}.'
    )
  }
  as.vector(name)
}

auto_device <- function(gpu = "cuda:0") {
  problem <- cpp_device_problem(gpu)
  if (length(problem) == 0) {
    return(gpu)
  }
  if (!identical(problem, the$reported_problem)) {
    the$reported_problem <- problem
    if (has_nvidia_gpu()) warn_fallback(problem)
  }
  "cpu"
}

warn_fallback <- function(problem) {
  rlang::warn(
    c(
      "Using the CPU, because this machine's GPU can't be used.",
      x = problem[1],
      i = problem[2],
      i = 'To choose the CPU, set `options(rcudaenv.device = "cpu")`.'
    ),
    class = "rcudaenv_warning_fallback"
  )
}

# This asks Linux, since it must work without CUDA. A GPU with no driver shows
# only on the PCI bus, as a display controller (class 0x03) by NVIDIA (0x10de).
has_nvidia_gpu <- function(root = "") {
  starts_with <- function(file, prefix) {
    file.access(file, 4) == 0 && isTRUE(startsWith(readLines(file, 1), prefix))
  }
  is_gpu <- function(folder) {
    starts_with(file.path(folder, "vendor"), "0x10de") &&
      starts_with(file.path(folder, "class"), "0x03")
  }
  on_bus <- Sys.glob(file.path(root, "sys/bus/pci/devices/*"))
  length(Sys.glob(file.path(root, "dev/nvidia[0-9]*"))) > 0 ||
    any(vapply(on_bus, is_gpu, logical(1)))
}

# The device that a fit was made on, or the CPU if this machine lacks that one.
device_of <- function(fit) {
  is_usable <- fit$device == "cpu" || !length(cpp_device_problem(fit$device))
  if (is_usable) fit$device else "cpu"
}
