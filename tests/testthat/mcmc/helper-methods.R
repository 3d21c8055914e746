# The two fits on which the methods are tested. Each is made when first used.

# Row 3 is dropped.
stops <- transform(cars, dist = replace(dist, 3, NA))

delayedAssign("stops_fit", withr::with_seed(1, cuda_mcmc(
  suppressMessages(cuda_loglik(
    function(dist, x, beta, sigma) dnorm(dist, x %*% beta, sigma, log = TRUE),
    stops, list(beta = c(0, 0), sigma = 10),
    design = list(x = ~ I(speed - 15)), na.action = na.omit
  )),
  chains = 8, draws = 250, lower = list(sigma = 0),
  derived = function(beta, sigma) {
    list(one = sigma / sigma, tiny = 1e-20 * sigma, B = outer(beta, 1:5))
  }
)))

stops_variables <- c(
  "beta[1]", "beta[2]", "sigma", "one", "tiny",
  sprintf("B[%d,%d]", 1:2, rep(1:5, each = 2))
)

# The groups differ in size, and are out of order.
naps <- with(sleep[c(20:15, 2:13), ], data.frame(
  extra, drug = group, patient = letters[ID]
))

delayedAssign("naps_fit", withr::with_seed(1, suppressWarnings(cuda_mcmc(
  cuda_loglik(
    function(extra, drug, mu, sigma, u) {
      sum(dnorm(extra, mu + u[drug], sigma, log = TRUE))
    },
    naps, list(mu = 0, sigma = 2, u = c(0, 0)), group = "patient",
    prior = function(mu, u) sum(dnorm(c(mu, u), log = TRUE)), random = "u"
  ),
  chains = 2, draws = 300, fixed = list(sigma = 2)
))))

# A variable's draws, with one chain after another.
pooled <- function(fit, name) c(fit$draws[, , name])

# What print() shows, on one line.
printed <- function(x, ...) {
  gsub("\\s+", " ", paste(capture.output(print(x, ...)), collapse = " "))
}
