# What earlier versions saved, with fixtures/save.R, must always open.

of_file <- function(text) paste(text, "in", basename(path))

same <- function(x, y, tolerance = 1e-6) {
  testthat::expect_equal(x, y, tolerance = tolerance, ignore_attr = TRUE)
}

savings_after <- function(steps) {
  100 * 1.05^steps + 1:3 * (1.05^steps - 1) / 0.05
}

# The grid's step is under a quarter of the narrowest integrand's sd.
sprays <- function(par) {
  u <- seq(-6, 6, 0.02)
  mu <- exp(par[1] + exp(par[2]) * u)
  sum(tapply(InsectSprays$count, InsectSprays$spray, function(count) {
    logs <- colSums(outer(count, mu, dpois, log = TRUE))
    log(0.02 * sum(exp(logs) * dnorm(u)))
  }))
}
best_sprays <- optim(
  c(2, 0), sprays,
  control = list(fnscale = -1, reltol = 1e-12)
)

paths <- dir(fixture(), "^objects-", full.names = TRUE)
for (path in paths) { # nolint: cyclocomp_linter.
  saved <- readRDS(path)

  test_that(of_file("likelihood fits open whole"), {
    fits <- saved$fits
    for (fit in fits) expect_output(print(summary(fit)))
    logit <- am ~ I(wt - 3)
    wanted <- list(
      plain = tight_glm(logit, binomial, mtcars),
      lean = tight_glm(logit, binomial, mtcars),
      weighted = tight_glm(am ~ I(wt - 3), binomial, mtcars, weights = carb),
      omitted = tight_glm(logit, binomial, mtcars[-c(2, 5), ]),
      design = tight_glm(breaks ~ wool + tension, poisson, warpbreaks)
    )
    for (name in names(wanted)) {
      same(coef(fits[[name]]), coef(wanted[[name]]))
      same(vcov(fits[[name]]), vcov(wanted[[name]]))
      same(logLik(fits[[name]]), logLik(wanted[[name]]))
    }
    same(vapply(fits[names(wanted)], nobs, 0), c(32, 32, 90, 30, 54))

    # These need the function, its helpers and the rows.
    for (name in c("plain", "weighted", "omitted", "design")) {
      same(coef(update(fits[[name]])), coef(wanted[[name]]))
    }
    held <- tight_glm(am ~ 0 + I(wt - 3) + offset(-am^0), binomial, mtcars)
    same(coef(update(fits$fixed)), c(-1, coef(held)))
    expect_error(profile(fits$lean), class = "rcudaenv_error_no_data")
    boot <- cuda_boot(fits$design, 5, cluster = rep(1:9, 6))
    expect_true(all(boot$converged))

    # The rule of 15 nodes is coarse here, so its maximum is only near this one.
    same(coef(fits$grouped), best_sprays$par, 0.01)
    same(logLik(update(fits$grouped)), best_sprays$value, 1e-3)
    same(nobs(fits$grouped), 6)
  })

  test_that(of_file("ready-made models open whole"), {
    fits <- saved$fits
    wanted <- tight_glm(
      carb ~ I(wt - 3), poisson, mtcars,
      weights = gear, offset = log(cyl), subset = hp < 300
    )
    for (method in c(coef, vcov, fitted, residuals, hatvalues, AIC)) {
      same(method(fits$glm), method(wanted))
    }
    same(predict(fits$glm, mtcars), predict(wanted, mtcars))

    line <- lm(dist ~ speed, cars)
    for (method in c(coef, vcov, fitted)) {
      same(method(fits$glm_fit), method(line))
    }
    same(predict(fits$glm_fit, cbind(a = 1, b = 9)), sum(coef(line) * c(1, 9)))

    x <- cbind(1, warpbreaks$breaks)
    odds <- exp(cbind(0, x %*% t(coef(fits$multinom))))
    chances <- odds / rowSums(odds)
    same(predict(fits$multinom, warpbreaks, "probs"), chances)
    seen <- model.matrix(~ 0 + tension, warpbreaks)
    same(crossprod(x, fitted(fits$multinom)), crossprod(x, seen))

    parts <- fits$mixture$components
    densities <- outer(warpbreaks$breaks, parts$mean, dpois)
    same(logLik(fits$mixture), sum(log(densities %*% parts$proportion)))
    same(
      predict(fits$mixture, type = "class"),
      max.col(densities %*% diag(parts$proportion))
    )

    skip_if_not_installed("MASS")
    wanted <- MASS::glm.nb(breaks ~ wool + tension, warpbreaks)
    for (method in c(coef, fitted, logLik)) {
      same(method(fits$negbin), method(wanted), 1e-5)
    }
  })

  test_that(of_file("a fit with an indexed factor opens whole"), {
    fit <- saved$fits$indexed
    skip_if(is.null(fit), "this version had none")
    wanted <- lm(weight ~ Time + factor(paste(Chick)), ChickWeight)
    for (method in c(coef, vcov, hatvalues)) same(method(fit), method(wanted))
  })

  test_that(of_file("fits with priors and random effects open whole"), {
    fits <- saved$fits
    skip_if(is.null(fits$glmm), "this version had none")
    loglik <- function(p) {
      sum(dbinom(mtcars$am, 1, plogis(p[1] + p[2] * (mtcars$wt - 3)), TRUE))
    }
    best <- optim(
      c(0, 0), function(p) loglik(p) + dnorm(p[2], 0, 2, log = TRUE),
      control = list(fnscale = -1, reltol = 1e-14)
    )$par
    for (fit in list(fits$penalised, update(fits$penalised))) {
      same(coef(fit), best, 1e-5)
      same(logLik(fit), loglik(best), 1e-5)
    }

    wanted <- nlme::lme(extra ~ 1, sleep, ~ 1 | ID, method = "ML")
    for (fit in list(fits$latent, update(fits$latent))) {
      same(logLik(fit), logLik(wanted))
      same(c(ranef(fit)$u), ranef(wanted)[[1]], 1e-4)
    }

    wanted <- nlme::lme(extra ~ group, sleep, ~ 1 | ID)
    for (method in c(fixef, vcov, sigma, logLik, fitted, residuals)) {
      same(method(fits$glmm), method(wanted), 1e-4)
    }
    same(predict(fits$glmm, sleep), fitted(wanted), 1e-4)
    same(ranef(fits$glmm)$ID[[1]], ranef(wanted)[[1]], 1e-4)
    same(logLik(update(fits$glmm)), logLik(wanted))
  })

  test_that(of_file("a fit with constraints opens whole"), {
    fit <- saved$fits$constrained
    skip_if(is.null(fit), "this version had none")
    p <- c(proportions(table(mtcars$gear)))
    same(coef(update(fit)), p)
    same(vcov(fit), (diag(p) - p %o% p) / 32)
    same(attr(logLik(fit), "df"), 2)
    same(rowSums(cuda_boot(fit, 5)$replicates), rep(1, 5))
  })

  test_that(of_file("what was computed from fits opens"), {
    results <- saved$results
    for (result in results) expect_output(print(result))
    each <- lapply(split(warpbreaks, ~tension), function(rows) {
      coef(tight_glm(breaks ~ wool, poisson, rows))
    })
    same(results$many$estimate, unlist(each))
    for (boot in results[c("boot", "cluster_boot")]) {
      same(vcov(boot), cov(boot$replicates))
      expect_true(all(confint(boot)[, 1] < coef(boot)))
    }
    logit <- tight_glm(am ~ I(wt - 3), binomial, mtcars)
    same(coef(results$summary), coef(summary(logit)))
    for (b in confint(results$profile)["b", ]) {
      held <- tight_glm(am ~ offset(b * (wt - 3)), binomial, mtcars)
      same(deviance(held) - deviance(logit), qchisq(0.95, 1), 0.01)
    }
  })

  test_on_devices(of_file("kernels, modules and functions run"), {
    local_device(device)
    after <- function(kernel, ...) {
      x <- cuda_array(c(1, 2))
      kernel[1, 2](x, ...)
      as.vector(x)
    }
    saved$unused$module$by <- 10
    # The oldest `file_module` reads its header from the folder "fixtures".
    withr::local_dir(test_path(".."))
    for (code in saved[c("unused", "used")]) {
      expect_output(print(code$kernel), "in R")
      expect_identical(after(code$kernel), c(3, 6))
      expect_argument_error(code$kernel(1), "shape of its launch")
      expect_identical(code$vectorized(c(1, 2), 5), c(8, 11))
      same(code$vectorized_own(c(1, 2)), dnorm(1:2), 1e-14)
      expect_output(print(code$module), "move(double* x", fixed = TRUE)
      expect_identical(after(code$module[["scale<double>"]]), c(10, 20))
      expect_identical(after(code$module_kernel, 2), c(3, 6))
      expect_identical(after(code$file_module$shift), c(8, 9))
    }
  })

  test_on_devices(of_file("specifications run, and snapshots go on"), {
    local_device(device)
    x_after <- function(steps, spec, snapshot = NULL, ...) {
      expect_output(print(spec), "cuda_env_spec")
      env <- cuda_env(spec, 2, ...)
      if (!is.null(snapshot)) env$restore(snapshot)
      env$rollout(steps, policy = if (!is.null(spec$actions)) function() 2)
      env$pull("x")[2, ]
    }
    for (code in saved[c("unused", "used")]) {
      same(x_after(4, code$savings), savings_after(4), 1e-14)
      expect_identical(x_after(3, code$walk), c(6, 6))
      expect_identical(x_after(2, code$in_c), c(4, 8, 12))
    }

    # Each was taken at time 2 of 5.
    envs <- saved$envs
    savings <- saved$used$savings
    same(x_after(4, savings, envs$resetting), savings_after(1), 1e-14)
    same(
      x_after(4, savings, envs$waiting, auto_reset = FALSE), savings_after(5),
      1e-14
    )
    expect_identical(x_after(2, saved$used$walk, envs$acting), c(8, 8))
    same(envs$rollout$log$x, sapply(0:3, savings_after), 1e-14)

    expect_identical(cuda_env(envs$tag, 1)$pull("x"), cbind(5L, 5L, 0L))
    expect_agrees_with_r(envs$pendulum, steps = 2)
  })

  test_on_devices(of_file("a run plays and resumes"), {
    run <- saved$envs$run
    layers <- run$policies[[1]]$actor
    expect_output(print(run), "2 iterations")
    same(sum(predict(run, 1, "probabilities")), 1)
    env <- cuda_env(saved$used$walk, 4, device = device)
    expect_length(env$rollout(10, policy = run)$lengths, 8)
    more <- cuda_train(env, iterations = 1, resume = run, progress = FALSE)
    expect_identical(more$history$iteration, 1:3)
    expect_identical(saved$envs$policy$from$policies[[1]]$actor, layers)
  })
}

