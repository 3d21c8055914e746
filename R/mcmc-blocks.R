# The parameters of a regression that is sampled, and the variables that users
# see in their place.

# The standard deviation of the default prior of a scaled coefficient.
normal_sd <- 2.5

# Each kind of block has its limits, and the code of its `default` prior on the
# sampled scale.
block_kinds <- list(
  coefficients = list(
    default = function(x) bquote(sum(dnorm(.(x), 0, .(normal_sd), log = TRUE)))
  ),
  sd = list(lower = 0, default = function(x) bquote(-sum(.(x)))),
  dispersion = list(lower = 0, default = function(x) bquote(-.(x))),
  cor = list(
    constraint = "correlation", default = function(x) bquote(log(det(.(x))))
  ),
  ar = list(lower = -1, upper = 1, default = function(x) 0)
)

# A block is the parameter with this `name` and `start`. Its `scale` gives the
# variables, which have `labels`. A user's prior may name a label, the `stem` of
# the labels, or one of the `classes`.
#
# The variables belong to a `part` of the model, which calls them `elements`. A
# correlation matrix has a variable for each pair of its `columns`.
new_block <- function(name, kind, start, labels, scale = new_scale(1),
                      part = "cond", elements = labels, stem = NULL,
                      columns = NULL) {
  list(
    name = name, kind = kind, start = start, labels = labels, scale = scale,
    classes = rep(paste0(part_prefix(part), kind), length(labels)),
    part = part, elements = elements, stem = stem, columns = columns
  )
}

# The variables are `slope * x^power + anchor * (location - sum(tilt * x))`. The
# second term is what centring the other columns takes from an intercept.
new_scale <- function(slope, power = 1, anchor = 0, location = 0, tilt = 0) {
  list(
    slope = slope, power = power, anchor = rep_len(anchor, length(slope)),
    location = location, tilt = rep_len(tilt, length(slope))
  )
}

# For a matrix `x` with a row for each draw.
rescale_draws <- function(x, scale) {
  level <- scale$location - c(x %*% scale$tilt)
  x^scale$power * rep(scale$slope, each = nrow(x)) + level %o% scale$anchor
}

# The same as code, for the block's variables `at` some positions.
rescale_code <- function(block, at) {
  scale <- block$scale
  x <- as.name(block$name)
  own <- elements_code(x, at, length(block$start))
  if (scale$power != 1) own <- call("^", own, scale$power)
  code <- call("*", scale$slope[at], own)
  if (all(scale$anchor[at] == 0)) {
    return(code)
  }
  level <- bquote(.(scale$location) - sum(.(scale$tilt) * .(x)))
  bquote(.(code) + .(scale$anchor[at]) * .(level))
}

# The elements of `x`, which has this `length`, that are `at` some positions.
elements_code <- function(x, at, length) {
  if (identical(at, seq_len(length))) x else call("[", x, at)
}

# Each part and term writes its code with plain names, and then adds a `suffix`
# of its own. This does so for the names of `x`.
suffixed <- function(x, suffix) {
  rlang::set_names(x, sprintf("%s%s", names(x), suffix))
}

# The same for some `names` within a list of `code`.
suffixed_code <- function(code, names, suffix) {
  symbols <- rlang::set_names(rlang::syms(paste0(names, suffix)), names)
  lapply(code, function(x) do.call(substitute, list(x, symbols)))
}

# A covariate may be called `sigma`, or by a name that posterior keeps.
with_unique_labels <- function(blocks) {
  reserved <- c("", ".chain", ".iteration", ".draw", ".log_weight", "lp__")
  labels <- lapply(blocks, `[[`, "labels")
  distinct <- make.unique(c(reserved, unlist(labels)))[-seq_along(reserved)]
  owners <- rep(seq_along(blocks), lengths(labels))
  Map(replace, blocks, "labels", lapply(split(distinct, owners), list))
}

# Text that can be a subscript in a variable's name, as posterior reads those.
as_subscripts <- function(x) {
  make.unique(chartr("[],", "();", replace(x, x %in% c("", NA), "NA")))
}

# What is saved to turn the flat vector of parameters like `start` into
# variables. It has the `variables` of the blocks, the random `terms`, and the
# name of the `family`.
new_regression_report <- function(blocks, terms, start, family) {
  places <- parameter_places(start)
  variables <- lapply(unname(blocks), function(block) {
    at <- places[[block$name]]
    if (block$kind == "cor") at <- at[lower.tri(at)]
    kept <- c("labels", "scale", "kind", "part", "elements", "stem")
    c(list(places = at), block[kept])
  })
  terms <- lapply(terms, function(term) {
    term$places <- lapply(term$parameters, function(name) places[[name]])
    term
  })
  structure(
    list(variables = variables, terms = terms, family = family),
    class = "rcudaenv_regression"
  )
}

# nolint start: object_name_linter, object_length_linter.

#' @export
reported_draws.rcudaenv_regression <- function(report, parameters) {
  parameters <- unname(parameters)
  common <- lapply(report$variables, function(x) {
    draws <- rescale_draws(parameters[, x$places, drop = FALSE], x$scale)
    `colnames<-`(draws, x$labels)
  })
  draws <- do.call(
    cbind, c(common, lapply(report$terms, effect_draws, parameters))
  )
  count <- sum(vapply(common, ncol, 0L))
  structure(draws, is_random = seq_len(ncol(draws)) > count)
}

# nolint end
