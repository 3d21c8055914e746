# Sampling the posterior of a mixed model.

#' @export
sampling_problem.cuda_glmm <- function(x, prior) { # nolint: object_name_linter.
  fit <- check_format(x)
  problem <- problem_of(fit)
  parts <- lapply(rlang::set_names(names(fit$model$parts)), function(name) {
    part <- fit$model$parts[[name]]
    design <- problem$design$parts[[name]]
    x <- design$x[, part$kept, drop = FALSE]
    list(
      x = `attr<-`(x, "assign", part$assign[part$kept]), offset = design$offset,
      estimates = fixef(fit, name)
    )
  })
  regression <- list(
    spec = fit$spec, rows = problem$rows, device = problem$device,
    omitted = problem$omitted, is_sound = fit$converged
  )
  if (has_one_dispersion(fit)) {
    regression$dispersion <- exp(parts$disp$estimates[[1]])
    parts$disp <- NULL
  }
  regression <- with_scales(c(regression, list(parts = parts)))
  regression$information <- row_information(fit, problem)
  terms <- lapply(seq_along(fit$model$terms), function(k) {
    term_piece(fit, k, problem$design$terms[[k]], regression)
  })
  regression_problem(regression, prior, terms)
}

# Roughly how much each row tells about the predictor of each part. It affects
# only how well the chains mix.
row_information <- function(fit, problem) {
  rows <- problem$rows
  at <- row_distributions(fit, problem$design)
  eta <- part_form(fit, "cond", problem$design)$value
  # R's links keep both the mean and its slope from vanishing under separation.
  link <- stats::make.link(fit$spec$link)
  family <- mixed_families[[fit$spec$name]]
  variance <- family$variance(link$linkinv(eta), at$phi, rows$n %||% 1)
  parts <- list(
    cond = (1 - at$zero) * link$mu.eta(eta)^2 / variance,
    zi = at$zero * (1 - at$zero), disp = 1
  )
  lapply(parts, function(x) {
    x <- rep_len(x * (rows$weights %||% 1), length(rows$y))
    replace(x, !is.finite(x), 0)
  })
}

# The piece (see mcmc-regression.R) for the fit's term `k`, with this `design`.
# Its parameters are those of mcmc-effects.R, with `k` after their names.
term_piece <- function(fit, k, design, regression) {
  term <- fit$model$terms[[k]]
  z <- unname(design$z) %||% matrix(1, length(design$cell))
  scales <- apply(z, 2, column_scale, regression$shares)
  z <- t(t(z) / scales)
  unit <- regression$parts[[term$part]]$unit
  slope <- unit / scales
  weights <- regression$information[[term$part]] * unit^2 / term$cells
  info <- base::crossprod(z * sqrt(weights))
  start <- term_start(fit, term, slope, info, regression$is_sound)
  columns <- list(g = design$cell, z = if (!is.null(design$z)) z)
  names <- c(names(start), names(Filter(length, columns)))
  code <- suffixed_code(effect_code(names), names, k)

  stem <- function(kind) paste0(part_prefix(term$part), kind, "_", term$name)
  elements <- term$time %||% term$columns
  blocks <- lapply(intersect(names(start), names(block_kinds)), function(kind) {
    spread <- if (kind == "cor") pair_subscripts else identity
    own <- spread(as_subscripts(elements))
    new_block(
      paste0(kind, k), kind, start[[kind]], sprintf("%s[%s]", stem(kind), own),
      new_scale(if (kind == "sd") slope else rep(1, length(own))),
      term$part, spread(elements), stem(kind), term$columns
    )
  })
  list(
    part = term$part, code = code["predictor"], density = code["density"],
    columns = suffixed(columns, k), blocks = blocks,
    effects = suffixed(start["u"], k), constants = suffixed(start["info"], k),
    report = list(
      parameters = vapply(names(start), paste0, "", k), slope = slope,
      part = term$part, group = term$group, stem = stem("r"),
      columns = term$columns,
      levels = make.unique(paste(fit$model$groups[[term$group]]$levels))
    )
  )
}

# In the order of a matrix's lower triangle.
pair_subscripts <- function(x) {
  pairs <- outer(x, x, function(row, column) paste0(column, ",", row))
  pairs[lower.tri(pairs)]
}

# The estimates on the sampled scale, where a coefficient is over its `slope`.
# Those on the edge of their range are moved inside it.
term_start <- function(fit, term, slope, info, is_sound) {
  root <- unname(term$basis %*% term_root(term, fit$par) / slope)
  coefficients <- is_sound * root %*% t(term_effects(fit, term))
  sd <- sqrt(rowSums(root^2))
  cor <- base::tcrossprod(root / positive_or_one(sd))
  if (!is_sound) sd <- pmin(sd, 1)
  start <- list(sd = replace(sd, sd < 1e-10, 0.1), info = diag(info))
  if (term$structure == "us" && term$size > 1) {
    start[c("cor", "info")] <- list(`diag<-`(0.99 * cor, 1), info)
  }
  start$u <- as_effects(coefficients, start)
  if (term$structure == "ar1") {
    start$ar <- 0.99 * tanh(fit$par$lag[term$lag])
    dim(start$u) <- c(length(term$times), term$cells / length(term$times))
  }
  start
}
