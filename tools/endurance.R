# Checks on the default device that repeated work leaves memory flat, and that
# ten times the size takes no more time than the work requires. Prints the
# figures, and fails if any grew. Usage: endurance.R [--full] [PATTERN]
library(rcudaenv)
is_full <- "--full" %in% commandArgs(TRUE)
pattern <- c(setdiff(commandArgs(TRUE), "--full"), "")[1]
set.seed(1)

# The allocators of R and C keep some of what is freed. A leak of 32 bytes an
# evaluation, or of 200 bytes an object, is more than this.
spare_bytes <- 1e6

# Caches and the collector make large sizes somewhat dearer. Quadratic work
# would take ten times its share.
spare_factor <- 3

# Shorter times are mostly noise, and count as this.
least_seconds <- 0.02

processor_seconds <- function(code) {
  before <- proc.time()
  force(code)
  cuda_sync()
  sum((proc.time() - before)[c("user.self", "sys.self")])
}

memory <- function() {
  cuda_sync()
  # What a finalizer lets go of takes a second collection.
  for (pass in 1:2) gc()
  c(process = ps::ps_memory_info()[["rss"]], device = cuda_memory()$used)
}

# Heaps first grow to hold the garbage between collections, so those are
# regular, and the first rounds aren't measured.
is_flat_once <- function(name, times, work) {
  rounds <- function(count) {
    for (round in seq_len(count)) {
      for (i in seq_len(times / 20)) work()
      gc(full = FALSE)
    }
  }
  rounds(2)
  first <- memory()
  seconds <- processor_seconds(rounds(10))
  middle <- memory()
  seconds <- seconds + processor_seconds(rounds(10))
  last <- memory()
  growth <- last - first
  # A heap may grow once, but a leak shows in both halves.
  steady <- 2 * pmin(middle - first, last - middle)
  is_flat <- steady[["process"]] < spare_bytes && growth[["device"]] <= 0
  cat(sprintf(
    "%-22s %7d times %6.2f s  process %+7.2f MB  device %+.0f B%s\n",
    name, times, seconds, growth[["process"]] / 1e6, growth[["device"]],
    if (is_flat) "" else "  GREW"
  ))
  is_flat
}

# A pool that was still filling is flat the second time, and a leak is not.
stays_flat <- function(name, times, work) {
  if (name %in% slow && !is_full) times <- times / 10
  is_flat_once(name, times, work) ||
    is_flat_once(paste(name, "again"), times, work)
}

# The first run of a size compiles its kernels, so the quicker of two counts.
scales <- function(name, size, work) {
  seconds <- vapply(c(size, 10 * size), FUN.VALUE = 0, function(n) {
    min(processor_seconds(work(n)), processor_seconds(work(n)))
  })
  ratio <- seconds[2] / max(seconds[1], least_seconds)
  is_linear <- ratio < 10 * spare_factor
  cat(sprintf(
    "%-22s %7d: %6.3f s  ten times that: %6.3f s  ratio %5.1f%s\n",
    name, size, seconds[1], seconds[2], ratio, if (is_linear) "" else "  GREW"
  ))
  is_linear
}

normal <- function(y, mu, log_sd) dnorm(y, mu, exp(log_sd), log = TRUE)
start <- c(mu = 0, log_sd = 0)
rows <- list(y = rnorm(100))
ll <- cuda_loglik(normal, rows, start)
x <- cuda_runif(100)
negate <- function(x) {
  for (i in grid_stride(length(x))) x[i] <- -x[i]
}
kernel <- cuda_kernel(negate)
graph <- cuda_capture(kernel[1, 32](x))
walk <- function(n_agents) {
  cuda_env_spec(
    n_agents, 10, list(agent = list(x = 0)),
    per_agent(function(i, x) list(x = x[i] + runif(1), reward = x[i]))
  )
}
spec <- walk(2)
env <- cuda_env(spec, 2)

