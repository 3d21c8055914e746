skip_on_cran_without_gpu()
skip_if_not_installed("numDeriv")

counts <- withr::with_seed(1, data.frame(
  y = rpois(60, 3), x = rnorm(60), a = rep(1:5, 12), b = sample(3, 60, TRUE)
))

test_on_devices("crossed effects have plain R's Laplace approximation", {
  expect_plain_laplace(
    function(y, x, a, b, beta, u, v) {
      dpois(y, exp(beta[1] + beta[2] * x + u[a] + x * v[b]), log = TRUE)
    },
    counts,
    list(u = numeric(5), beta = c(1, 0.1), v = numeric(3), log_sd = c(-1, -2)),
    function(u, v, log_sd) {
      sum(dnorm(u, 0, exp(log_sd[1]), log = TRUE)) +
        sum(dt(v / exp(log_sd[2]), 5, log = TRUE) - log_sd[2])
    },
    c("u", "v"), device
  )
})

test_on_devices("effects may be transformed, multiplied or shared by all", {
  expect_plain_laplace(
    function(y, x, a, b, scale, size, u, w, shift) {
      mu <- exp(shift + exp(scale * w)[b] * c(-sum(u), u)[a] + x * cumsum(u)[b])
      dnbinom(y, exp(size), mu = mu, log = TRUE)
    },
    counts,
    list(scale = 0.3, size = 1, u = numeric(4), w = numeric(3), shift = 1),
    function(u, w) sum(dnorm(c(3 * u, w), log = TRUE)), c("u", "w", "shift"),
    device
  )
})

test_on_devices("a group's function may look up random effects", {
  fn <- function(y, a, b, mu, u, v) {
    sum(dpois(y, exp(mu + u[a] + v[b]), log = TRUE))
  }
  expect_plain_laplace(
    fn, counts, list(mu = 1, sd = 0.5, u = numeric(5), v = numeric(3)),
    function(u, v, sd) sum(dnorm(c(u, v), 0, sd, log = TRUE)), c("u", "v"),
    device,
    group = "a"
  )
})

test_that("the mode is found from where the density isn't concave", {
  data <- list(y = c(8, 8.5, 9, -6, -7, -6.5), g = rep(1:2, each = 3))
  fn <- function(y, g, mu, u) dcauchy(y, mu + u[g], log = TRUE)
  prior <- function(u, sd) sum(dnorm(u, 0, sd, log = TRUE))
  ll <- cuda_loglik(
    fn, data, list(mu = 0.1, sd = 20, u = c(0, 0)),
    prior = prior, random = "u"
  )
  near <- list(mu = 0.1, sd = 20, u = c(8, -6))
  expected <- plain_laplace(fn, data, near, prior, "u")
  expect_equal(ll$value(), expected, tolerance = 1e-6)
})

ar1_covariance <- function(n) {
  function(a) exp(2 * a[1]) * toeplitz(a[2]^(1:n - 1)) / (1 - a[2]^2)
}

test_on_devices("an autoregression is sparse however it is written", {
  n <- 300
  first <- function(u, a) dnorm(u[1], 0, exp(a[1]) / sqrt(1 - a[2]^2), TRUE)
  priors <- list(
    function(u, a) {
      first(u, a) + sum(dnorm(u[-1], a[2] * head(u, -1), exp(a[1]), TRUE))
    },
    function(u, a) {
      total <- first(u, a)
      before <- u[1]
      for (t in 2:n) {
        total <- total + dnorm(u[t], a[2] * before, exp(a[1]), TRUE)
        before <- u[t]
      }
      total
    },
    function(u, a) {
      means <- numeric(n)
      for (t in 2:n) means[t] <- a[2] * u[t - 1]
      first(u, a) + sum(dnorm(u[2:n], means[2:n], exp(a[1]), TRUE))
    }
  )
  for (prior in priors) {
    expect_normal_field(prior, ar1_covariance(n), n, device)
    ll <- cuda_loglik(
      function(y, u) dnorm(y, u[1], log = TRUE), list(y = 1),
      list(a = c(0, 0.5), u = numeric(n)),
      prior = prior, random = "u", device = device
    )
    information <- model_of(ll)$marginal$curvature(c(0, 0.5))$information
    expect_lte(length(information$x), 3 * n)
  }
})

