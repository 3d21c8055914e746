# A kernel `add` that adds `value`, C++ text, to the element of each block `i`.
adding_source <- function(value, preamble = "") {
  paste0("#include <rcudaenv/core/config.h>\n", preamble, "
    #ifdef __CUDACC__
    extern \"C\" __global__ void add(double* x) {
      const int i = blockIdx.x;
    #else
    extern \"C\" void add(const void* const* arguments, rcudaenv::i64 i) {
      double* x = *static_cast<double* const*>(arguments[0]);
    #endif
      x[i] += ", value, ";
    }
  ")
}

# Releases the module afterwards, so that the next call goes to the disk.
run_adding <- function(value, device = "cpu", preamble = "") {
  module <- cpp_load_module(adding_source(value, preamble), device)
  on.exit(cpp_release_module(module))
  cpp_run_module(module, "add", 1)
}

# An empty cache. Returns its folder, which doesn't exist yet.
local_cache <- function(env = parent.frame()) {
  root <- file.path(withr::local_tempdir(.local_envir = env), "a $b 'c\" d")
  if (.Platform$OS.type == "windows") root <- dirname(root)
  withr::local_envvar(R_USER_CACHE_DIR = root, .local_envir = env)
  cuda_cache_clear()
  gc()
  cache_folder()
}

# Without the small entry that remembers R's compiler.
kernel_entries <- function(folder) {
  files <- dir(folder, full.names = TRUE)
  files[file.size(files) > 500]
}

# Variables that give a new process a shell script as R's compiler.
compiler_script <- function(lines, env = parent.frame()) {
  skip_on_os("windows")
  folder <- withr::local_tempdir(.local_envir = env)
  script <- file.path(folder, "compiler")
  writeLines(c("#!/bin/sh", lines), script)
  Sys.chmod(script, "755")
  writeLines(paste("CXX17 =", script), file.path(folder, "Makevars"))
  c(R_MAKEVARS_USER = file.path(folder, "Makevars"))
}

# The kernel's result, or the error.
run_in_new_process <- function(source, device = "cpu", ...) {
  attempt <- function(source, device) {
    tryCatch(rcudaenv_error = identity, {
      module <- rcudaenv:::cpp_load_module(source, device)
      rcudaenv:::cpp_run_module(module, "add", 1)
    })
  }
  in_new_process(attempt, source, device, ...) # nolint: object_usage_linter.
}
