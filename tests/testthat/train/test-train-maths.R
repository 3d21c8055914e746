skip_on_cran_without_gpu()

test_on_devices("advantages bootstrap at a time limit, and at no true end", {
  env <- cuda_env(masked_walkers(), 30, device = device)
  run <- train_seeded(
    env,
    iterations = 3, steps = 12, hidden = c(5, 7), gamma = 0.9, lambda = 0.7
  )
  start <- env$snapshot()
  batch <- next_batch(env, run)

  # The same draws give the same steps, which are watched from outside.
  env$restore(start)
  value_of <- function(name) c(t(predict(run, env$pull(name), "value")))
  by_row <- function(name) rep(env$pull(name), each = 3)
  steps <- lapply(1:12, function(step) {
    before <- list(value = value_of("obs"), active = c(t(env$pull("inside"))))
    log <- env$rollout(1, run, log = 1:30)$log
    c(
      before,
      list(
        reward = c(t(env$pull("rewards"))),
        stays = log$inside[!is.na(log$reward)],
        terminated = by_row("terminated"), truncated = by_row("truncated"),
        next_value = ifelse(
          by_row("truncated"), value_of("final_obs"), value_of("obs")
        )
      )
    )
  })
  expected <- matrix(0, 13, 90)
  for (t in 12:1) {
    expected[t, ] <- with(steps[[t]], active * (
      reward - value + 0.9 * (stays & !terminated) *
        (next_value + 0.7 * (!truncated) * expected[t + 1, ])
    ))
  }
  expect_within(batch$advantages, expected[1:12, ], 1e-5)
  count <- function(kind) sum(sapply(steps, function(x) eval(kind, x)))
  expect_gt(count(quote(truncated & stays & !terminated)), 10)
  expect_gt(count(quote(active & !stays & !terminated)), 10)
  expect_gt(count(quote(!active)), 10)
})

# PPO's loss in doubles, written from the paper.
loss_in_r <- function(policy, batch, run) {
  rows <- function(x) matrix(x, length(batch$active))[c(batch$active), ]
  forward <- function(layers) {
    x <- scale(
      rows(batch$seen), policy$scales$mean, sqrt(policy$scales$variance)
    )
    for (k in seq_along(layers)) {
      x <- sweep(x %*% layers[[k]]$weights, 2, layers[[k]]$bias, "+")
      if (k < length(layers)) x <- tanh(x)
    }
    x
  }
  outputs <- forward(policy$actor)
  taken <- rows(batch$taken)
  if (length(policy$log_sd) > 0) {
    sd <- rep(exp(policy$log_sd), each = nrow(taken))
    log_p <- rowSums(dnorm(taken, outputs, sd, log = TRUE))
    entropy <- sum(policy$log_sd + log(2 * pi * exp(1)) / 2)
  } else {
    p <- exp(outputs) * rows(batch$allowed)
    p <- cbind(prop.table(p[, 1:3], 1), prop.table(p[, 4:5], 1))
    at <- function(k, first) p[cbind(seq_len(nrow(p)), first + taken[, k])]
    log_p <- log(at(1, 1) * at(2, 4))
    entropy <- -sum(p * log(p), na.rm = TRUE) / nrow(p)
  }
  ratio <- exp(log_p - rows(batch$log_densities))
  raw <- rows(batch$advantages)
  advantage <- (raw - mean(raw)) / sqrt(mean((raw - mean(raw))^2))
  bounded <- pmin(pmax(ratio, 1 - run$settings$clip), 1 + run$settings$clip)
  target <- raw + rows(batch$values[seq_len(run$settings$steps), ])
  target <- (target - batch$scales[2]) / sqrt(batch$scales[3])
  structure(
    -mean(pmin(ratio * advantage, bounded * advantage)) -
      run$settings$entropy * entropy +
      run$settings$value_weight * mean((forward(policy$critic) - target)^2) / 2,
    clipped = mean(ratio * advantage > bounded * advantage)
  )
}

# One iteration of two epochs, stopped before the second update. Its ratios are
# those of weights that have moved since the rollout.
second_gradient <- function(env, run) {
  self <- env_state(env)
  session <- new_session(self, run)
  on.exit(end_session(session))
  arrays <- session$learners[[1]]$arrays
  shaped <- function(x) {
    shaped_weights(as.vector(x), session$learners[[1]]$positions)
  }
  upload(
    c(run$iterations + 1, 0, 0.03, run$settings$entropy), arrays$iteration
  )
  session$updates <- 2
  seen <- list()
  queue_iteration(session, function(phase) {
    if (phase != "updates") {
      return()
    }
    seen[[length(seen) + 1]] <<- lapply(
      arrays[c("weights", "gradient")], shaped
    )
  })
  list(weights = seen[[1]]$weights, gradient = seen[[2]]$gradient)
}

