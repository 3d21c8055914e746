# Which agents share a policy, and the networks that each policy starts with.

#' Say which agents share a policy
#'
#' `cuda_policy()` makes one element of the `policies` argument of
#' [cuda_train()]. All the agents of a policy use the same network, which learns
#' from the experience of all of them.
#'
#' @param agents The numbers of the agents. Every agent must belong to exactly
#'   one policy.
#' @param trainable If `FALSE`, the policy is frozen, and doesn't learn. Unless
#'   you also give `from`, it then acts at random. All discrete choices are
#'   equally likely. A continuous action is normal, with its mean in the middle
#'   of the action's range, and a standard deviation of a quarter of the range.
#' @param from A run from [cuda_train()], or the path of a saved one. The policy
#'   starts from that run's policy of the same name, or from its only policy.
#'   The observations and actions must have the same sizes as in that run.
#' @param hidden The widths of the policy's hidden layers, if they should differ
#'   from the `hidden` of [cuda_train()]. You can't give both `hidden` and
#'   `from`.
#' @returns An object of class `cuda_policy`.
#' @examples
#' policies <- list(
#'   tagger = cuda_policy(1:4),
#'   runner = cuda_policy(5, trainable = FALSE)
#' )
#' env <- cuda_env("TagGridWorld", n_envs = 16)
#' cuda_train(env, iterations = 2, policies = policies)
#' @export
cuda_policy <- function(agents, trainable = TRUE, from = NULL, hidden = NULL) {
  check_required(agents)
  if (!is.numeric(agents) || length(agents) == 0 ||
    !all(is.finite(agents) & agents >= 1 & agents == trunc(agents))) {
    abort_must_be(agents, "agents", "numbers of agents")
  }
  check_flag(trainable, "trainable")
  if (!is.null(from)) from <- as_run(from, "from")
  if (!is.null(from) && !is.null(hidden)) {
    abort_argument("A policy {.arg from} a run keeps that one's {.arg hidden}.")
  }
  structure(class = "cuda_policy", list(
    format_version = policy_format, agents = as.vector(agents),
    trainable = trainable, from = from,
    hidden = if (!is.null(hidden)) check_hidden(hidden)
  ))
}

policy_format <- 1L

#' @export
print.cuda_policy <- function(x, ...) {
  print_lines(x, paste("<cuda_policy>", describe_policy(x)))
}

check_hidden <- function(hidden) {
  if (!is.null(hidden) && !is.numeric(hidden) || length(hidden) > 8) {
    abort_must_be(hidden, "hidden", "up to 8 widths")
  }
  vapply(unname(hidden), check_size, 0L, "hidden", 4096)
}

starting_policies <- function(self, policies, hidden, steps) {
  agents <- seq_len(self$spec$n_agents)
  policies <- policies %||% split(agents, self$spec$roles %||% "policy")
  if (inherits(policies, "cuda_policy")) policies <- list(policy = policies)
  policies <- lapply(check_named_list(policies, "policies"), function(x) {
    if (!inherits(x, "cuda_policy")) x <- cuda_policy(x)
    open_saved(x, policy_format, "policy")
  })
  check_agents_covered(policies, agents)
  if (!any(vapply(policies, `[[`, NA, "trainable"))) {
    abort_argument("At least one of {.arg policies} must be trainable.")
  }
  for (policy in policies) check_learner_size(self, policy$agents, steps)
  Map(function(policy, name) {
    networks <- if (is.null(policy$from)) {
      new_networks(
        self$fields[["obs"]]$dim[2], policy$hidden %||% hidden,
        self$spec$actions, policy$trainable
      )
    } else {
      networks_from(self, policy$from, name)
    }
    networks$is_random <- networks$is_random && !policy$trainable
    agents <- as.integer(policy$agents)
    c(list(agents = agents, trainable = policy$trainable), networks)
  }, policies, names(policies))
}

networks_from <- function(self, run, name) {
  check_run_suits(self, run)
  if (length(run$policies) == 1) name <- names(run$policies)
  if (!name %in% names(run$policies)) {
    abort_argument(c(
      "The run has no policy {.val {name}}.",
      i = "It has {.val {names(run$policies)}}."
    ))
  }
  run$policies[[name]][c("actor", "log_sd", "critic", "is_random", "scales")]
}
