# Finding a mixture's best maximum. `components` is a list of `proportion`,
# `mean` and, if they are normal, `sd`. A `sample` has sorted, distinct `y`, and
# `weights`.

# Row functions of the parameters that are searched, which no step can make
# impossible. The last component's log odds are fixed.
search_mixture_rows <- list(
  normal = function(y, log_odds, mean, log_sd) {
    w <- exp(log_odds) / sum(exp(log_odds))
    log(sum(w * stats::dnorm(y, mean, exp(log_sd))))
  },
  poisson = function(y, log_odds, mean) {
    w <- exp(log_odds) / sum(exp(log_odds))
    log(sum(w * stats::dpois(y, mean)))
  }
)

# maximise()'s result in the reported parameters, with their `space`, the
# `components`, and what the `starts` reached.
search_mixture <- function(rows, k, family, starts, control, device) {
  sample <- tabulate_values(rows$y, rows$weights)
  is_normal <- family == "normal"
  if (length(sample$y) < k + is_normal) {
    abort_argument(
      "{.arg y} has {length(sample$y)} distinct value{?s}, too few for {k}
       {family} {cli::qty(k)}component{?s}."
    )
  }
  least <- if (is_normal) {
    max(min(diff(sample$y)) / 10, 1e-13 * max(abs(sample$y)))
  } else {
    1e-10
  }
  thin <- thin_sample(sample, 2000)
  numbers <- seq_len(starts)
  if (control$progress) numbers <- cli::cli_progress_along(numbers, "Starts")
  starts <- lapply(numbers, function(number) {
    em_steps(thin, mixture_start(thin, k, family, number), least)
  })
  tried <- explore_mixture(
    mixture_problem(thin, k, family, least, device), starts, control$progress
  )

  # A spike that the plainest start finds is part of the usual answer.
  is_degenerate <- function(found) {
    is.null(found) || is_normal && (any(found$problems$bound) ||
      found$number > 1 && has_spike(found$components, sum(sample$weights)))
  }
  rank <- function(fits) {
    values <- vapply(fits, function(found) found$value %||% -Inf, numeric(1))
    ranking <- order(vapply(fits, is_degenerate, NA), -values)
    fits[ranking[!duplicated(signif(values[ranking], 7))]]
  }
  problem <- mixture_problem(sample, k, family, least, device)
  finish <- function(from) finish_mixture(from, problem, control)
  finalists <- lapply(Filter(length, utils::head(rank(tried), 3)), finish)
  best <- if (length(finalists) > 0) rank(finalists)[[1]]
  if (is.null(best)) abort_rows("No start gave a finite likelihood.")
  if (is.unsorted(best$components$mean)) best <- finish(best)
  reached <- vapply(tried, FUN.VALUE = numeric(1), function(found) {
    if (is_degenerate(found)) NA else found$value
  })
  c(to_natural(best, least), list(starts = reached))
}

# Whether a component is a few values that happen to lie close, amid others.
has_spike <- function(components, size) {
  densities <- exp(component_logs(components$mean, components))
  widest <- max(components$sd)
  neighbours <- size * widest * (rowSums(densities) - diag(densities))
  is_small <- size * components$proportion < 10
  any(is_small & components$sd < widest / 30 & neighbours > 0.1)
}

tabulate_values <- function(y, weights) {
  order <- order(y, method = "radix")
  if (!is.null(weights)) order <- order[weights[order] > 0]
  y <- y[order]
  is_last <- c(y[-1] != y[-length(y)], TRUE)[seq_along(y)]
  weights <- if (is.null(weights)) {
    diff(c(0, which(is_last)))
  } else {
    c(rowsum(weights[order], cumsum(c(TRUE, is_last))[seq_along(y)]))
  }
  list(y = y[is_last], weights = weights)
}

# Runs of neighbouring values, each at its mean. A run covers a fixed fraction
# of the weight or of the range, so a small cluster in a tail is still seen.
thin_sample <- function(sample, size) {
  if (length(sample$y) <= size) {
    return(sample)
  }
  y <- sample$y
  place <- 0.8 * cumsum(sample$weights) / sum(sample$weights) +
    0.2 * (y - y[1]) / (y[length(y)] - y[1])
  sums <- rowsum(
    cbind(sample$weights, sample$weights * y), ceiling(size * place)
  )
  means <- unname(sums[, 2] / sums[, 1])
  list(
    y = if (all(y == floor(y))) round(means) else means,
    weights = unname(sums[, 1])
  )
}

# The first three starts cut the sample at its quantiles, at even distances and
# at its widest gaps. The others have random centres and spreads.
mixture_start <- function(sample, k, family, number) {
  y <- sample$y
  below <- (cumsum(sample$weights) - sample$weights / 2) / sum(sample$weights)
  if (number <= 3) {
    class <- switch(number,
      ceiling(k * below),
      findInterval(
        y, seq(y[1], y[length(y)], length.out = k + 1),
        all.inside = TRUE
      ),
      cumsum(c(1, rank(-diff(y), ties.method = "first") < k))
    )
    # A little of every value in every class leaves none empty, or without
    # spread.
    return(em_update(sample, outer(class, seq_len(k), `==`) + 1e-6, family, 0))
  }
  whole <- em_update(sample, matrix(1, length(y)), "normal", 0)
  room <- diff(c(y[1], y)) + whole$sd / length(y)
  chance <- if (number %% 2 == 0) sample$weights else room
  centres <- y[sample.int(length(y), k, length(y) < k, chance)]
  if (family == "poisson") {
    return(list(proportion = rep(1 / k, k), mean = centres + stats::runif(k)))
  }
  list(
    proportion = rep(1 / k, k), mean = centres,
    sd = whole$sd * (3 * k)^-stats::runif(k)
  )
}

