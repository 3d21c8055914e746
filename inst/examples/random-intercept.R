# A logit and a Poisson regression, each with a normal random intercept for
# every patient, which is integrated out by adaptive quadrature with 25 nodes.
# The same models are fitted by lme4::glmer(..., nAGQ = 25).
library(rcudaenv)

logit_patient <- function(y, x, beta, log_sd) {
  eta <- x %*% beta
  normal_expectation(nodes = 25, log = TRUE, function(u) {
    sum(dbinom(y == "y", 1, plogis(eta + exp(log_sd) * u), log = TRUE))
  })
}
logit <- cuda_mle(cuda_loglik(
  logit_patient, MASS::bacteria, list(beta = numeric(4), log_sd = 0),
  design = list(x = ~ trt + I(week > 2)), group = "ID"
))
print(summary(logit))

poisson_patient <- function(y, x, beta, log_sd) {
  eta <- x %*% beta
  normal_expectation(nodes = 25, log = TRUE, function(u) {
    sum(dpois(y, exp(eta + exp(log_sd) * u), log = TRUE))
  })
}
counts <- cuda_mle(cuda_loglik(
  poisson_patient, MASS::epil, list(beta = numeric(4), log_sd = 0),
  design = list(x = ~ lbase + trt + V4), group = "subject"
))
print(summary(counts))
