# A multi-state Markov model in continuous time. Patients move between three
# states (well, ill and dead), and are observed at irregular visits. The same
# model is fitted by msm::msm(state ~ time, subject = patient).
set.seed(1)
follow <- function(patient) {
  rates <- rbind(c(0, 0.4, 0.05), c(0.2, 0, 0.25))
  path <- 1
  moves <- 0
  while (path[1] != 3) {
    moves <- c(moves, max(moves) + rexp(1, sum(rates[path[1], ])))
    path <- c(sample(3, 1, prob = rates[path[1], ]), path)
  }
  time <- cumsum(c(0, runif(sample(2:9, 1), 0.3, 1.5)))
  state <- rev(path)[findInterval(time, moves)]
  data.frame(patient, time, state)[cumsum(state == 3) <= 1, ]
}
visits <- do.call(rbind, lapply(1:400, follow))

library(rcudaenv)

# One patient's log-likelihood. The matrix exponential gives the transition
# probabilities between two visits.
history <- function(state, time, log_rate) {
  rate <- exp(log_rate)
  rates <- rbind(c(0, rate[1], rate[2]), c(rate[3], 0, rate[4]), 0)
  rates <- rates - diag(rowSums(rates))
  total <- 0
  for (t in seq_len(length(state) - 1)) {
    moves <- matrix_exp(rates * (time[t + 1] - time[t]))
    total <- total + log(moves[state[t], state[t + 1]])
  }
  total
}
start <- list(log_rate = rep(-1, 4))
fit <- cuda_mle(cuda_loglik(history, visits, start, group = "patient"))
print(exp(cbind(coef(fit), confint(fit))))