test_that("random walks may be written with diff()", {
  for (order in 1:2) {
    n <- c(300, 40)[order]
    steps <- rbind(diag(n)[1:order, ], diff(diag(n), differences = order))
    free <- n - order
    expect_normal_field(
      function(u, a) {
        squares <- sum(diff(u, differences = order)^2) / exp(2 * a[1])
        sum(dnorm(u[1:order], 0, exp(a[2]), log = TRUE)) - free * a[1] -
          (squares + free * log(2 * pi)) / 2
      },
      function(a) tcrossprod(solve(steps / exp(rep(a[2:1], c(order, free))))),
      n, "cpu"
    )
  }
})

test_that("a dense field may be written in each of the usual ways", {
  skip_if_not_installed("mvtnorm")
  for (n in c(4, 12, 70)) {
    distance <- unname(as.matrix(dist(cbind(sin(1:n), cos(2 * (1:n))))))
    kernel <- function(a) exp(a[1] - distance / exp(a[2]))
    priors <- list(
      function(u, a) normal_log_density(u, kernel(a)),
      function(u, a) mvtnorm::dmvnorm(u, sigma = kernel(a), log = TRUE),
      function(u, a) {
        k <- kernel(a)
        -(determinant(2 * pi * k)$modulus + sum(u * solve(k, u))) / 2
      },
      function(u, a) {
        precision <- chol2inv(chol(kernel(a)))
        (log(det(precision / (2 * pi))) - t(u) %*% precision %*% u) / 2
      }
    )
    for (prior in priors) expect_normal_field(prior, kernel, n, "cpu")
  }
})

test_that("a dense field needn't be Gaussian", {
  skip_if_not_installed("mvtnorm")
  distance <- unname(as.matrix(dist(1:18)))
  expect_plain_laplace(
    function(y, at, mu, u) dpois(y, exp(mu + u[at]), log = TRUE),
    list(y = counts$y[1:54], at = rep(1:18, 3)),
    list(mu = 0.5, range = 2, u = numeric(18)),
    function(u, range) {
      mvtnorm::dmvt(u, sigma = exp(-distance / range), df = 30)
    },
    "u", "cpu"
  )
})

test_on_devices("a sparse precision matrix may depend on the parameters", {
  skip_if_not_installed("Matrix")
  for (side in c(6, 17)) {
    n <- side^2
    path <- Matrix::bandSparse(side, k = 1, symmetric = TRUE) * 1
    same <- Matrix::Diagonal(side)
    links <- Matrix::kronecker(path, same) + Matrix::kronecker(same, path)
    degrees <- Matrix::Diagonal(x = Matrix::rowSums(links))
    precision <- function(a) exp(a[1]) * (degrees - a[2] * links)
    expect_normal_field(
      function(u, a) {
        q <- precision(a)
        Matrix::determinant(q / (2 * pi))$modulus / 2 -
          0.5 * as.numeric(Matrix::crossprod(u, q %*% u))
      },
      function(a) solve(as.matrix(precision(a))), n, device
    )
  }
})

test_that("sparse matrices have Matrix's products, sums and transposes", {
  skip_if_not_installed("Matrix")
  b <- withr::with_seed(1, Matrix::rsparsematrix(7, 5, 0.3))
  prior <- function(u, a) {
    q <- Matrix::crossprod(a * b) + Matrix::Diagonal(5, a^2)
    sum(sin(as.vector(u %*% q))) + sum((Matrix::t(-b) %*% cbind(1:7, a))^2) +
      sum(Matrix::diag(q) * u) + sum(as.matrix(q * q)) + nrow(b) * u[1]^3
  }
  start <- list(a = 0.7, u = 1:5 / 7)
  fn <- function(y, a) y * a
  ll <- cuda_loglik(fn, list(y = 0), start, prior = prior, device = "cpu")
  joint <- plain_joint(fn, list(y = 0), start, prior)
  expect_equal(ll$value(), joint(unlist(start)))
  expect_equal(unname(ll$hessian()), numDeriv::hessian(joint, unlist(start)))
})

test_on_devices("a factor's tail gives the same on a device as on the host", {
  data <- withr::with_seed(1, list(
    y = rbinom(3000, 1, 0.4), a = sample(400, 3000, TRUE),
    b = sample(90, 3000, TRUE)
  ))
  both <- lapply(1:0, function(least) {
    the$least_tail <- least
    on.exit(the$least_tail <- NULL)
    cuda_loglik(
      function(y, a, b, mu, u, v) {
        dbinom(y, 1, plogis(mu + u[a] + v[b]), log = TRUE)
      },
      data, list(mu = 0.2, sd = 0.7, u = numeric(400), v = numeric(90)),
      prior = function(u, v, sd) {
        sum(dnorm(c(u[1], diff(u)), 0, sd, TRUE)) + sum(dnorm(v, 0, sd, TRUE))
      },
      random = c("u", "v"), device = device
    )
  })
  expect_equal(both[[1]]$evaluate(order = 1), both[[2]]$evaluate(order = 1))
  expect_exact_gradient(both[[1]])
})