for (path in dir(fixture(), "^references-", full.names = TRUE)) {
  saved <- readRDS(path)

  test_that(of_file("fits call this version's functions"), {
    fit <- saved$fits$aliased
    rows <- cars[1:20, ]
    same(coef(update(fit, data = rows)), mean(rows$dist) - halton_normal(3)[2])
    in_r <- update(fit)$likelihood$fn
    same(in_r(3, 1), dnorm(3, 1 + halton_normal(3)[2], log = TRUE))

    wanted <- tight_glm(dist ~ speed, poisson, cars)
    same(predict(saved$fits$mapped, rows), predict(wanted, rows))
    expect_output(print(saved$fits$wald), "inverse.gaussian")
  })

  test_that(of_file("priors and mixed models call this version's functions"), {
    fits <- saved$fits
    skip_if(is.null(fits$glmm), "this version had none")
    rows <- cars[1:20, ]
    same(coef(update(fits$penalised, data = rows)), sum(rows$dist) / 21)
    means <- predict(fits$glmm, data.frame(dose = 1:2), re.form = NA)
    same(means, c(tapply(sleep$extra, sleep$group, mean)))
  })

  test_that(of_file("variables that weren't saved are found or refused"), {
    skip_if(endsWith(path, "-1.rds"), "this version had none")
    expect_error_of(update(saved$unsaved$lent), "no_data", "`data`")
    pace_of <- function() get("pace", environment(saved$unsaved$left_out$terms))
    expect_error_of(pace_of(), "no_data", "`pace`")
    rlang::local_bindings(pace = cars$speed, .env = globalenv())
    expect_identical(pace_of(), cars$speed)
  })

  test_that(of_file("compiled code calls this version's functions"), {
    local_device("cpu")
    code <- saved$code
    expect_identical(code$kernel[2, 3](0)$x, 12)
    same(code$vectorized(c(1, 2)), exp(1:2))
    env <- cuda_env(code$spec, 1)
    env$rollout(2)
    same(env$pull("total"), 4)
    for (spec in c(list(code$spec), saved$built_in)) {
      expect_agrees_with_r(spec, steps = 2)
    }
  })
}