for (kind in c("discrete", "continuous")) {
  test_on_devices(paste(kind, "gradients are those of finite differences"), {
    spec <- if (kind == "discrete") {
      masked_walkers()
    } else {
      walkers(continuous_actions(c(-1, 0), 2))
    }
    env <- cuda_env(spec, 30, device = device)
    run <- train_seeded(
      env,
      iterations = 3, steps = 12, hidden = c(5, 7), minibatches = 1,
      learning_rate = 0.02, entropy = 0.3, clip = 0.05
    )
    batch <- next_batch(env, run)
    found <- second_gradient(env, run)
    loss <- function(flat) {
      policy <- run$policies[[1]]
      policy[names(found$weights)] <- relist(flat, found$weights)
      loss_in_r(policy, batch, run)
    }
    at <- unlist(found$weights)
    expect_gt(attr(loss(at), "clipped"), 0.05)
    partial <- function(k, h = 1e-7) {
      (loss(replace(at, k, at[k] + h)) - loss(replace(at, k, at[k] - h))) /
        (2 * h)
    }
    expect_within(unlist(found$gradient), sapply(seq_along(at), partial), 2e-5)
  })
}

test_on_devices("an update is Adam's, on a clipped gradient", {
  env <- cuda_env(masked_walkers(), 30, device = device)
  before <- train_seeded(
    env, "a2c",
    iterations = 3, steps = 12, hidden = c(5, 7), max_grad_norm = 0.01
  )
  batch <- next_batch(env, before)
  gradient <- unlist(batch$gradient)
  expect_gt(sqrt(sum(gradient^2)), 0.02)
  gradient <- 0.01 * gradient / sqrt(sum(gradient^2))
  rate <- data.frame(iteration = c(2, 6), value = c(0.1, 0.3))
  after <- train_seeded(
    env, iterations = 1, resume = before, learning_rate = rate
  )

  old <- before$policies$policy
  new <- after$policies$policy
  mean <- (0.9 * unlist(old$adam$mean) + 0.1 * gradient) / (1 - 0.9^4)
  square <- (0.999 * unlist(old$adam$square) + 0.001 * gradient^2) /
    (1 - 0.999^4)
  weights <- function(x) unlist(x[c("actor", "critic")])
  expect_within(
    weights(new), weights(old) - 0.2 * mean / (sqrt(square) + 1e-8), 2e-5
  )

  seen <- matrix(batch$seen, ncol = 3)[c(batch$active), ]
  expect_equal(new$scales$count, old$scales$count + nrow(seen))
  total <- function(scales) {
    scales$count * rbind(scales$mean, scales$variance + scales$mean^2)
  }
  expect_equal(
    total(new$scales), total(old$scales) + rbind(colSums(seen), colSums(seen^2))
  )
})

test_on_devices("minibatches partition the rows, also for wide layers", {
  env <- cuda_env(masked_walkers(), 30, device = device)
  for (hidden in list(c(64, 72), c(900, 6))) {
    run <- train_seeded(
      env, iterations = 1, steps = 12, hidden = hidden, learning_rate = 0,
      epochs = 1, minibatches = 1
    )
    losses <- function(minibatches) {
      more <- train_seeded(
        env, iterations = 1, resume = run, minibatches = minibatches
      )
      unlist(more$history[2, c("value_loss", "entropy")])
    }
    expect_equal(losses(7), losses(1), tolerance = 1e-5)

    batch <- next_batch(env, run)
    policy <- run$policies[[1]]
    parts <- policy[names(batch$gradient)]
    direction <- withr::with_seed(1, rnorm(length(unlist(parts))))
    loss <- function(h) {
      policy[names(parts)] <- relist(unlist(parts) + h * direction, parts)
      c(loss_in_r(policy, batch, run))
    }
    expect_equal(
      sum(unlist(batch$gradient) * direction),
      (loss(1e-7) - loss(-1e-7)) / 2e-7,
      tolerance = 1e-3
    )
  }
})
