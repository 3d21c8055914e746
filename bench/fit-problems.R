# The workloads of the whole fits, for fits.R and fit-peers.R. Each has
# `ours()`, and `peers` named by the function that they call, with the fastest
# settings that we found. All return the same estimates in the same order.

# Sets how far a peer's estimates may be from ours. The default is 1e-4.
tolerate <- function(tolerance, fit) structure(fit, tolerance = tolerance)

# An intercept and standard normal covariates.
design <- function(rows, columns) {
  cbind(1, matrix(rnorm(rows * (columns - 1)), rows))
}

# A matrix with a column for each of `n` fits, which are spread over all cores.
# If each process also had a BLAS thread for every core, they would all crawl.
fit_on_all_cores <- function(n, fit) {
  stopifnot(Sys.getenv("OPENBLAS_NUM_THREADS") == "1")
  do.call(cbind, parallel::mclapply(seq_len(n), fit, mc.cores = n_cores()))
}

# fastglm is quickest with a Cholesky decomposition, which method 3 selects.
fastglm_logit <- function(x, y, ...) {
  fastglm::fastglmPure(x, y, binomial(), method = 3, ...)$coefficients
}

threaded_glmmtmb <- function(...) {
  control <- glmmTMB::glmmTMBControl(parallel = n_cores())
  glmmTMB::glmmTMB(..., control = control)
}

logit_fit_problem <- function(rows = 1e6) {
  data <- logit_problem(rows)$data
  x <- data$x
  x[, 1] <- 1
  y <- data$y
  list(
    ours = function() coef(cuda_glm_fit(x, y, binomial())),
    peers = list(
      "fastglm::fastglmPure" = function() fastglm_logit(x, y),
      "fixest::feglm.fit" = function() {
        coef(fixest::feglm.fit(y, x, family = "logit", nthreads = n_cores()))
      },
      "stats::glm.fit" = function() coef(glm.fit(x, y, family = binomial()))
    )
  )
}

negbin_fit_problem <- function(rows = 1e6) {
  data <- data.frame(negbin_problem(rows)$data)
  formula <- reformulate(names(data)[-1], "y")
  list(
    ours = function() coef(cuda_glm(formula, "negbin", data)),
    peers = list(
      "fastglm::fastglm_nb" = function() {
        fastglm::fastglm_nb(model.matrix(formula, data), data$y)$coefficients
      },
      "fixest::fenegbin" = function() {
        coef(fixest::fenegbin(formula, data, nthreads = n_cores()))[1:9]
      },
      "MASS::glm.nb" = function() coef(MASS::glm.nb(formula, data))
    )
  )
}

# All ten covariates are in both parts of the model. fastglm's EM algorithm
# stops a little short of the maximum.
zinb_fit_problem <- function(rows = 2e5) {
  x <- covariates(rows, 10)
  counts <- rnbinom(rows, size = 2, mu = exp(1 + x %*% rnorm(10, 0, 0.2)))
  is_zero <- runif(rows) < plogis(-1 + x %*% rnorm(10, 0, 0.2))
  data <- data.frame(y = c(counts * !is_zero), x)
  formula <- reformulate(names(data)[-1], "y")
  row <- function(y, x, beta, gamma, log_size) {
    zero <- plogis(x %*% gamma)
    count <- dnbinom(y, size = exp(log_size), mu = exp(x %*% beta))
    log(zero * (y == 0) + (1 - zero) * count)
  }
  start <- list(beta = numeric(11), gamma = numeric(11), log_size = 0)
  list(
    ours = function() {
      coef(cuda_mle(cuda_loglik(row, data, start, list(x = formula[-2]))))[1:22]
    },
    peers = list(
      "fastglm::fastglm_zi" = tolerate(1e-3, function() {
        unlist(fastglm::fastglm_zi(formula, data, dist = "negbin")$coefficients)
      }),
      "glmmTMB::glmmTMB" = function() {
        fit <- threaded_glmmtmb(formula, data, glmmTMB::nbinom2, ziformula = ~.)
        unlist(glmmTMB::fixef(fit)[c("cond", "zi")])
      },
      "pscl::zeroinfl" = function() {
        coef(pscl::zeroinfl(formula, data, dist = "negbin"))
      }
    )
  )
}

