# A ready-made regression as something to sample.
#
# A *regression* has its family's `spec`, the `rows` of mixed_rows(), its
# `device`, and the numbers of any `omitted` rows. Each of its `parts` has a
# matrix `x`, any `offset`, and the `estimates` of its coefficients. It has the
# estimate of any one `dispersion`, and says whether the fit `is_sound`.
#
# Its parameters are sampled on scales that have no units, where the default
# priors are the same for all data. The few numbers that give the units back are
# fixed parameters, so the code doesn't depend on the data either.
#
# The model is assembled from *pieces*. Each may have `columns`, `blocks` of
# parameters (see mcmc-blocks.R), the `constants` that are fixed, and `code` to
# add to the predictor of its `part`. The piece of a random term also has
# `effects`, their log `density`, and what the `report` needs to give them.

# The `regression` with a `typical_dispersion`, and each row's part of the total
# weight as `shares`. Each part gets a typical `location` of its predictor less
# its offset, and the `unit` that multiplies its pieces.
with_scales <- function(regression) {
  rows <- regression$rows
  weights <- rep_len((rows$weights %||% 1) * (rows$n %||% 1), length(rows$y))
  shares <- regression$shares <- weights / sum(weights)
  response <- response_scales(regression)
  regression$typical_dispersion <- response$dispersion
  for (name in names(regression$parts)) {
    offset <- regression$parts[[name]]$offset %||% 0
    level <- switch(name,
      cond = response$level, zi = 0, disp = log(response$dispersion)
    )
    regression$parts[[name]][c("location", "unit")] <- list(
      level - sum(shares * offset), if (name == "cond") response$unit else 1
    )
  }
  regression
}

# The response's `level` and `unit` on the scale of the link, and a typical
# `dispersion`. A response that is constant still gets usable ones.
response_scales <- function(regression) {
  spec <- regression$spec
  rows <- regression$rows
  y <- rows$y
  mean <- sum(regression$shares * y)
  if (is_linear(spec)) y <- y - (regression$parts$cond$offset %||% 0)
  sd <- weighted_sd(y, regression$shares)
  link <- stats::make.link(spec$link)
  level <- suppressWarnings(link$linkfun(mean))
  if (spec$link %in% binary_links || !is.finite(level)) level <- 0
  has_unit <- !spec$link %in% c("log", binary_links)
  # A dispersion is that of a row whose weight is 1.
  precision <- mean((rows$n %||% 1)[(rows$weights %||% 1) > 0])
  list(
    level = level,
    unit = if (has_unit) positive_or_one(sd / abs(link$mu.eta(level))) else 1,
    dispersion = positive_or_one(switch(spec$name,
      gaussian = sd * sqrt(precision),
      inverse.gaussian = sqrt(precision / mean), Gamma = 1 / precision, 1
    ))
  )
}

weighted_sd <- function(x, shares) {
  is_constant <- diff(range(x[shares > 0])) == 0
  if (is_constant) 0 else sqrt(sum(shares * (x - sum(shares * x))^2))
}

positive_or_one <- function(x) replace(x, !is.finite(x) | x <= 0, 1)

dispersion_names <- c(
  gaussian = "sigma", inverse.gaussian = "sigma", negbin = "theta",
  Gamma = "shape", beta = "phi"
)

# The parameter `spread` grows with the response's standard deviation, as sigma
# does. The other dispersions are precisions.
dispersion_power <- function(spec) {
  if (dispersion_names[[spec$name]] == "sigma") 1 else -2
}

dispersion_piece <- function(regression) {
  if (is.null(regression$dispersion)) {
    is_given <- !has_free_dispersion(regression$spec)
    return(list(constants = if (is_given) c(typical = regression$spec$theta)))
  }
  label <- dispersion_names[[regression$spec$name]]
  power <- dispersion_power(regression$spec)
  typical <- regression$typical_dispersion
  start <- (regression$dispersion / typical)^(1 / power)
  # An exact fit, or counts without overdispersion, put the estimate at zero.
  if (!isTRUE(start > 1e-12 && start < Inf)) start <- 0.1
  scale <- new_scale(typical, power = power)
  list(
    blocks = list(new_block("spread", "dispersion", start, label, scale)),
    constants = if (typical != 1) c(typical = typical)
  )
}