# A few of EM's steps settle which maximum a start belongs to.
em_steps <- function(sample, components, least) {
  family <- if (is.null(components$sd)) "poisson" else "normal"
  for (step in 1:15) {
    membership <- softmax(component_logs(sample$y, components))
    components <- em_update(sample, membership + 1e-100, family, least)
  }
  components
}

em_update <- function(sample, membership, family, least) {
  mass <- membership * sample$weights
  sizes <- colSums(mass)
  mean <- colSums(mass * sample$y) / sizes
  components <- list(proportion = sizes / sum(sizes), mean = mean)
  if (family == "poisson") {
    components$mean <- pmax(mean, least)
  } else {
    variance <- colSums(mass * outer(sample$y, mean, `-`)^2) / sizes
    components$sd <- pmax(sqrt(variance), least)
  }
  components
}

# The `objective` for a sample, and its `space`. `least` bounds a normal's
# standard deviation, or a Poisson's mean.
mixture_problem <- function(sample, k, family, least, device) {
  is_normal <- family == "normal"
  shape <- list(log_odds = numeric(k), mean = numeric(k), log_sd = numeric(k))
  shape <- shape[c(TRUE, TRUE, is_normal)]
  ll <- unchecked_loglik(
    search_mixture_rows[[family]], sample["y"], shape, sample$weights, device
  )
  lower <- rep(
    if (is_normal) c(-Inf, -Inf, log(least)) else c(-Inf, least),
    each = k
  )
  list(
    objective = as_objective(ll),
    space = new_space(unlist(shape), lower, is_free = seq_along(lower) != k)
  )
}

to_searched <- function(components, problem) {
  sorted <- lapply(components, `[`, order(components$mean))
  odds <- log(pmax(sorted$proportion, 1e-100))
  log_sd <- if (!is.null(sorted$sd)) log(sorted$sd)
  pmax(c(odds - odds[length(odds)], sorted$mean, log_sd), problem$space$lower)
}

to_components <- function(par, problem) {
  par <- relist_like(par, problem$objective$parameters$start)
  Filter(length, list(
    proportion = c(softmax(rbind(par$log_odds))), mean = par$mean,
    sd = if (!is.null(par$log_sd)) exp(par$log_sd)
  ))
}

# What each of the `starts` reached, with its `number`, or NULL where the
# likelihood isn't finite.
explore_mixture <- function(problem, starts, progress) {
  rough <- list(maxit = 100, epsilon = 1e-6, trace = FALSE, progress = progress)
  columns <- vapply(starts, to_searched, problem$space$lower, problem)
  found <- maximise_together(problem$objective, problem$space, rough, columns)
  lapply(seq_along(starts), function(number) {
    par <- found$par[, number]
    if (found$outcome[number] != "impossible") {
      list(
        value = found$value[number], components = to_components(par, problem),
        problems = list(bound = par <= problem$space$lower),
        iterations = found$iterations[number], number = number
      )
    }
  })
}

# maximise()'s result from one of those, with the same fields, or NULL.
finish_mixture <- function(from, problem, control) {
  start <- rbind(to_searched(from$components, problem))
  found <- maximise_from_best(problem$objective, problem$space, control, start)
  if (!is.null(found)) {
    found$iterations <- found$iterations + from$iterations
    found$number <- from$number
    found$components <- to_components(found$par, problem)
  }
  found
}

# From the parameters that were searched to those that a fit reports.
to_natural <- function(found, least) {
  components <- found$components
  k <- length(components$mean)
  leading <- components$proportion[-k]
  diagonal <- c(leading, rep(1, k), components$sd)
  jacobian <- diag(diagonal, length(diagonal))
  own <- seq_along(leading)
  jacobian[own, own] <- jacobian[own, own] - tcrossprod(leading)

  is_unknown <- is.na(found$vcov)
  found$vcov <- jacobian %*% replace(found$vcov, is_unknown, 0) %*% t(jacobian)
  found$vcov[is_unknown] <- NA
  found$par <- c(leading, components$mean, components$sd)
  found$space <- new_space(
    found$par,
    c(0 * leading, if (!is.null(components$sd)) rep(-Inf, k), rep(least, k)),
    replace(rep(Inf, length(found$par)), own, 1)
  )
  found
}

# The logarithm of each component's part of the density: a row for each of `y`.
component_logs <- function(y, components) {
  each <- function(x) rep(x, each = length(y))
  logs <- if (is.null(components$sd)) {
    stats::dpois(y, each(components$mean), log = TRUE)
  } else {
    stats::dnorm(y, each(components$mean), each(components$sd), log = TRUE)
  }
  matrix(
    logs + each(log(components$proportion)),
    ncol = length(components$mean)
  )
}
