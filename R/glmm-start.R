# Where the search for a mixed model starts. Each step of that search costs a
# factorisation, so a few passes over the rows are well spent.

# The size of a typical change in the linear predictor.
predictor_unit <- function(rows, spec) {
  if (spec$link %in% c("log", binary_links)) {
    return(1)
  }
  link <- stats::make.link(spec$link)
  unit <- stats::sd(rows$y) / abs(link$mu.eta(link$linkfun(mean(rows$y))))
  if (is.finite(unit) && unit > 0) unit else 1
}

# The response on the scale of the linear predictor. Where a link has a limited
# range it is constant, so that the start is possible.
working_response <- function(rows, spec) {
  y <- rows$y
  link <- stats::make.link(spec$link)
  if (spec$link %in% binary_links) {
    eta <- link$linkfun((sum(y) + 0.5) / (length(y) + 1))
    eta + (y - link$linkinv(eta)) / link$mu.eta(eta)
  } else if (is_linear(spec)) {
    y
  } else if (spec$link == "log" && spec$name %in% c("poisson", "negbin")) {
    log(y + 0.5)
  } else if (spec$link == "log" && spec$name != "binomial" && min(y) > 0) {
    log(y)
  } else {
    rep(suppressWarnings(link$linkfun(mean(y))), length(y))
  }
}

mixed_start <- function(problem) {
  model <- problem$model
  design <- problem$design
  spec <- problem$spec
  is_counted <- problem$is_counted
  counted <- function(x) if (is.null(is_counted)) x else x * is_counted
  count <- sum(is_counted %||% length(problem$rows$y))
  # Least squares, in the part's orthogonal basis.
  regress <- function(name, y, unit = 1) {
    part <- model$parts[[name]]
    x <- design$parts[[name]]$x
    y <- counted(rep_len(y - (design$parts[[name]]$offset %||% 0), nrow(x)))
    beta <- c(c(y %*% x)[part$kept] %*% part$basis) / (count * unit^2)
    whole <- replace(numeric(ncol(x)), part$kept, part$basis %*% beta)
    # A search takes a start that isn't zero for a sign of the parameter's size.
    beta[abs(beta) < 1e-8] <- 0
    list(beta = beta, residuals = y - counted(c(x %*% whole)))
  }

  unit <- problem$unit
  cond <- regress("cond", working_response(problem$rows, spec), unit)
  variance <- sum(cond$residuals^2) / count
  theta <- lapply(seq_along(model$terms), function(k) {
    term <- model$terms[[k]]
    sds <- if (term$part == "cond" && variance > 1e-20 * unit^2) {
      guess_sds(term, design$terms[[k]], cond$residuals, variance, unit)
    }
    diag(sds %||% 0.3, term$size)[term$elements]
  })
  par <- list(beta_cond = cond$beta, theta = unlist(theta))
  if (spec$link %in% binary_links) {
    # Averaging over the effects flattens a binary response's curve.
    par <- lapply(par, `*`, sqrt(1 + 0.35 * min(sum(par$theta^2), 9)))
  }
  if (!is.null(model$parts$zi)) par$beta_zi <- regress("zi", -1.5)$beta
  if (!is.null(model$parts$disp)) {
    y <- problem$rows$y
    left <- max(variance - sum(par$theta^2) * unit^2, variance / 10)
    check_has_spread(problem, if (is_linear(spec)) variance)
    spread <- if (is_linear(spec)) left else stats::var(y)
    log_phi <- log(mixed_families[[spec$name]]$guess(mean(y), spread))
    if (!is.finite(log_phi)) log_phi <- 0
    par$beta_disp <- regress("disp", log_phi)$beta
  }
  par$lag <- rep(0.3, sum(lengths(lapply(model$terms, `[[`, "lag"))))
  # Differences in the first coefficients leave a Gaussian's factor as it is.
  Filter(length, par[order(names(par) != "beta_cond")])
}

# A continuous response that is fitted exactly has an unbounded likelihood. A
# linear model has the `variance` of its residuals from the fixed effects.
check_has_spread <- function(problem, variance) {
  y <- problem$rows$y[problem$is_counted %||% TRUE]
  is_exact <- if (is.null(variance)) {
    all(y == y[1]) && is.null(problem$design$parts$cond$offset)
  } else {
    variance <= 1e-28 * mean(y^2)
  }
  is_discrete <- is_discrete_family(problem$spec)
  if (is_exact && !is_discrete && length(problem$model$parts$disp$kept) > 0) {
    abort_argument(
      "The response is constant, or the fixed effects fit it exactly, so there
       is no variation left to model."
    )
  }
}

most_guessed_rows <- 1e6

# By the method of moments, from each cell's regression of the `residuals` on
# one column at a time. It is in the term's basis, and keeps away from zero.
guess_sds <- function(term, design, residuals, variance, unit) {
  if (length(residuals) > most_guessed_rows) {
    rows <- across(length(residuals), most_guessed_rows)
    residuals <- residuals[rows]
    design <- lapply(design, take_rows, rows)
  }
  z <- if (is.null(design$z)) unit else design$z %*% term$basis
  sums <- rowsum(z * residuals, design$cell)
  squares <- if (is.null(design$z)) {
    counts <- tabulate(design$cell)
    unit^2 * cbind(counts[counts > 0])
  } else {
    rowsum(z^2, design$cell)
  }
  explained <- colSums(ifelse(squares > 0, sums^2 / squares - variance, 0))
  most <- variance / unit^2
  guess <- explained / pmax(colSums(squares), 1e-300)
  sqrt(pmin(pmax(guess, most / 400), most))
}