# The list that sampling_problem() returns. `terms` has the pieces of any random
# terms, and `prior` is the user's.
regression_problem <- function(regression, prior, terms = list()) {
  pieces <- c(
    lapply(names(regression$parts), coefficient_piece, regression), terms,
    list(dispersion_piece(regression))
  )
  gathered <- function(field) flat_map(pieces, `[[`, field)
  blocks <- with_unique_labels(gathered("blocks"))
  if (length(blocks) == 0) abort_argument("The model has nothing to sample.")
  names(blocks) <- vapply(blocks, `[[`, "", "name")
  priors <- choose_priors(blocks, prior)
  if (regression$is_sound) warn_of_conflict(priors$defaults)

  constants <- as.list(gathered("constants"))
  start <- c(gathered("effects"), lapply(blocks, `[[`, "start"), constants)
  rows <- regression$rows
  columns <- c(rows[c("y", "n", "constant")], gathered("columns"))
  columns <- Filter(length, columns)
  row <- regression_row(regression, pieces, c(names(columns), names(start)))
  density <- sum_code(c(gathered("density"), priors$code))
  device <- data_device(list(), regression$device)
  ll <- unchecked_loglik(
    row, lapply(columns, borrow_array, device), start, rows$weights, device,
    regression$omitted, prior_function(density, names(start), priors$functions)
  )
  if (length(priors$functions) > 0) check_compiled_prior(ll)

  limits <- function(field) {
    Filter(length, lapply(blocks, function(x) block_kinds[[x$kind]][[field]]))
  }
  list(
    ll = ll, lower = limits("lower"), upper = limits("upper"),
    fixed = constants, constraints = limits("constraint"),
    priors = priors$words,
    report = new_regression_report(
      blocks, lapply(terms, `[[`, "report"), start, regression$spec$name
    )
  )
}

# The full log density of a row, from the `available` columns and parameters.
regression_row <- function(regression, pieces, available) {
  spec <- regression$spec
  optional <- function(...) rlang::syms(intersect(paste0(...), available))
  product <- function(codes) Reduce(function(a, b) call("*", a, b), codes)
  predictor <- function(part) {
    own <- Filter(function(piece) identical(piece$part, part), pieces)
    total <- sum_code(flat_map(own, `[[`, "code"))
    sum_code(c(
      optional(c("location_", "offset_"), part),
      product(c(optional("unit_", part), total))
    ))
  }
  phi <- if (!is.null(regression$parts$disp)) {
    call("exp", predictor("disp"))
  } else if ("spread" %in% available) {
    product(c(optional("typical"), bquote(spread^.(dispersion_power(spec)))))
  } else {
    product(optional("typical")) %||% 1
  }
  n <- product(optional("n")) %||% 1
  if ("n" %in% available) {
    # The densities of these two leave a row's precision to their caller.
    if (spec$name == "Gamma") phi <- bquote(.(phi) * n)
    if (spec$name == "inverse.gaussian") phi <- bquote(.(phi) / sqrt(n))
  }
  code <- bquote(density(y, .(predictor("cond")), link, .(phi), .(n)))
  code <- sum_code(c(code, optional("constant")))
  if (!is.null(regression$parts$zi)) {
    is_discrete <- is_discrete_family(spec)
    code <- call("zero_inflated", quote(y), predictor("zi"), code, is_discrete)
  }
  generated_function(
    intersect(available, all.vars(code)), code,
    list(
      density = mixed_families[[spec$name]]$density,
      link = glm_links()[[spec$link]],
      zero_inflated = zero_inflated, shrinkage = shrinkage
    ),
    key = c(spec$name, spec$link)
  )
}

# The row function of a prior with this `code`, which calls the user's
# `functions`. It takes all the `parameters`, since one may be unused.
prior_function <- function(code, parameters, functions) {
  helpers <- c(functions, ar1_density = ar1_density, shrinkage = shrinkage)
  new_row_function(rlang::new_function(
    rlang::rep_named(parameters, list(rlang::missing_arg())), code,
    list2env(helpers, parent = asNamespace("stats"))
  ))
}
