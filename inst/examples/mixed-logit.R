# A mixed logit, fitted by simulated maximum likelihood. Each person chooses
# among three options several times, and has normally distributed coefficients
# for price and time. The same model is fitted by
# mlogit::mlogit(..., rpar = , panel = TRUE).
set.seed(1)
person <- rep(1:300, sample(4:10, 300, replace = TRUE))
n <- length(person)
price <- matrix(runif(3 * n, 0, 3), n)
time <- matrix(runif(3 * n, 0, 3), n)
utility <- rnorm(300, -1, 0.8)[person] * price +
  rnorm(300, -0.5, 0.6)[person] * time - log(rexp(3 * n))
choices <- list(
  person = person, chosen = max.col(utility), price = price, time = time
)

library(rcudaenv)

# One person's likelihood is the probability of all their choices, averaged over
# Halton draws of their coefficients.
draws <- halton_normal(2000, 2)
chooser <- function(chosen, price, time, centre, spread) {
  chances <- sapply(seq_len(nrow(draws)), function(r) {
    taste <- centre + spread * draws[r, ]
    log_chance <- 0
    for (t in seq_along(chosen)) {
      utility <- taste[1] * price[t, ] + taste[2] * time[t, ]
      log_chance <- log_chance + utility[chosen[t]] - log(sum(exp(utility)))
    }
    exp(log_chance)
  })
  log(mean(chances))
}
start <- list(centre = c(0, 0), spread = c(1, 1))
fit <- cuda_mle(cuda_loglik(chooser, choices, start, group = "person"))
print(summary(fit))
