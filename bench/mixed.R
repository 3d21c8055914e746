# Times whole fits of mixed models, with their standard errors.
#   mixed.R cuda|cpu FOLDER [WORKLOAD...]   saves the log-likelihoods there
#   mixed.R PEER FOLDER [WORKLOAD...]       checks them against the peer's
# A peer is lme4, glmmTMB, GPBoost or TMB, and has all the cores. GPBoost runs
# in the Python that PYTHON names.
source("bench/timing.R")
source("bench/mixed-problems.R")
who <- commandArgs(TRUE)[1]
folder <- commandArgs(TRUE)[2]

fit_volatility <- function(problem) {
  cuda_mle(cuda_loglik(
    function(r, day, log_scale, h) {
      dnorm(r, 0, exp(log_scale + h[day] / 2), log = TRUE)
    },
    problem$data, problem$start,
    prior = function(h, log_sd, z_phi) {
      phi <- tanh(z_phi)
      dnorm(h[1], 0, exp(log_sd) / sqrt(1 - phi^2), log = TRUE) +
        sum(dnorm(h[-1], phi * h[-length(h)], exp(log_sd), log = TRUE))
    },
    random = "h"
  ))
}

time_ours <- function(name, problem) {
  fit <- function() {
    fit <- if (name == "volatility") {
      fit_volatility(problem)
    } else {
      cuda_glmm(problem$formula, problem$family, problem$data)
    }
    stopifnot(fit$converged, diag(vcov(fit)) > 0)
    c(logLik(fit))
  }
  saveRDS(fit(), file.path(folder, name)) # which compiles its kernels
  what <- if (who == "cuda") "on the GPU" else "on 2 threads"
  report_fit(name, what, "rcudaenv", fit, 9)
}

# Each gives a function that fits the problem, and returns its log-likelihood.
peers <- list(
  lme4 = function(x) {
    function() {
      fit <- if (x$family == "gaussian") {
        lme4::lmer(x$formula, x$data, REML = FALSE)
      } else {
        lme4::glmer(x$formula, x$data, x$family)
      }
      vcov(fit)
      c(logLik(fit))
    }
  },
  glmmTMB = function(x) {
    control <- glmmTMB::glmmTMBControl(parallel = n_cores())
    function() {
      fit <- glmmTMB::glmmTMB(x$formula, x$data, x$family, control = control)
      c(logLik(fit))
    }
  },
  TMB = function(x) {
    source <- file.path(folder, "volatility.cpp")
    stopifnot(file.copy("bench/volatility.cpp", source, overwrite = TRUE))
    TMB::compile(source, "-O3 -march=native -w", framework = "TMBad")
    dyn.load(TMB::dynlib(file.path(folder, "volatility")))
    function() {
      model <- TMB::MakeADFun(x$data["r"], x$start, random = "h", silent = TRUE)
      found <- nlminb(model$par, model$fn, model$gr)
      TMB::sdreport(model)
      -found$objective
    }
  }
)

time_peer <- function(name, problem) {
  if (who == "GPBoost") {
    file <- file.path(folder, "rows.csv")
    columns <- problem$data[all.vars(problem$formula)]
    write.csv(data.matrix(columns), file, row.names = FALSE)
    said <- system2(
      Sys.getenv("PYTHON", "python3"),
      c("bench/mixed_gpboost.py", shQuote(file), problem$family),
      stdout = TRUE, env = "LD_LIBRARY_PATH=" # R's could hide Python's own
    )
    found <- scan(text = tail(said, 1), quiet = TRUE)
    cat(sprintf("%s,fit,GPBoost,%.5f\n", name, 1000 * found[1]))
    loglik <- found[2]
  } else {
    fit <- peers[[who]](problem)
    loglik <- report_fit(name, "fit", who, fit, 9)
  }
  # GPBoost's is a random estimate, and glmer() stops short of the maximum.
  within <- switch(who, GPBoost = 2, lme4 = 0.1, 1e-3)
  stopifnot(abs(loglik - readRDS(file.path(folder, name))) < within)
}

crossed <- c("insteval", "insteval_binary", "crossed_1e5")
workloads <- commandArgs(TRUE)[-(1:2)]
if (length(workloads) == 0) {
  workloads <- switch(who,
    cuda = c(crossed, "crossed_1e7", "volatility"),
    cpu = c(crossed, "volatility", "sleepstudy"),
    lme4 = c(crossed, "sleepstudy"),
    TMB = "volatility",
    crossed
  )
}
is_ours <- who %in% c("cuda", "cpu")
if (is_ours) {
  library(rcudaenv)
  options(rcudaenv.device = who, rcudaenv.threads = if (who == "cpu") 2)
  report_machine()
} else if (who != "GPBoost") {
  note(who, " is version ", format(packageVersion(who)), ".")
}
for (name in workloads) {
  (if (is_ours) time_ours else time_peer)(name, mixed_problems[[name]]())
}
