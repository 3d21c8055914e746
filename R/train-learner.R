# A learner is a policy on a device: its kernels, and the arrays of learn/job.h.
# In the `role` "act" it only chooses actions. In "watch" it also counts its
# episodes, and in "learn" it is trained as well.

# Compiles a learner's kernels. load_learner() then allocates its arrays.
plan_learner <- function(self, policy, settings, role) {
  actions <- self$spec$actions
  rows <- as.double(self$n_envs) * length(policy$agents)
  check_learner_size(self, policy$agents, settings$steps)
  if (role == "learn" && rows * settings$steps < 2) {
    abort_argument("A policy can't learn from one row: raise {.arg steps}.")
  }
  learner <- cpp_new_learner(
    length(policy$scales$mean), hidden_widths(policy), as.integer(actions$n),
    length(actions$n %||% actions$lower), self$spec$obs_type, role == "learn",
    rows, settings$steps, self$device
  )
  c(learner, list(
    role = role, rows = rows, n_agents = self$spec$n_agents,
    settings = settings, positions = weight_positions(policy)
  ))
}

check_learner_size <- function(self, agents, steps) {
  rows <- as.double(self$n_envs) * length(agents)
  if (rows * (steps + 1) >= 2^31) {
    abort_argument(
      "A policy's batch would have {format_count(rows * steps)} rows, and the
       limit is 2^31. Use fewer {.arg steps} or environments."
    )
  }
  choices <- sum(as.double(self$spec$actions$n))
  if (choices > 4096 || self$fields[["obs"]]$dim[2] > 65536) {
    abort_argument(
      "A network takes up to 65,536 observed numbers, and has up to 4,096
       choices."
    )
  }
}

# The type and length of each array that starts as zeros.
learner_layout <- function(self, learner, steps = learner$settings$steps) {
  floats <- function(length) list(type = "float", length = length)
  doubles <- function(length) list(type = "double", length = length)
  integers <- function(length) list(type = "integer", length = length)
  width <- function(name) prod(self$fields[[name]]$dim[-1])
  batch <- learner$rows * steps
  size <- attr(learner$positions, "size")
  c(
    list(weights = floats(size), tiles = floats(learner$lengths$tiles)),
    if (learner$role != "act") {
      list(
        flags = integers(batch), rewards = floats(batch),
        running = doubles(2 * learner$rows), iteration = doubles(4),
        report = doubles(length(report_names)),
        partial_sums = doubles(learner$lengths$partial_sums)
      )
    },
    if (learner$role == "learn") {
      list(
        obs = floats(batch * width("obs")),
        actions = floats(batch * width("action")),
        log_densities = floats(batch), values = floats(batch + learner$rows),
        final_values = floats(batch), advantages = floats(batch),
        moments = floats(2 * size), gradient = floats(learner$lengths$gradient),
        partial_gradients = floats(learner$lengths$partial_gradients)
      )
    },
    if (learner$role == "learn" && !is.null(self$spec$action_mask)) {
      list(masks = integers(batch * width("action_mask")))
    }
  )
}

# Refuses learners that can't fit on the device, and says what would.
check_learners_fit <- function(self, learners, other_bytes) {
  bytes_for <- function(steps) {
    layouts <- lapply(unname(learners), learner_layout, self = self, steps)
    bytes <- vapply(do.call(c, layouts), \(x) bytes_of(x$type, x$length), 0)
    other_bytes + sum(bytes)
  }
  # The weights and Adam's two moments are each held twice.
  network_floats <- function(learner) {
    working <- learner$lengths[c("gradient", "partial_gradients", "tiles")]
    sum(unlist(working)) + 6 * attr(learner$positions, "size")
  }
  needed <- bytes_for(learners[[1]]$settings$steps)
  check_room("Training", needed, self$device, function(room) {
    steps <- floor((room - bytes_for(0)) / (bytes_for(1) - bytes_for(0)))
    fixed <- 4 * sum(vapply(learners, network_floats, 0))
    n_envs <- floor(self$n_envs * (room - fixed) / (needed - fixed))
    cures <- c(
      if (steps >= 1) paste0("`steps = ", steps, "`"),
      if (n_envs >= 1) paste(format_count(n_envs), "environments")
    )
    if (length(cures) > 0) {
      paste0("It would fit with ", paste(cures, collapse = ", or with "), ".")
    } else {
      "Use narrower `hidden` layers."
    }
  })
}

# The members of a Report, in learn/job.h.
report_names <- c(
  "active", "advantages", "advantage_squares", "targets", "target_squares",
  "episodes", "returns", "lengths", "policy_loss", "entropy", "kl", "clipped",
  "value_loss", "weights_check"
)

load_learner <- function(self, learner, policy) {
  copy <- function(x, type = "double") cuda_array(x, type, self$device)
  scales <- policy$scales
  actions <- self$spec$actions
  arrays <- c(
    lapply(learner_layout(self, learner), function(x) {
      cuda_zeros(x$length, x$type, self$device)
    }),
    list(
      agents = copy(policy$agents, "integer"),
      scales = copy(c(scales$count, scales$value_mean, scales$value_variance)),
      feature_moments = copy(c(scales$mean, scales$variance)),
      bounds = if (is.null(actions$n)) copy(c(actions$lower, actions$upper))
    )
  )
  upload(flat_weights(policy, learner$positions), arrays$weights)
  if (learner$role == "learn" && !is.null(policy$adam)) {
    moments <- lapply(
      policy$adam[c("mean", "square")], flat_weights, learner$positions
    )
    upload(unlist(moments, use.names = FALSE), arrays$moments)
  }
  if (learner$role != "act" && !is.null(policy$running)) {
    push_replicated(arrays$running, c(t(policy$running)), "The run")
  }
  c(learner, list(arrays = arrays))
}

# The arrays that carry over from one iteration to the next.
lasting_arrays <- c(
  "weights", "moments", "scales", "feature_moments", "running"
)

# `policy`, updated from copies of the learner's lasting `arrays`.
unload_learner <- function(policy, learner, arrays, updates) {
  values <- lapply(arrays, download)
  policy$running <- matrix(values$running, ncol = 2, byrow = TRUE)
  if (learner$role != "learn") {
    return(policy)
  }
  shaped <- function(flat) shaped_weights(flat, learner$positions)
  policy[names(learner$positions)] <- shaped(values$weights)
  features <- matrix(values$feature_moments, ncol = 2)
  policy$scales[] <- c(
    as.list(values$scales), list(features[, 1], features[, 2])
  )
  moments <- matrix(values$moments, ncol = 2)
  policy$adam <- list(
    updates = updates, mean = shaped(moments[, 1]),
    square = shaped(moments[, 2])
  )
  policy
}

# `what` is a method of the Learner in src/learn.
queue_learners <- function(self, learners, what, number = 0L) {
  for (learner in learners) {
    cpp_learn(learner, what, number, self$arrays, self$key)
  }
}