test_that("code of format 1 finds the top level's variables by name", {
  path <- normalizePath(fixture("objects-1.rds"))
  found <- in_new_process(path = path, function(path) {
    saved <- readRDS(path)$top_level
    list2env(list(rate = 4, centre = function(x) x - 3), globalenv())
    env <- cuda_env(saved$spec, 1)
    env$rollout(1)
    c(saved$kernel[1, 1](5)$x, env$pull("x"))
  })
  expect_identical(found, c(8, 8))
})

test_that("TagContinuous of format 1 observes what it did", {
  for (saved in readRDS(fixture("tag-1.rds"))) {
    env <- cuda_env(saved$spec, 2, device = "cpu")
    env$restore(saved$snapshot)
    env$rollout(3)
    same(env$pull("obs"), saved$obs)
  }
})

test_that("what an old workspace couldn't keep says so", {
  saved <- readRDS(fixture("workspace-1.rds"))
  calls <- alist(
    ll$value(1), ll$gradient(list(mu = 1)), ll$hessian(), ll$evaluate(),
    ll$rows(), ll$scores(), ll$code(), update(ll, data = list(y = 1)),
    env$reset(), env$step(1), env$rollout(1), env$pull("x"), env$push("x", 0),
    env$array("x"), env$snapshot(), env$restore(NULL), store$push("x", 1),
    store$pull("x"), store$array("x"), store$reset(), store$log(0),
    store$pull_log("x"), store$launch(adding_kernel)
  )
  for (call in calls) {
    expect_error(
      eval(call, saved), "has no data|another R process",
      class = "rcudaenv_error"
    )
  }
})

test_that("posteriors of format 1 open, and go on from their last draws", {
  withr::local_seed(1)
  saved <- readRDS(fixture("posteriors-1.rds"))$posteriors
  for (fit in saved) {
    expect_output(print(fit))
    # So short a step leaves each chain where its position puts it.
    fit$step_size <- 1e-12
    fit$max_treedepth <- 1
    more <- suppressWarnings(cuda_mcmc(fit, draws = 1))
    same(more$draws[21, , ], fit$draws[20, , ])
    same(more$sampler$lp[21, ], fit$sampler$lp[20, ])
  }
  own <- suppressWarnings(cuda_mcmc(saved$own, draws = 1000))
  counts <- c(table(mtcars$gear)) + 1
  expect_moments(own, "p[1]", counts[1] / 35, sqrt(16 * 19 / 36) / 35)
  same(fixef(saved$mixed), coef(lm(extra ~ group, sleep)), 0.5)
})
