# Runs a run's networks in plain R.

#' @rdname cuda_run
#' @export
predict.cuda_run <- function(object, obs,
                             type = c("action", "probabilities", "value"),
                             policy = NULL, mask = NULL, ...) {
  check_no_dots(...)
  run <- as_run(object, "object")
  type <- check_choice(type, c("action", "probabilities", "value"), "type")
  check_required(obs)
  if (is.null(run$actions$n) && (type == "probabilities" || !is.null(mask))) {
    abort_argument("Continuous actions have no probabilities, and no mask.")
  }
  obs <- as_rows(obs, run$features, "obs")
  dim <- attr(obs, "outer")
  allowed <- matrix(TRUE, nrow(obs), sum(run$actions$n))
  if (!is.null(mask)) {
    mask <- as_rows(mask, ncol(allowed), "mask")
    if (!nrow(mask) %in% c(1, nrow(obs)) || anyNA(mask)) {
      abort_argument("{.arg mask} needs a row for each observation, and no NA.")
    }
    allowed[] <- mask[rep_len(seq_len(nrow(mask)), nrow(obs)), ] != 0
  }

  owners <- policies_of_rows(run, policy, dim)
  width <- switch(type,
    action = length(run$actions$n %||% run$actions$lower),
    probabilities = ncol(allowed),
    value = 1
  )
  values <- matrix(NA_real_, nrow(obs), width)
  for (name in unique(owners)) {
    own <- which(owners == name)
    # Batches bound the memory of the layers, and the wait for Ctrl-C, which
    # can't interrupt a matrix product.
    for (rows in split(own, (seq_along(own) - 1L) %/% 4096L)) {
      values[rows, ] <- prediction(
        run, run$policies[[name]], type, obs[rows, , drop = FALSE],
        allowed[rows, , drop = FALSE]
      )
    }
  }
  dim <- c(dim, if (ncol(values) > 1) ncol(values))
  if (type == "action" && !is.null(run$actions$n)) {
    storage.mode(values) <- "integer"
  }
  `dim<-`(values, if (length(dim) > 1) dim)
}

# A matrix with `width` columns, which remembers its `outer` dimensions.
as_rows <- function(x, width, arg) {
  if (is_cuda_array(x)) x <- pull_replicated(x)
  if (is.data.frame(x)) x <- as.matrix(x)
  check_numbers_or_array(x, arg)
  dim <- dim(x) %||% length(x)
  if (dim[length(dim)] != width) {
    abort_argument(
      "{.arg {arg}} must have {width} element{?s} along its last dimension.
       It has {format_shape(dim)}."
    )
  }
  structure(matrix(as.double(x), ncol = width), outer = utils::head(dim, -1))
}

policies_of_rows <- function(run, policy, dim) {
  names <- names(run$policies)
  agents <- lapply(run$policies, `[[`, "agents")
  if (is.null(policy) && length(names) == 1) policy <- names
  if (is.null(policy) && length(dim) == 2 && dim[2] == sum(lengths(agents))) {
    by_agent <- rep(names, lengths(agents))[order(unlist(agents))]
    return(rep(by_agent, each = dim[1]))
  }
  if (!is_string(policy) || !policy %in% names) {
    abort_must_be(
      policy, "policy", "{.or {.val {names}}}",
      i = "Only an array {.code [env, agent, feature]} of all agents needs
           none."
    )
  }
  rep(policy, prod(dim))
}

# A matrix with a row for each observation.
prediction <- function(run, policy, type, obs, allowed) {
  scales <- policy$scales
  if (type == "value") {
    outputs <- run_network(policy$critic, scales, obs)
    if (policy$is_random) outputs[] <- NA
    sd <- safe_sd(scales$value_mean, scales$value_variance)
    return(scales$value_mean + sd * outputs)
  }
  outputs <- run_network(policy$actor, scales, obs)
  actions <- run$actions
  if (is.null(actions$n)) {
    fractions <- t(pmin(pmax((outputs + 1) / 2, 0), 1))
    return(t(actions$lower + fractions * (actions$upper - actions$lower)))
  }
  components <- split(
    seq_len(ncol(outputs)), rep(seq_along(actions$n), actions$n)
  )
  do.call(cbind, lapply(components, function(columns) {
    logits <- outputs[, columns, drop = FALSE]
    allowed <- allowed[, columns, drop = FALSE]
    logits[!allowed & rowSums(allowed) > 0] <- -Inf
    if (type == "action") max.col(logits, "first") else softmax(logits)
  }))
}
