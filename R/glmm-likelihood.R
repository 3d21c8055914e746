# A mixed model as a cuda_loglik.
#
# A cell's coefficients are its term's `basis`, times a lower triangular root,
# times independent standard normal effects (Bates, Maechler, Bolker and Walker,
# 2015). The roots' elements are the parameter `theta`. The likelihood is smooth
# where a variance is zero, so that is an ordinary maximum.
#
# The other parameters are `beta_<part>` in the parts' bases, and the `lag` of
# each ar1(), whose correlation is its tanh(). The effects of an ar1() are a
# matrix `v<term>`, and all others are in `u`.

# The model, with each term's places in `theta` and `lag`, the `home` of its
# effects, and how many come `before` them there and in all the effects.
with_places <- function(model) {
  terms <- model$terms
  is_ar1 <- vapply(terms, function(term) term$structure == "ar1", NA)
  counts <- vapply(terms, function(term) term$size * term$cells, 0)
  # The largest factor comes last, so that its rows of the Hessian are short.
  order <- order(is_ar1, counts)
  before <- replace(counts, order, cumsum(counts[order]) - counts[order])
  used <- 0
  for (k in seq_along(terms)) {
    square <- diag(terms[[k]]$size) == 1
    if (terms[[k]]$structure == "us") square <- lower.tri(square, diag = TRUE)
    model$terms[[k]][c("elements", "theta", "home", "before")] <- list(
      which(square, arr.ind = TRUE), used + seq_len(sum(square)),
      if (is_ar1[k]) paste0("v", k) else "u", before[k]
    )
    if (is_ar1[k]) model$terms[[k]]$lag <- sum(is_ar1[1:k])
    used <- used + sum(square)
  }
  model
}

term_root <- function(term, par) {
  replace(diag(0, term$size), term$elements, par$theta[term$theta])
}

beta_name <- function(part) paste0("beta_", part)

# The effects at zero, in their order.
zero_effects <- function(model) {
  effects <- list()
  for (term in model$terms[order(vapply(model$terms, `[[`, 0, "before"))]) {
    effects[[term$home]] <- if (term$home == "u") {
      c(effects$u, numeric(term$size * term$cells))
    } else {
      matrix(0, length(term$times), term$cells / length(term$times))
    }
  }
  effects
}

# The columns that the row function takes. A constant column is left out, so
# that work on its coefficient is done once for all rows.
mixed_columns <- function(model, design, rows) {
  columns <- rows[c("y", "n", if (!is.null(model$parts$zi)) "constant")]
  for (name in names(model$parts)) {
    part <- model$parts[[name]]
    if (length(part$kept) > 0 && !is_bare_intercept(part)) {
      columns[[paste0("x_", name)]] <-
        orthonormal_columns(design$parts[[name]]$x, part)
    }
    columns[[paste0("offset_", name)]] <- design$parts[[name]]$offset
  }
  for (k in seq_along(model$terms)) {
    term <- model$terms[[k]]
    own <- design$terms[[k]]
    before <- if (term$home == "u") term$before else 0
    columns[[paste0("g", k)]] <- before + (own$cell - 1) * term$size + 1
    if (!is.null(own$z)) {
      columns[[paste0("z", k)]] <- unname(own$z %*% term$basis)
    }
  }
  Filter(length, columns)
}

is_bare_intercept <- function(part) {
  identical(part$columns[part$kept], "(Intercept)")
}

sum_code <- function(codes) {
  if (length(codes) == 0) 0 else Reduce(function(a, b) call("+", a, b), codes)
}

