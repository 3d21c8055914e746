# The stages of an environment's kernel, in order: see agents/stages.h. A launch
# runs a range of them, for the environments that are selected.

max_programs <- 8

stage <- function(routine, ..., phase = NULL) {
  list(routine = routine, fields = c(...), phase = phase)
}

# The kernel with this compiled `policy` and `record`, and perhaps a log.
env_program <- function(self, policy = self$random_policy, record = NULL,
                        has_log = FALSE) {
  key <- list(policy$pointer, record$pointer, has_log, self$auto_reset)
  for (program in self$programs) {
    if (identical(program$key, key)) {
      return(program)
    }
  }
  program <- c(
    build_program(self, env_stages(self, policy, record, has_log)),
    list(key = key)
  )
  self$programs <- utils::head(c(list(program), self$programs), max_programs)
  program
}

# `ranges` has the first and last stage of each group.
build_program <- function(self, groups) {
  stages <- unlist(unname(groups), recursive = FALSE)
  numbered <- lapply(stages, function(stage) {
    stage$fields <- match(stage$fields, names(self$fields))
    stage
  })
  ends <- cumsum(lengths(groups))
  levels <- vapply(c(self$reset, self$step), `[[`, "", "level")
  cells <- if ("cell" %in% levels) prod(cell_dim(self$spec))
  width <- max(self$spec$n_agents, cells)
  list(
    pointer = cpp_env_program(
      self$fields, numbered, width, self$n_envs, self$device
    ),
    stages = stages, ranges = Map(c, ends - lengths(groups) + 1L, ends),
    pauses = which(vapply(stages, `[[`, "", "routine") == "leave_to_host")
  )
}

env_stages <- function(self, policy, record, has_log) {
  log <- function(is_step) {
    routine <- paste0("write_log<", is_step, ">")
    if (has_log) list(stage(routine, ".log_slot", logged_fields(self)))
  }
  start <- lapply(names(self$spec$state), function(name) {
    stage("copy", initial_of(name), name)
  })
  clear <- lapply(
    c("reward", "terminated", "truncated"), stage, routine = "fill<0>"
  )
  resets <- tolower(self$auto_reset)
  c(
    list(
      choose = list(stage(paste0("choose_running<", resets, ">"))),
      policy = if (!is.null(policy)) list(stage("change", phase = policy)),
      begin = list(stage("begin_step", "reward"))
    ),
    phase_groups(self$step, "step", !self$auto_reset),
    list(
      end = c(
        if (self$has_rewards) list(stage("add_rewards", "reward", ".returns")),
        observe_stages(self),
        if (!is.null(record)) list(stage("record", phase = record)),
        log("true")
      ),
      finish = c(
        list(stage("choose_finished")),
        if (!is.null(self$spec$active)) {
          list(stage("copy", ".active", ".final_active"))
        },
        if (self$has_rewards) list(stage("keep_returns", ".returns")),
        if (!is.null(self$fields[["obs"]])) {
          list(stage("copy", "obs", "final_obs"))
        }
      ),
      start = c(list(stage("begin_episode", ".returns")), start)
    ),
    phase_groups(self$reset, "reset", TRUE),
    list(observe = observe_stages(self), log = log("false"), clear = clear)
  )
}

phase_groups <- function(phases, prefix, may_be_partial) {
  groups <- lapply(phases, function(phase) {
    if (is.null(phase$kernel)) {
      list(stage("change", phase = phase))
    } else {
      kernel_stages(phase, may_be_partial)
    }
  })
  `names<-`(groups, sprintf("%s%d", prefix, seq_along(groups)))
}

observe_stages <- function(self) {
  observer <- self$spec$observer
  stages <- if (!is.null(observer)) {
    list(stage(
      observer$routine, "obs", names(observer$scratch), observer$reads
    ))
  } else if (!is.null(self$observe)) {
    list(stage("observe", "obs", phase = self$observe))
  }
  c(stages, self$flag_stages)
}
