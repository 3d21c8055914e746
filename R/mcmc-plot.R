# Traces and densities of a cuda_mcmc's draws.

#' Plot the traces and densities of a posterior
#'
#' Each variable of a [cuda_mcmc()] fit gets a row of two panels. The left one
#' traces each chain through its draws. The right one has the density of all the
#' chains in grey, and that of each traced chain as a line. Chains that have
#' mixed look alike in both. Red ticks mark the divergent transitions of the
#' traced chains, by iteration on the left and by value on the right.
#'
#' Of more than six chains, six are traced. They include those most likely to
#' show a problem: the chains with the lowest and the highest average log
#' density, and then those with the most divergences. Long chains are thinned to
#' 2,000 draws.
#'
#' @param x A `cuda_mcmc`.
#' @param variables The names or positions of variables, as in
#'   [summary.cuda_mcmc()]. There are five to a page, and only the first 30 are
#'   drawn. The default is the first five that aren't random effects.
#' @param ... Not used.
#' @returns `x`, invisibly.
#' @seealso [cuda_mcmc-ecosystem] for the many plots of bayesplot.
#' @examples
#' ll <- cuda_loglik(
#'   function(dist, x, beta, sigma) dnorm(dist, x %*% beta, sigma, log = TRUE),
#'   cars, list(beta = c(0, 0), sigma = 10), design = list(x = ~speed)
#' )
#' plot(cuda_mcmc(ll, lower = list(sigma = 0)))
#' @export
plot.cuda_mcmc <- function(x, variables = NULL, ...) {
  check_no_dots(...)
  chosen <- chosen_variables(x, variables, main_variables(x))
  pages <- if (is.null(variables)) 1 else 6
  shown <- utils::head(chosen, pages * page_rows)
  chains <- traced_chains(x)
  caption <- plot_caption(x, length(chains), length(shown), length(chosen))

  # Setting `mfrow` resets `cex` and `mex`, so those are restored after it.
  old <- graphics::par(c("mfrow", "cex", "mex", "mar", "oma", "mgp", "ask"))
  on.exit(graphics::par(old))
  graphics::par(
    mfrow = c(min(length(shown), page_rows), 2), mar = c(3, 3, 1.5, 1),
    oma = c(0, 0, 1.5, 0), mgp = c(1.8, 0.6, 0),
    ask = old$ask || length(shown) > page_rows && grDevices::dev.interactive()
  )
  for (i in seq_along(shown)) {
    draw_variable(x, shown[i], chains)
    if (i %% page_rows == 1) graphics::mtext(caption, outer = TRUE, cex = 0.8)
  }
  invisible(x)
}

page_rows <- 5

# From Okabe and Ito's palette, without the vermilion that is close to red.
chain_colours <- c(
  "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#444444"
)

divergence_colour <- "#D50000"

traced_chains <- function(fit) {
  heights <- colMeans(fit$sampler$lp)
  ranked <- c(
    which.min(heights), which.max(heights),
    order(-colSums(fit$sampler$divergent))
  )
  sort(utils::head(unique(ranked), length(chain_colours)))
}

plot_caption <- function(fit, chains, variables, wanted) {
  share <- function(n, all, noun) {
    paste0(if (n < all) paste(n, "of "), count_of(all, noun))
  }
  divergences <- sum(fit$sampler$divergent)
  toString(c(
    share(chains, count_chains(fit), "chain"),
    if (variables < wanted) share(variables, wanted, "variable"),
    if (divergences > 0) paste(count_of(divergences, "divergence"), "in all")
  ))
}

draw_variable <- function(fit, variable, chains) {
  traced <- variable_draws(fit, variable, chains = chains)
  is_divergent <- fit$sampler$divergent[, chains, drop = FALSE] > 0
  draw_traces(traced, names(variable))
  mark_divergences(row(traced)[is_divergent])

  # A curve looks no different with more draws than these.
  iterations <- across(nrow(traced), max(10, 1e5 %/% count_chains(fit)))
  draw_densities(
    variable_draws(fit, variable, iterations), traced, names(variable)
  )
  mark_divergences(traced[is_divergent])
}

draw_traces <- function(traced, name) {
  iterations <- across(nrow(traced), 2000)
  traced <- traced[iterations, , drop = FALSE]
  new_panel(iterations, traced, "Iteration", "", main = name)
  colours <- grDevices::adjustcolor(chain_colours, 0.6)
  for (j in seq_len(ncol(traced))) {
    graphics::lines(iterations, traced[, j], col = colours[j])
  }
}

draw_densities <- function(pooled, traced, name) {
  whole <- density_curve(pooled)
  if (is.null(whole)) {
    new_panel(pooled, 0:1, "", "", main = name, yaxt = "n")
    graphics::abline(v = pooled[is.finite(pooled)][1], col = "grey50", lwd = 2)
    return()
  }
  # With its own bandwidth, a stuck chain's peak would flatten the others.
  curves <- lapply(asplit(traced, 2), density_curve, bw = whole$bw)
  heights <- c(0, whole$y, flat_map(curves, `[[`, "y"))
  new_panel(c(whole$x, traced), heights, "", "Density", main = name)
  graphics::polygon(
    c(whole$x, rev(range(whole$x))), c(whole$y, 0, 0),
    col = "grey85", border = NA
  )
  for (j in seq_along(curves)) {
    graphics::lines(curves[[j]], col = chain_colours[j])
  }
}

# NULL for a constant. The curve ends where the draws do, so it crosses no
# bound.
density_curve <- function(x, bw = "nrd0") {
  x <- x[is.finite(x)]
  if (length(x) > 1 && !is_rounding(stats::sd(x), x[1])) {
    stats::density(x, bw, cut = 0)
  }
}

mark_divergences <- function(at) {
  at <- unique(at[is.finite(at)])
  if (length(at) > 0) {
    graphics::rug(at, 0.06, lwd = 1, col = divergence_colour, quiet = TRUE)
  }
}
