# Times cuda_glm() on large factors and on few rows.
#   factors.R ours FOLDER    saves the estimates there
#   factors.R peers FOLDER   times fixest and checks its estimates. It runs in
#                            conda-forge's R, as fit-peers.R does.
source("bench/timing.R")
is_ours <- commandArgs(TRUE)[1] == "ours"
folder <- commandArgs(TRUE)[2]

# A Poisson regression on five covariates, and factors with so many `levels`.
factor_data <- function(rows, levels) {
  set.seed(1)
  x <- matrix(rnorm(5 * rows), rows, dimnames = list(NULL, paste0("x", 1:5)))
  factors <- lapply(levels, function(n) factor(sample.int(n, rows, TRUE)))
  effects <- Map(function(g, n) rnorm(n, sd = 0.5)[g], factors, levels)
  eta <- x %*% (-2:2 / 10) + Reduce(`+`, effects)
  data.frame(x, factors, y = rpois(rows, exp(eta)))
}

# Both give the slopes and their standard errors. Ours also computes those of
# all the levels.
our_fit <- function(data) {
  fit <- cuda_glm(y ~ ., poisson, data)
  slopes <- coef(fit)[2:6]
  c(slopes, (confint(fit, 2:6)[, 2] - slopes) / qnorm(0.975))
}

fixest_fit <- function(data, threads) {
  absorbed <- paste(names(Filter(is.factor, data)), collapse = "+")
  formula <- as.formula(paste("y ~ x1 + x2 + x3 + x4 + x5 |", absorbed))
  fit <- fixest::fepois(formula, data, "iid", nthreads = threads)
  c(coef(fit), fixest::se(fit))
}

# The GPU stands against a peer on all the cores.
settings <- data.frame(
  device = c("cuda", "cpu", "cpu"), threads = c(n_cores(), n_cores(), 2),
  what = c("on the GPU", paste("on", c(n_cores(), 2), "threads"))
)

time_factors <- function(workload, data) {
  path <- file.path(folder, workload)
  for (s in split(settings, seq_len(nrow(settings)))) {
    options(rcudaenv.device = s$device, rcudaenv.threads = s$threads)
    fit <- function() {
      if (is_ours) our_fit(data) else fixest_fit(data, s$threads)
    }
    if (is_ours) saveRDS(fit(), path) # which compiles its kernels
    who <- if (is_ours) "rcudaenv" else "fixest"
    found <- report_fit(workload, s$what, who, fit)
    stopifnot(max(abs(found - readRDS(path))) < 1e-4)
  }
}

time_small <- function() {
  set.seed(1)
  data <- data.frame(matrix(rnorm(5000), 1000), g = gl(4, 1, 1000))
  data$y <- rbinom(1000, 1, plogis(data$X1 / 2))
  fit_by <- function(f) function() coef(f(y ~ ., binomial, data))
  for (s in split(settings, seq_len(nrow(settings)))) {
    options(rcudaenv.device = s$device, rcudaenv.threads = s$threads)
    stopifnot(all.equal(fit_by(cuda_glm)(), fit_by(glm)(), 1e-6))
    report_fit("small_glm", s$what, "rcudaenv", fit_by(cuda_glm), 15)
    report_fit("small_glm", s$what, "glm", fit_by(glm), 15)
  }
}

if (is_ours) {
  library(rcudaenv)
  report_machine()
  if (nrow(cuda_devices()) == 0) settings <- settings[-1, ]
} else {
  note("The peer is fixest ", format(packageVersion("fixest")), ".")
}
time_factors("glm_500_levels", factor_data(2e5, c(g = 500)))
time_factors("fixed_effects", factor_data(1e6, c(a = 1e4, b = 100)))
if (is_ours) time_small()
