# The mixed models that mixed.R fits.

crossed_logit <- function(rows, levels) {
  set.seed(1)
  draw <- function(n) factor(sample.int(n, rows, TRUE), seq_len(n))
  data <- data.frame(x = rnorm(rows), a = draw(levels[1]), b = draw(levels[2]))
  eta <- -0.5 + 0.5 * data$x + rnorm(levels[1])[data$a] +
    rnorm(levels[2], sd = 0.5)[data$b]
  data$y <- rbinom(rows, 1, plogis(eta))
  list(data = data, formula = y ~ x + (1 | a) + (1 | b), family = "binomial")
}

ratings <- function(family) {
  data <- lme4::InstEval
  if (family == "binomial") data$y <- +(data$y > 3)
  formula <- y ~ service + (1 | s) + (1 | d) + (1 | dept)
  list(data = data, formula = formula, family = family)
}

mixed_problems <- list(
  insteval = function() ratings("gaussian"),
  insteval_binary = function() ratings("binomial"),
  crossed_1e5 = function() crossed_logit(1e5, c(5000, 500)),
  crossed_1e7 = function() crossed_logit(1e7, c(1e5, 1e4)),
  sleepstudy = function() {
    list(
      data = lme4::sleepstudy, formula = Reaction ~ Days + (Days | Subject),
      family = "gaussian"
    )
  },
  # Returns whose log variance is an autoregression.
  volatility = function() {
    set.seed(1)
    n <- 1e5
    h <- c(arima.sim(list(ar = 0.97), n, sd = 0.2))
    list(
      data = data.frame(r = rnorm(n, 0, exp(h / 2 - 0.3)), day = seq_len(n)),
      start = list(log_scale = 0, log_sd = -1.5, z_phi = 1.5, h = numeric(n))
    )
  }
)
