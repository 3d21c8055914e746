# The iterations of cuda_train(). A `session` has the environment's `self`, the
# `run` that it began from, its `learners`, and the `done` iterations' reports.
#
# After each good iteration, all that lasts is copied aside on the device. A run
# is always made from those copies, so Ctrl-C or a NaN loses only one iteration.

# Observations follow from these.
lasting_fields <- function(self) {
  setdiff(snapshot_fields(self), c("obs", "final_obs", "action_mask"))
}

observe_anew <- function(self) {
  cuda_copy(self$arrays$.selected, TRUE)
  run_stages(self, self$program, "observe")
}

new_session <- function(self, run) {
  settings <- kernel_settings(run$settings)
  learners <- lapply(run$policies, function(policy) {
    plan_learner(
      self, policy, settings, if (policy$trainable) "learn" else "watch"
    )
  })
  world <- self$arrays[lasting_fields(self)]
  copied <- c(
    lengths(world),
    vapply(
      learners, function(x) 2 * x$rows + 1.5 * attr(x$positions, "size"), 0
    )
  )
  check_learners_fit(self, learners, 8 * sum(copied))

  session <- list2env(parent = emptyenv(), list(
    self = self, run = run, settings = settings, done = 0L, reports = list(),
    learners = Map(load_learner, list(self), learners, run$policies),
    updates = settings$epochs * settings$minibatches, seconds = Inf
  ))
  if (is.null(run$env)) {
    reset_env(self, NULL, NULL)
  } else {
    restore_snapshot(self, run$env, lasting_fields(self))
    observe_anew(self)
  }
  session$live <- c(list(world), lapply(session$learners, function(x) {
    x$arrays[intersect(lasting_arrays, names(x$arrays))]
  }))
  session$kept <- lapply(session$live, lapply, cuda_clone)
  session$keep <- cuda_capture(copy_all(session$live, session$kept))
  session
}

copy_all <- function(from, to) {
  Map(cpp_array_copy, unlist(from), unlist(to))
}

end_session <- function(session) {
  for (graph in list(session$keep, session$graph)) {
    if (!is.null(graph)) cuda_free(graph)
  }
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
    queue_stages(self, self$program, "choose", "log", has_actions = TRUE)
    after("environment")
  }
  queue_learners(self, learners, "sum_up")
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

# Returns whether all stayed finite.
take_iteration <- function(session, learning_rate, entropy) {
  start <- now()
  iteration <- session$run$iterations + session$done + 1
  for (k in seq_along(session$learners)) {
    dials <- c(iteration, updates_of(session, k), learning_rate, entropy)
    cpp_array_upload(dials, session$learners[[k]]$arrays$dials)
  }
  session$self$condition <- "broken"
  launch_iteration(session)
  reports <- vapply(
    session$learners, function(x) cpp_array_download(x$arrays$report, Inf),
    numeric(length(report_names))
  )
  # A return may include what an agent got after it had left.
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

# Puts the environment back where the last good iteration left it.
roll_back <- function(session) {
  suspendInterrupts({
    suppressWarnings(
      forget_failure(session$self), "rcudaenv_warning_interrupted"
    )
    copy_all(session$kept[1], session$live[1])
  })
  observe_anew(session$self)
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
