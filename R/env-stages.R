# Puts a model's stages in order, and has them compiled as a *program*.
# src/agents/model.h says what each kind of stage does. A launch runs a range of
# a program's stages, which R chooses by the names of their groups.

max_programs <- 8

# A list of one stage, for c() to join to others. The arguments are the members
# of its struct in C++, with fields given by name.
stage <- function(.kind, ...) list(list(kind = .kind, ...))

# A step goes from the first group to `finish`, or with `auto_reset` to `log`. A
# reset goes from `start` to the last.
env_stages <- function(model, policy, record, has_log, auto_reset) {
  has <- function(name) name %in% names(model$fields)
  log <- function(after_step) {
    fields <- logged_fields(model)
    stage("log", after_step = after_step, slots = ".log_slot", fields = fields)
  }
  state <- names(model$spec$state)
  c(
    list(
      select = stage("select_running", auto_reset = auto_reset),
      policy = if (!is.null(policy)) stage("run_phase", phase = policy),
      begin = stage("begin_step")
    ),
    phase_groups(model$step, "step", may_be_partial = !auto_reset),
    list(
      end = c(
        if (model$has_rewards) stage("add_rewards"),
        observe_stages(model),
        if (!is.null(record)) stage("record", phase = record),
        if (has_log) log(after_step = TRUE)
      ),
      finish = c(
        stage("select_finished"),
        if (has(".active")) copy_stages(".active", ".final_active"),
        if (model$has_rewards) stage("keep_returns"),
        if (has("obs")) copy_stages("obs", "final_obs")
      ),
      start = c(stage("begin_episode"), copy_stages(initial_of(state), state))
    ),
    phase_groups(model$reset, "reset", may_be_partial = TRUE),
    list(
      observe = observe_stages(model),
      log = if (has_log) log(after_step = FALSE),
      clear = sapply(c("reward", "terminated", "truncated"), function(name) {
        stage("clear", field = name)
      })
    )
  )
}

copy_stages <- function(from, to, kind = "copy") {
  sapply(seq_along(to), function(k) stage(kind, from = from[k], to = to[k]))
}

# A kernel of the user's runs on every environment. So if only some may be
# selected, what it can change of the others is set aside, and then put back.
phase_groups <- function(phases, prefix, may_be_partial) {
  groups <- lapply(phases, function(phase) {
    if (is.null(phase$kernel)) {
      return(stage("run_phase", phase = phase))
    }
    changed <- if (may_be_partial) phase$changed
    c(
      copy_stages(changed, spare_of(changed), "copy_unselected"),
      stage("user_kernel", phase = phase),
      copy_stages(spare_of(changed), changed, "copy_unselected")
    )
  })
  `names<-`(groups, sprintf("%s%d", prefix, seq_along(groups)))
}

observe_stages <- function(model) {
  neighbours <- model$spec$tag_neighbours
  c(
    if (!is.null(neighbours)) {
      state <- tag_observed_fields
      stage("observe_tag", to = "obs", state = state, neighbours = neighbours)
    },
    sapply(names(model$observers), function(name) {
      stage("write_rows", phase = model$observers[[name]], to = name)
    })
  )
}

# What a frame of the log has, in order.
logged_fields <- function(model) {
  c(
    ".selected", "time", names(model$spec$state),
    if (!is.null(model$spec$actions)) "action", if (model$has_rewards) "reward"
  )
}

# The program with this compiled `policy` and `record`, and perhaps a log.
env_program <- function(self, policy = self$random_policy, record = NULL,
                        has_log = FALSE, auto_reset = self$auto_reset) {
  key <- list(policy$pointer, record$pointer, has_log, auto_reset)
  for (program in self$programs) {
    if (identical(program$key, key)) {
      return(program)
    }
  }
  groups <- env_stages(self, policy, record, has_log, auto_reset)
  program <- c(new_program(self, groups), list(key = key))
  self$programs <- utils::head(c(list(program), self$programs), max_programs)
  program
}

# `ranges` has the first and last stage of each group, and `user_kernels` the
# stages at which a launch must end for a kernel of the user's.
new_program <- function(self, groups) {
  stages <- unlist(groups, recursive = FALSE, use.names = FALSE)
  ends <- cumsum(lengths(groups))
  levels <- vapply(c(self$reset, self$step), `[[`, "", "level")
  cells <- if ("cell" %in% levels) prod(cell_dim(self$spec))
  items <- max(self$spec$n_agents, cells)
  list(
    pointer = cpp_env_program(
      self$fields, stages, items, self$n_envs, self$device
    ),
    stages = stages, ranges = Map(c, ends - lengths(groups) + 1L, ends),
    user_kernels = which(vapply(stages, `[[`, "", "kind") == "user_kernel")
  )
}

# If Ctrl-C ends the compiling, nothing has changed.
set_auto_reset <- function(self, auto_reset) {
  program <- env_program(self, auto_reset = auto_reset)
  list2env(list(auto_reset = auto_reset, program = program), self)
}
