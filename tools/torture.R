# Looks for R objects that a binding fails to protect. Runs small calls twice,
# once with R collecting garbage at every allocation inside the bindings, and
# fails if a result differs or a binding wasn't reached.
# Usage, from the package's folder: torture.R [SECONDS]
library(rcudaenv)
library(methods)
ours <- asNamespace("rcudaenv")
helpers <- new.env(parent = ours)
for (name in c("calls", "modules")) {
  sys.source(sprintf("tests/testthat/helpers/%s.R", name), helpers)
}

# A binding is tortured until it has had this much processor time, and then only
# in the `own_calls`.
budget <- as.numeric(c(commandArgs(TRUE), 5)[1])

# What the table's calls don't reach. Bindings for CUDA may only refuse.
own_calls <- alist(
  mapped(c(a = 1, b = 2)), v + 1:3, v + "a", cuda_empty(2^50),
  cuda_map(function(x) ptukey(x, 2, 9), v), kernel[1, 4](v),
  cuda_free(cuda_event()),
  cuda_vectorize(function(x) list(a = x, b = x > 2))(m),
  cuda_kernel(function(x) x[9] <- 1)[1, 1](1),
  cuda_loglik(\(y, mu) -sum(y - mu)^2, rows, c(mu = 1), group = "g")$rows(),
  cpp_model_tasks(
    model_of(ll)$pointer, list(par = 1, first = 0, end = 8, resample = 0L), NULL
  ),
  ll$code("ir"), cpp_verify_ir("none"), cpp_cpu_quota(""),
  cpp_threads(), cpp_room("cpu", 1), cpp_send_at_once(0L), cpp_has_nvrtc(),
  cpp_nvrtc_version(), cpp_device_problem("cuda:0"),
  sub("Compile time = [0-9.]+", "", cpp_compile_cuda(adding_source(1), 90)),
  cpp_gpu_symbols(.subset2(module, 1), character(), 90),
  cpp_ptx_of(adding_source(1), "cpu"), cpp_builtin_names(),
  cpp_load_image(as.raw(1:9), list(f = integer()), "cpu"),
  cuda_capture(sum(v)), cpp_dlpack_place(v),
  cpp_dlpack_destructor(c("0", "0")),
  {
    address <- cpp_dlpack_lend(v, 4, FALSE, FALSE)
    outline <- cpp_dlpack_outline(address, FALSE)
    list(outline, cpp_dlpack_borrow(address, FALSE, list()))
  },
  {
    template <- "template <class T> __global__ void f(T) {}"
    both <- cuda_module(paste(code, template))
    both$by <- 2
    both[["f<int>"]][1, 1](1)
    both$by
  },
  {
    loaded <- cpp_load_module(adding_source(1), "cpu")
    list(
      cpp_same_module(loaded, loaded), cpp_run_module(loaded, "add", 1),
      cpp_release_module(loaded)
    )
  },
  withr::with_envvar(c(R_USER_CACHE_DIR = tempfile()), cuda_cache_clear())
)

# These give times, unset values, or how much memory is free.
varying <- "^(cuda_(empty|time|elapsed|memory|sitrep|devices)|cpp_room)\\("

torture <- new.env()
torture$is_on <- FALSE
torture$seconds <- list()

with_torture <- function(is_on, code) {
  before <- gctorture(is_on)
  on.exit(gctorture(before))
  code
}

tortured_call <- function(routine, ...) {
  list(...)
  name <- sub("^_rcudaenv_", "", routine$name)
  spent <- sum(torture$seconds[[name]])
  if (!torture$is_on || spent > torture$budget) {
    return(with_torture(FALSE, .Call(routine, ...)))
  }
  start <- proc.time()[[1]]
  on.exit(torture$seconds[[name]] <- spent + proc.time()[[1]] - start)
  with_torture(TRUE, .Call(routine, ...))
}

replace_function <- function(name, fn) {
  unlockBinding(name, ours)
  assign(name, fn, ours)
}

# Torturing the R code that a binding calls would take hours. One collection
# shows what the binding left unprotected meanwhile.
spare <- function(name) {
  fn <- ours[[name]]
  replace_function(name, function(...) {
    with_torture(FALSE, {
      if (torture$is_on) gc(full = FALSE)
      fn(...)
    })
  })
}

bindings <- ls(ours, pattern = "^cpp_")
for (name in c(bindings, "[.cuda_kernel")) {
  fn <- ours[[name]]
  body(fn) <- body(fn) # byte code would go straight to R's own .Call()
  environment(fn) <- list2env(list(.Call = tortured_call), parent = ours)
  replace_function(name, fn)
}
registerS3method("[", "cuda_kernel", ours$`[.cuda_kernel`)
files <- dir("src/bindings", "[.](cpp|h)$", full.names = TRUE)
sources <- unlist(lapply(files, readLines))
called_back <- regexpr('(?<=call_package\\(")\\w+', sources, perl = TRUE)
for (name in setdiff(regmatches(sources, called_back), bindings)) spare(name)

# Without what belongs to one run: addresses, closures and timings.
comparable <- function(x) {
  if (inherits(x, "cuda_array")) {
    as.array(x)
  } else if (inherits(x, "cuda_run")) {
    x$policies
  } else if (is.list(x)) {
    lapply(unclass(x), comparable)
  } else if (is.atomic(x)) {
    x
  }
}

outcome <- function(call, objects) {
  set.seed(1)
  printed <- utils::capture.output(value <- tryCatch(
    suppressWarnings(suppressMessages(eval(call, objects))),
    rcudaenv_error = conditionMessage
  ))
  printed <- printed[!grepl("^<(environment|bytecode): 0x", printed)]
  if (!grepl(varying, deparse1(call))) list(printed, comparable(value))
}

run_all <- function(calls, is_on, budget = 0) {
  objects <- helpers$call_objects(helpers)
  torture$is_on <- is_on
  torture$budget <- budget
  lapply(calls, outcome, objects)
}

# The tortured run is first, so that it is the one to fill the caches.
differing <- function(calls, budget) {
  same <- mapply(identical, run_all(calls, TRUE, budget), run_all(calls, FALSE))
  vapply(calls[!same], deparse1, "")
}

grDevices::pdf(NULL)
differ <- c(differing(helpers$working_calls, budget), differing(own_calls, Inf))
missed <- setdiff(bindings, names(torture$seconds))
cat(sprintf(
  "%d calls reached %d of %d bindings, in %.0f s of processor time.\n",
  length(helpers$working_calls) + length(own_calls), length(torture$seconds),
  length(bindings), proc.time()[[1]]
))
writeLines(sprintf("Differs: %s", differ))
writeLines(sprintf("Not reached: %s", missed))
quit(status = as.integer(length(differ) + length(missed) > 0))