poisson_intercepts <- function(prior, ..., start = list(mu = 1, sd = 0.5)) {
  cuda_loglik(
    function(y, a, mu, u) dpois(y, exp(mu + u[a]), log = TRUE), counts,
    c(start, list(u = numeric(5))),
    prior = prior, random = "u", ...
  )
}
normal_prior <- function(u, sd) sum(dnorm(u, 0, sd, log = TRUE))

test_that("the likelihood's functions take the other parameters", {
  ll <- poisson_intercepts(normal_prior)
  expect_identical(ll$start, list(mu = 1, sd = 0.5))
  expect_equal(ll$value(list(mu = 1, sd = 0.5, u = 1:5)), ll$value())
  expect_equal(
    unname(ll$hessian()), numDeriv::jacobian(ll$gradient, c(1, 0.5)),
    tolerance = 1e-6
  )
  sets <- rbind(c(1, 0.5), c(2, 0.1))
  expect_equal(ll$value(sets), apply(sets, 1, ll$value))
  expect_equal(ll$gradient(sets), t(apply(sets, 1, ll$gradient)))
  expect_identical(ll$value(c(1, -1)), NaN)
  expect_output(print(ll), "Random.*u \\[5\\]")

  mode <- function(level) {
    y <- counts$y[counts$a == level]
    uniroot(\(u) sum(y - exp(1 + u)) - 4 * u, c(-3, 3), tol = 1e-13)$root
  }
  means <- exp(1 + sapply(1:5, mode)[counts$a])
  expect_equal(ll$rows(), dpois(counts$y, means, log = TRUE))

  twice <- update(ll, data = rbind(counts, counts))
  expect_equal(update(ll, weights = rep(2, 60))$value(), twice$value())
})

test_that("mistakes with random effects are named", {
  with_random <- function(random) {
    row <- function(y, mu, u) y * mu * u
    cuda_loglik(row, counts, c(mu = 1, u = 1), random = random)
  }
  expect_argument_error(with_random("v"), "`start` has no `v`")
  expect_argument_error(with_random(2), "`random` must be the names")
  expect_argument_error(with_random(c("mu", "u")), "leave at least one")
  ll <- poisson_intercepts(normal_prior)
  expect_argument_error(ll$scores(), "independent")

  unused <- cuda_loglik(
    function(y, a, mu, u) dpois(y, exp(mu + u[a]), log = TRUE), counts,
    list(mu = 1, sd = 1, u = numeric(6)),
    prior = function(u, sd) sum(dnorm(u[1:5], 0, sd, log = TRUE)), random = "u"
  )
  expect_error(
    cuda_mle(unused), "`u` have no mode",
    class = "rcudaenv_error_row"
  )
})

test_that("a search can't be told where a random effect is", {
  ll <- poisson_intercepts(normal_prior)
  expect_argument_error(cuda_mle(ll, list(u = 1)), "`start` has `u`.*`random`")
  expect_argument_error(cuda_mle(ll, fixed = c(`u[2]` = 0)), "`fixed` has `u`")
})

test_that("the rows of a matrix of effects stay apart in dmvnorm()", {
  skip_if_not_installed("mvtnorm")
  withr::local_seed(1)
  y <- matrix(rnorm(4000), 2000)
  covariance <- function(a) matrix(c(1, a, a, 2), 2)
  ll <- cuda_loglik(
    function(y, at, u) dnorm(y, u[at], log = TRUE),
    list(y = c(y), at = seq_along(y)), list(a = 0.3, u = 0 * y),
    prior = function(u, a) {
      sum(mvtnorm::dmvnorm(u, sigma = covariance(a), log = TRUE))
    },
    random = "u"
  )
  exact <- function(a) {
    sum(mvtnorm::dmvnorm(y, sigma = covariance(a) + diag(2), log = TRUE))
  }
  expect_equal(ll$value(), exact(0.3))
  expect_equal(unname(ll$gradient()), numDeriv::grad(exact, 0.3))
})
