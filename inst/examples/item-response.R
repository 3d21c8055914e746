# A two-parameter logistic item-response model for a test of 40 items. Each
# pupil has a standard normal ability, and each item has its own slope and
# intercept. The same model is fitted by mirt::mirt(right, 1, "2PL").
set.seed(1)
slope <- runif(40, 0.6, 2)
eta <- outer(rnorm(400), slope) + rep(rnorm(40), each = 400)
right <- matrix(rbinom(length(eta), 1, plogis(eta)), 400)

library(rcudaenv)

# Each pupil's answers are one row of a matrix, so `group` isn't needed.
pupil <- function(right, slope, intercept) {
  normal_expectation(nodes = 15, log = TRUE, function(ability) {
    sum(dbinom(right, 1, plogis(intercept + slope * ability), log = TRUE))
  })
}
start <- list(slope = rep(1, 40), intercept = qlogis(colMeans(right)))
fit <- cuda_mle(cuda_loglik(pupil, list(right = right), start))
print(head(cbind(true = slope, as.data.frame(fit$par))))
