# What a fit may ask of a cuda_loglik, beside its public functions.

# The likelihood as searches see it (see search-objective.R).
as_objective <- function(ll) {
  model <- model_of(ll)
  check_not_stale(model$pointer)
  if (!is.null(model$marginal)) {
    return(marginal_objective(ll))
  }
  evaluator <- model$whole
  is_sparse <- evaluator$is_sparse()
  objective <- new_objective(
    if (is_sparse) sums_by_pattern(model) else evaluator$sums, model$parameters,
    size = function() sample_size(model$data),
    explain = function(par) abort_infinite_term(model, par),
    rows = count_terms(model), evaluate_tasks = evaluator$tasks,
    max_tasks = evaluator$max_tasks, pointer = evaluator$pointer,
    quadrature = model_quadrature(model),
    resample = function(...) resample_model(model, ...),
    device = ll$device, origin = ll
  )
  if (is_sparse) {
    objective$is_sparse <- TRUE
    objective$evaluate_rows <- evaluator$sparse_sums
  }
  objective
}

model_quadrature <- function(model) {
  nodes <- model$fn$journal$nodes
  if (length(nodes) > 0) {
    list(nodes = nodes, refine = function(kinds) {
      as_objective(new_loglik(with_more_nodes(model, kinds)))
    })
  }
}

# The value of the prior at `par`, if it is a penalty. With random effects it is
# part of their likelihood.
penalty_at <- function(ll, par) {
  model <- model_of(ll)
  if (!is.null(model$prior) && is.null(model$marginal)) prior_value(model, par)
}

has_random_effects <- function(ll) !is.null(model_of(ll)$marginal)

# Stops if the function would mean something else for one row, at `par`, which
# starts with any random effects.
check_is_for_rows <- function(ll, par) {
  check_model_is_for_rows(model_of(ll), par)
}

# Stops if a row's value is NA at the start.
check_start <- function(ll) settle_missing(model_of(ll))

# The `labels` of the values of `by`, and the `sizes` of their ranges of rows.
loglik_parts <- function(ll) {
  layout <- model_of(ll)$data$layout
  parts <- layout$parts
  if (!is.null(layout$groups) || !is.null(layout$omitted)) {
    of_row <- take_rows(parts$of_row, layout$kept)
    parts$sizes <- tabulate(of_row, length(parts$labels))
  }
  parts[c("labels", "sizes")]
}

# `count` resamples of the model's rows, or of the `clusters` that have this
# `name`. If the weights count observations, it `has_frequencies`, and whole
# ones are then drawn one observation at a time.
resample_model <- function(model, count, clusters = NULL, name = "cluster",
                           has_frequencies = TRUE) {
  data <- model$data
  units <- resampled_units(data, clusters, name, has_frequencies)
  scores <- function(par) {
    scores <- model$evaluator$scores(par)
    scores[!has_weight(data), ] <- 0
    if (!is.null(data$weights) && is.null(units$counts)) {
      scores <- scores * weights_of(data)
    }
    if (is.null(units$of_row)) scores else rowsum(scores, units$of_row)
  }
  # The counts that are drawn take the place of frequency weights.
  resampled <- model
  if (!is.null(units$counts)) {
    resampled <- with_data(model, with_weights(data, NULL))
  }
  resampler <- resampled$evaluator$resampler(units, count, key = new_key())
  objective <- as_objective(new_loglik(resampled))
  new_resamples(objective, resampler$draw, resampler$at_once, units, scores)
}

# The `count` of units, the `draws` in a resample, and a `noun` for those. Units
# may have the `counts` of observations that each stands for. If they are
# clusters, `of_row` has the cluster of each of the layout's rows.
resampled_units <- function(data, clusters, name, has_frequencies) {
  layout <- data$layout
  count <- layout$rows
  units <- list(count = count, draws = count, noun = row_noun(layout))
  if (!is.null(clusters)) {
    clusters <- split_rows(cluster_labels(layout, clusters, name))
    count <- length(clusters$labels)
    units <- list(
      count = count, draws = count, noun = "cluster", of_row = clusters$of_row
    )
  } else if (has_frequencies) {
    counts <- whole_counts(weights_of(data))
    if (!is.null(counts)) {
      units[c("counts", "draws")] <- list(counts, sum(counts))
      units$noun <- "observation"
    }
  }
  if (units$draws < 2 || units$draws > 2e9) {
    abort_argument(
      "A bootstrap needs from 2 to 2e9 {units$noun}s, not
       {format_count(units$draws)}."
    )
  }
  units
}

# A label for each of the layout's rows, from `x`, which has one for each of
# those or for each given row.
cluster_labels <- function(layout, x, name) {
  x <- clean_labels(x)
  if (!is.atomic(x) || !length(x) %in% c(given_rows(layout), layout$rows)) {
    abort_argument(
      "{.arg cluster} must be a column's name, or have a label for each of the
       {format_count(given_rows(layout))} rows, not be {describe(x)}."
    )
  }
  if (length(x) == given_rows(layout)) x <- from_given_rows(layout, x, name)
  if (anyNA(x)) {
    abort_argument(
      "{.code {name}} is missing in {name_row(layout, which.max(is.na(x)))}."
    )
  }
  `dim<-`(unname(x), NULL)
}

# A column of the data, as cluster_labels() takes it.
loglik_column <- function(ll, name) {
  data <- model_of(ll)$data
  groups <- data$layout$groups
  if (identical(name, data$schema$group)) {
    return(groups$of_row)
  }
  own <- setdiff(names(data$store$columns), names(data$schema$design))
  x <- if (name %in% own) data$store$download(name)[[1]]
  if (is.null(x)) {
    data$other(name) %||% abort_no_column(name)
  } else if (is.null(groups)) {
    x
  } else {
    numbers <- original_row(data$layout, seq_len(data$layout$rows))
    of_row <- for_stored_rows(data$layout, numbers)
    one_for_each_group(x, of_row, groups$labels, name)[groups$of_row]
  }
}
