# Times the first Hessian of models that keep matrices or nest loops, on the
# CPU and with an empty cache. Nearly all of that is compiling.
library(rcudaenv)
source("bench/timing.R")
set.seed(1)

# A level and a season of 12 months.
move <- rbind(c(1, numeric(12)), c(0, rep(-1, 11), 0), cbind(0, diag(11), 0))
seen <- c(1, 1, numeric(11))
kalman <- function(y, log_sd) {
  v <- exp(2 * log_sd)
  a <- c(5, numeric(12))
  p <- diag(13)
  total <- 0
  for (t in seq_along(y)) {
    f <- drop(seen %*% p %*% seen) + v[1]
    e <- y[t] - sum(seen * a)
    total <- total + dnorm(e, 0, sqrt(f), log = TRUE)
    gain <- move %*% p %*% seen / f
    a <- drop(move %*% a + gain * e)
    p <- move %*% p %*% t(move - gain %*% seen) + diag(c(v[2:3], numeric(11)))
  }
  total
}

nested <- function(y, x, w, mu, s) {
  over <- function(f) normal_expectation(f, log = TRUE)
  over(function(u1) {
    over(function(u2) {
      over(function(u3) {
        means <- mu + s[1] * u1 + s[2] * u2 * x + s[3] * u3 * w
        sum(dnorm(y, means, log = TRUE))
      })
    })
  })
}

grid <- seq(-5, 5, 0.5)
items <- function(y, a, b) {
  joint <- function(u) 0.5 * dnorm(u) * prod(dbinom(y, 1, plogis(a * (u - b))))
  log(sum(sapply(grid, joint)))
}

problems <- list(
  kalman = list(
    kalman, data.frame(y = log(c(AirPassengers)), id = 1),
    list(log_sd = c(-4, -3.5, -4.5)),
    group = "id"
  ),
  nested = list(
    nested, data.frame(y = rnorm(5), x = rnorm(5), w = rnorm(5), id = 1),
    list(mu = 0.8, s = c(0.6, 0.4, 0.3)),
    group = "id"
  ),
  items = list(
    items, list(y = matrix(rbinom(1200, 1, 0.5), 30)),
    list(a = runif(40, 0.6, 1.4), b = rnorm(40))
  )
)

Sys.setenv(R_USER_CACHE_DIR = tempfile())
report_machine()
for (workload in names(problems)) {
  first <- function() {
    ll <<- do.call(cuda_loglik, c(problems[[workload]], device = "cpu"))
    ll$hessian()
  }
  report(workload, "first Hessian", "rcudaenv", first, 1, warm_up = 0)
  check_derivative(ll$hessian, ll$gradient, unlist(ll$start), within = 1e-5)
}
