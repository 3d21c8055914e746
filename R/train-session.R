# A training session on a device, one iteration at a time.
#
# After each good iteration, all that carries over is copied aside on the
# device. A run is always made from those copies, so Ctrl-C or a NaN loses only
# one iteration.

# Only this file changes a session. It has:
#
# * `self`, the environment, and the `run` that it began from.
# * The `learners`, their `settings`, and the number of `updates` an iteration.
# * `kept`, the copies of the environment's arrays and then of each learner's,
#   and the graph `keep` that makes them.
# * How many iterations are `done`, and their `reports`.
# * The `seconds` of the last iteration, the seconds of its `phases` where those
#   were timed, and the `graph` of a short iteration.
new_session <- function(self, run) {
  settings <- kernel_settings(run$settings)
  learners <- lapply(run$policies, function(policy) {
    role <- if (policy$trainable) "learn" else "watch"
    plan_learner(self, policy, settings, role)
  })
  world <- self$arrays[essential_fields(self)]
  doubles_kept <- function(x) 2 * x$rows + 1.5 * attr(x$positions, "size")
  copied <- c(lengths(world), vapply(learners, doubles_kept, 0))
  check_learners_fit(self, learners, 8 * sum(copied))

  session <- list2env(parent = emptyenv(), list(
    self = self, run = run, settings = settings, done = 0L, reports = list(),
    learners = Map(load_learner, list(self), learners, run$policies),
    updates = settings$epochs * settings$minibatches, seconds = Inf
  ))
  if (is.null(run$env)) {
    reset_env(self, NULL, NULL)
  } else {
    restore_essentials(self, run$env)
  }
  live <- c(list(world), lapply(session$learners, function(x) {
    x$arrays[intersect(lasting_arrays, names(x$arrays))]
  }))
  session$kept <- lapply(live, lapply, cuda_clone)
  session$keep <- cuda_capture(
    Map(cpp_array_copy, unlist(live), unlist(session$kept))
  )
  session
}

end_session <- function(session) {
  cuda_free(session$keep)
  if (!is.null(session$graph)) cuda_free(session$graph)
  arrays <- c(lapply(session$learners, `[[`, "arrays"), session$kept)
  for (array in unlist(arrays)) cuda_free(array)
}

# Calls after(phase) when each piece has been queued.
queue_iteration <- function(session, after = function(phase) NULL) {
  self <- session$self
  learners <- session$learners
  trained <- Filter(function(x) x$role == "learn", learners)
  for (step in 0:session$settings$steps) {
    queue_learners(self, learners, "act", step)
    after("inference")
    if (step == session$settings$steps) break
    queue_step(self)
    after("environment")
  }
  queue_learners(self, learners, "summarise")
  after("advantages")
  for (update in seq_len(session$updates)) {
    queue_learners(self, trained, "update", update - 1L)
    after("updates")
  }
  queue_learners(self, trained, "rescale")
  after("updates")
}

# A short iteration is one graph. A long one goes piece by piece, so that Ctrl-C
# finds little in the queue, and its phases are timed on the way.
launch_iteration <- function(session) {
  if (session$seconds < 0.1) {
    session$graph <- session$graph %||% cuda_capture(queue_iteration(session))
    return(cpp_launch_graph(session$graph, NULL, 1))
  }
  phases <- c(inference = 0, environment = 0, advantages = 0, updates = 0)
  last <- now()
  queue_iteration(session, function(phase) {
    cpp_synchronize(session$self$device)
    time <- now()
    phases[[phase]] <<- phases[[phase]] + time - last
    last <<- time
  })
  session$phases <- phases
}

updates_of <- function(session, k) {
  (session$run$policies[[k]]$adam$updates %||% 0) +
    session$done * session$updates
}

# Returns whether all losses and weights stayed finite.
take_iteration <- function(session, learning_rate, entropy) {
  start <- now()
  iteration <- session$run$iterations + session$done + 1
  for (k in seq_along(session$learners)) {
    values <- c(iteration, updates_of(session, k), learning_rate, entropy)
    cpp_array_upload(values, session$learners[[k]]$arrays$iteration)
  }
  set_broken(session$self)
  launch_iteration(session)
  reports <- vapply(
    session$learners, function(x) cpp_array_download(x$arrays$report, Inf),
    numeric(length(report_names))
  )
  # Returns aren't checked: they include rewards of inactive agents, which no
  # loss uses.
  if (!all(is.finite(reports[report_names != "returns", ]))) {
    return(FALSE)
  }
  suspendInterrupts({
    cpp_launch_graph(session$keep, NULL, 1)
    session$seconds <- now() - start
    session$done <- session$done + 1L
    session$reports[[session$done]] <- rbind(reports, session$seconds)
  })
  TRUE
}

# Leaves the environment as it was after the last good iteration.
settle_env <- function(session, was_cut_short) {
  if (was_cut_short) roll_back_env(session$self, session$kept[[1]])
  set_sound(session$self)
}

current_run <- function(session) {
  run <- session$run
  run$policies <- Map(
    unload_learner, run$policies, session$learners, session$kept[-1],
    lapply(seq_along(run$policies), updates_of, session = session)
  )
  run$history <- rbind(run$history, new_history(session))
  run$iterations <- run$iterations + session$done
  run$env <- snapshot_of(session$self, session$kept[[1]])
  run$phases <- session$phases %||% run$phases
  run
}

new_history <- function(session) {
  run <- session$run
  names <- c(report_names, "seconds")
  sums <- matrix(
    as.double(unlist(session$reports)), length(names), dimnames = list(names)
  )
  sums <- as.data.frame(t(sums))
  policy <- rep(seq_along(run$policies), session$done)
  done <- rep(seq_len(session$done), each = length(run$policies))
  steps <- as.double(session$self$n_envs) * run$settings$steps
  of_policy <- function(f, type) unname(vapply(run$policies, f, type))[policy]
  per_episode <- function(x) {
    ifelse(sums$episodes > 0, x / sums$episodes, NA_real_)
  }
  is_trained <- of_policy(function(x) x$trainable, NA) & sums$active > 0
  losses <- lapply(
    sums[c("policy_loss", "value_loss", "entropy", "kl", "clipped")],
    function(x) replace(x / session$updates, !is_trained, NA)
  )
  list2DF(c(
    list(
      iteration = run$iterations + done, policy = names(run$policies)[policy],
      steps = max(0, run$history$steps) + done * steps,
      episodes = sums$episodes / of_policy(function(x) length(x$agents), 0),
      return = as.double(per_episode(sums$returns)),
      length = as.double(per_episode(sums$lengths))
    ),
    losses, list(steps_per_second = steps / sums$seconds)
  ))
}

latest_returns <- function(session) {
  sums <- Reduce(`+`, utils::tail(session$reports, 20))
  row <- function(name) sums[match(name, report_names), ]
  toString(signif(row("returns") / row("episodes"), 3))
}
