# Times the log-likelihood of a mixture of two normals on 1e7 rows against plain
# R, and then fits the model.
library(rcudaenv)

set.seed(1)
y <- rnorm(1e7, sample(c(55, 80), 1e7, replace = TRUE, prob = c(1, 2)), 6)
start <- list(logit_w = 0, mu = c(50, 85), log_sd = c(2, 2))

ll <- cuda_loglik(
  function(y, logit_w, mu, log_sd) {
    w <- plogis(c(logit_w, -logit_w))
    log(sum(w * dnorm(y, mu, exp(log_sd))))
  },
  data = list(y = y), start = start
)

plain_r <- function(logit_w, mu, log_sd) {
  sum(log(
    plogis(logit_w) * dnorm(y, mu[1], exp(log_sd[1])) +
      plogis(-logit_w) * dnorm(y, mu[2], exp(log_sd[2]))
  ))
}

timed <- function(label, code) {
  began <- Sys.time()
  force(code)
  ms <- 1000 * as.numeric(Sys.time() - began, units = "secs")
  cat(sprintf("%-24s %.6f %10.2f ms\n", label, code, ms))
  invisible(list(value = code, ms = ms))
}

cat("\nThe log-likelihood of a normal mixture, over 1e7 rows\n")
ours <- timed(paste("rcudaenv on", ll$device), ll$value(start))
theirs <- timed("plain R, vectorised", do.call(plain_r, start))
cat(sprintf(
  "%.0f times as fast, with a relative difference of %.1e\n\n",
  theirs$ms / ours$ms, abs(ours$value / theirs$value - 1)
))

summary(cuda_mle(ll))