evaluations <- list(
  "values" = function() ll$value(start),
  "Hessians" = function() ll$hessian(start),
  "cudaLog() calls" = function() cudaLog(1, 1, x),
  "sums of arithmetic" = function() sum(x + x),
  "kernel launches" = function() kernel[1, 32](x),
  "graph launches" = function() cuda_launch(graph),
  "environment steps" = function() env$step()
)

objects <- list(
  "arrays" = function() cuda_zeros(1000),
  "pinned arrays" = function() cuda_pinned(1),
  "likelihoods" = function() cuda_loglik(normal, rows, start, check = FALSE),
  "kernels" = function() cuda_kernel(negate)[1, 32](x),
  "streams" = function() with_stream(cuda_stream(), x + x),
  "events" = function() cuda_record(cuda_event()),
  "graphs" = function() cuda_launch(cuda_capture(x + x)),
  "environments" = function() cuda_env(spec, 2)
)

# Without --full these run a tenth as often, so that all takes under a minute.
slow <- c(
  "sums of arithmetic", "environment steps", "likelihoods", "kernels",
  "environments"
)

grouped <- function(n) list(y = rnorm(4 * n), g = sample(rep(seq_len(n), 4)))

sizes <- list(
  "rows" = list(2e5, function(n) {
    cuda_mle(cuda_loglik(normal, list(y = rnorm(n)), start))
  }),
  "rows of a GLM" = list(5e4, function(n) {
    cuda_glm(y ~ z, "poisson", data.frame(y = rpois(n, 2), z = rnorm(n)))
  }),
  "coefficients" = list(2000, function(n) {
    cuda_loglik(
      function(y, x, beta) -(y - x %*% beta)^2,
      c(rows, list(x = matrix(1, 100, n))), list(beta = numeric(n))
    )$gradient()
  }),
  "looked-up parameters" = list(1e4, function(n) {
    cuda_loglik(
      function(y, g, alpha) -(y - alpha[g])^2,
      grouped(n), list(alpha = numeric(n))
    )$gradient()
  }),
  # Too many for a dense Hessian, whose algebra is cubic.
  "named bounds" = list(1e4, function(n) {
    start <- list(alpha = numeric(n))
    ll <- cuda_loglik(\(y, g, alpha) -(y - alpha[g])^2, grouped(n), start)
    lower <- stats::setNames(rep(-9, n), names(ll$gradient()))
    suppressWarnings(cuda_mle(ll, lower = lower, control = list(maxit = 1)))
  }),
  "parameter sets" = list(1e4, function(n) ll$gradient(matrix(0, n, 2))),
  "groups" = list(2e4, function(n) {
    fn <- function(y, mu) -sum(y - mu)^2
    cuda_loglik(fn, grouped(n), c(mu = 0), group = "g")$gradient()
  }),
  "fits by group" = list(2000, function(n) {
    cuda_mle_many(normal, grouped(n), start, by = "g")
  }),
  "resamples" = list(1000, function(n) cuda_boot(cuda_mle(ll), n)),
  "agents" = list(5000, function(n) cuda_env(walk(n), 2)$rollout(20, log = 1)),
  "replicas" = list(1e4, function(n) cuda_env(spec, n)$rollout(20)),
  "captured nodes" = list(2000, function(n) {
    long <- cuda_capture(for (i in seq_len(n)) kernel[1, 32](x))
    cuda_dot(cuda_launch(long))
  }),
  "added nodes" = list(500, function(n) {
    wide <- cuda_graph()
    for (i in seq_len(n)) cuda_node(wide, x + x)
    cuda_dot(cuda_launch(wide))
  }),
  "arrays joined" = list(3000, function(n) do.call(cbind, rep(list(x), n)))
)

chosen <- function(cases) cases[grepl(pattern, names(cases))]
each <- function(cases, check) unlist(Map(check, names(cases), cases))

cat("Processor time and memory on", cuda_memory()$device, "\n")
passed <- c(
  each(chosen(evaluations), \(name, work) stays_flat(name, 1e5, work)),
  each(chosen(objects), \(name, work) stays_flat(name, 1e4, work)),
  each(chosen(sizes), \(name, case) scales(name, case[[1]], case[[2]]))
)
quit(status = as.integer(!all(passed)))