# A part's linear predictor, from the `arguments` that there are. A bare
# intercept's column is `unit`.
predictor_code <- function(model, part, arguments) {
  name <- function(prefix, suffix = part) as.name(paste0(prefix, suffix))
  has <- function(...) as.character(name(...)) %in% arguments
  unit <- if (part == "cond" && "unit" %in% arguments) quote(unit) else 1
  fixed <- if (has("x_")) {
    bquote(sum(.(name("x_")) * .(name("beta_"))))
  } else if (has("beta_")) {
    bquote(.(unit) * .(name("beta_")))
  }
  random <- lapply(seq_along(model$terms), function(k) {
    term <- model$terms[[k]]
    lapply(seq_len(term$size * (term$part == part)), function(j) {
      loading <- lapply(which(term$elements[, 2] == j), function(e) {
        z <- if (has("z", k)) bquote(.(name("z", k))[.(term$elements[[e, 1]])])
        bquote(.(z %||% unit) * theta[.(term$theta[e])])
      })
      effect <- bquote(.(as.name(term$home))[.(name("g", k)) + .(j - 1)])
      call("*", sum_code(loading), effect)
    })
  })
  sum_code(c(fixed, if (has("offset_")) name("offset_"), unlist(random)))
}

row_code <- function(model, spec, arguments) {
  of <- function(part) predictor_code(model, part, arguments)
  phi <- spec$theta %||% if (has_free_dispersion(spec)) call("exp", of("disp"))
  n <- if ("n" %in% arguments) quote(n) else 1
  density <- bquote(density(y, .(of("cond")), link, .(phi %||% 1), .(n)))
  if (is.null(model$parts$zi)) {
    return(density)
  }
  if ("constant" %in% arguments) density <- bquote(.(density) + constant)
  is_discrete <- is_discrete_family(spec)
  bquote(zero_inflated(y, .(of("zi")), .(density), .(is_discrete)))
}

prior_code <- function(model) {
  homes <- vapply(model$terms, `[[`, "", "home")
  series <- lapply(model$terms[homes != "u"], function(term) {
    bquote(ar1_density(.(as.name(term$home)), lag[.(term$lag)]))
  })
  sum_code(c(if ("u" %in% homes) quote(sum(dnorm(u, log = TRUE))), series))
}

# Each column of `v` is a stationary series with a variance of 1.
ar1_density <- function(v, lag) {
  first <- sum(stats::dnorm(v[1, ], log = TRUE))
  means <- tanh(lag) * v[-nrow(v), ]
  first + sum(stats::dnorm(v[-1, ], means, 1 / cosh(lag), log = TRUE))
}

# A row function with this `body`, whose free variables are the `values`.
generated_function <- function(arguments, body, values, key = NULL) {
  code <- deparse(body, control = "exact")
  key <- paste(c(key, arguments, code), collapse = " ")
  rlang::env_cache(row_functions, key, {
    home <- list2env(values, parent = asNamespace("stats"))
    formals <- rlang::rep_named(arguments, list(rlang::missing_arg()))
    new_row_function(rlang::new_function(formals, body, home))
  })
}

# The likelihood that starts at `par` and the `effects`. `constant` is what its
# value lacks of the model's log-likelihood.
mixed_loglik <- function(problem, par, effects = zero_effects(problem$model)) {
  model <- problem$model
  rows <- problem$rows
  spec <- problem$spec
  device <- data_device(list(), problem$device)
  columns <- mixed_columns(model, problem$design, rows)
  if (problem$unit != 1) columns$unit <- rep(problem$unit, length(rows$y))
  start <- c(effects, par)
  arguments <- c(names(columns), setdiff(names(start), "lag"))
  row <- generated_function(
    arguments, row_code(model, spec, arguments),
    list(
      density = mixed_families[[spec$name]]$density,
      link = glm_links()[[spec$link]], zero_inflated = zero_inflated
    ),
    key = c(spec$name, spec$link)
  )
  prior <- if (length(effects) > 0) {
    generated_function(
      c(names(effects), intersect("lag", names(par))), prior_code(model),
      list(ar1_density = ar1_density)
    )
  }
  is_restricted <- problem$is_reml && !is.null(par$beta_cond)
  ll <- unchecked_loglik(
    row, lapply(columns, borrow_array, device), start, rows$weights, device,
    problem$omitted, prior, c(names(effects), if (is_restricted) "beta_cond")
  )
  left_out <- if (is.null(columns$constant)) rows$constant
  jacobian <- if (is_restricted) determinant(model$parts$cond$basis)$modulus
  list(ll = ll, constant = sum(left_out * (rows$weights %||% 1), jacobian))
}