# The estimates are the coefficients and the intercepts' standard deviation.
# glmmTMB and `nAGQ = 0` maximise approximate likelihoods, so theirs differ.
random_intercept_problem <- function(groups = 20000) {
  id <- rep(seq_len(groups), each = 10)
  x <- design(length(id), 10)
  y <- rbinom(length(id), 1, plogis(x %*% sin(1:10) / 2 + rnorm(groups)[id]))
  data <- list(id = id, x = x, y = y)
  formula <- y ~ x - 1 + (1 | id)

  subject <- function(y, x, beta, log_sd) {
    eta <- x %*% beta
    normal_expectation(nodes = 15, log = TRUE, function(u) {
      sum(dbinom(y, 1, plogis(eta + exp(log_sd) * u), log = TRUE))
    })
  }
  glmer <- function(nodes) {
    control <- lme4::glmerControl(optimizer = "nloptwrap", calc.derivs = FALSE)
    fit <- lme4::glmer(formula, data, binomial, control, nAGQ = nodes)
    c(lme4::fixef(fit), lme4::getME(fit, "theta"))
  }
  list(
    ours = function() {
      start <- list(beta = numeric(10), log_sd = 0)
      par <- cuda_mle(cuda_loglik(subject, data, start, group = "id"))$par
      c(par$beta, exp(par$log_sd))
    },
    peers = list(
      "lme4::glmer(nAGQ = 0)" = tolerate(0.1, function() glmer(0)),
      "glmmTMB::glmmTMB" = tolerate(0.1, function() {
        fit <- threaded_glmmtmb(formula, data, binomial)
        c(glmmTMB::fixef(fit)$cond, exp(glmmTMB::getME(fit, "theta")))
      }),
      "lme4::glmer(nAGQ = 15)" = tolerate(1e-3, function() glmer(15))
    )
  )
}

many_negbin_problem <- function(fits = 20000) {
  gene <- rep(seq_len(fits), each = 200)
  x <- design(length(gene), 4)
  beta <- matrix(rnorm(4 * fits, c(2, 0, 0, 0), 0.3), fits, byrow = TRUE)
  y <- rnbinom(length(gene), 3, mu = exp(rowSums(x * beta[gene, ])))

  row <- function(y, x, beta, log_size) {
    dnbinom(y, exp(log_size), mu = exp(x %*% beta), log = TRUE)
  }
  list(
    ours = function() {
      start <- list(beta = numeric(4), log_size = 0)
      data <- list(gene = gene, x = x, y = y)
      found <- cuda_mle_many(row, data, start, "gene")
      stopifnot(all(found$converged))
      matrix(found$estimate, 5)[1:4, ]
    },
    peers = list("fastglm::fastglm_nb" = function() {
      fit_on_all_cores(fits, function(i) {
        rows <- 200 * (i - 1) + 1:200
        fastglm::fastglm_nb(x[rows, ], y[rows])$coefficients
      })
    })
  )
}

# The estimates are the coefficients and their bootstrap standard errors. The
# peer draws other resamples, so its standard errors, which are about 0.008,
# differ from ours by about 3%.
bootstrap_problem <- function(rows = 1e5, resamples = 1000) {
  x <- design(rows, 10)
  y <- rbinom(rows, 1, plogis(x %*% sin(1:10) / 2))

  # Weighting the distinct rows and starting at the estimate halves the time.
  refit <- function(start) {
    counts <- tabulate(sample.int(rows, replace = TRUE), rows)
    drawn <- which(counts > 0)
    fastglm_logit(x[drawn, ], y[drawn], weights = counts[drawn], start = start)
  }
  list(
    ours = function() {
      boot <- cuda_boot(cuda_glm_fit(x, y, binomial()), resamples)
      stopifnot(all(boot$converged))
      c(coef(boot), sqrt(diag(vcov(boot))))
    },
    peers = list("fastglm::fastglmPure" = tolerate(1e-3, function() {
      estimate <- fastglm_logit(x, y)
      refits <- fit_on_all_cores(resamples, function(i) refit(estimate))
      c(estimate, apply(refits, 1, sd))
    }))
  )
}

fit_problems <- list(
  logit = logit_fit_problem, negbin = negbin_fit_problem,
  zinb = zinb_fit_problem, random_intercept = random_intercept_problem,
  many_negbin = many_negbin_problem, bootstrap = bootstrap_problem
)
