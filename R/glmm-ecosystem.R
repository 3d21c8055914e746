# A mixed model's methods for the generics of emmeans, broom.mixed, car and
# lmtest. R registers each when its package loads.

# nolint start: object_name_linter.

#' @exportS3Method emmeans::recover_data
recover_data.cuda_glmm <- function(object, component = "cond", ...) {
  emmeans::recover_data(
    object$call, stats::delete.response(terms(object, component)),
    object$na.action,
    frame = object$frame, ...
  )
}

#' @exportS3Method emmeans::emm_basis
emm_basis.cuda_glmm <- function(object, trms, xlev, grid, component = "cond",
                                vcov. = NULL, ...) {
  component <- check_component(object, component)
  part <- object$model$parts[[component]]
  frame <- stats::model.frame(trms, grid, na.action = NULL, xlev = xlev)
  beta <- rep(NA_real_, length(part$columns))
  link <- switch(component,
    cond = family(object),
    zi = list(family = "binomial", link = "logit"),
    disp = list(family = "gaussian", link = "log")
  )
  list(
    X = coded_matrix(part$fixed, frame, part$contrasts),
    bhat = replace(beta, part$kept, fixef(object, component)),
    nbasis = if (length(part$kept) < length(beta)) {
      x <- coded_matrix(part$fixed, mixed_frame(object), part$contrasts)
      estimability::nonest.basis(x)
    } else {
      estimability::all.estble
    },
    V = covariance_from(vcov., object) %||% vcov(object, component),
    dffun = function(k, dfargs) dfargs$df,
    dfargs = list(df = df.residual(object)),
    misc = emmeans::.std.link.labels(link, list())
  )
}

#' @exportS3Method generics::tidy
tidy.cuda_glmm <- function(x, effects = c("fixed", "ran_pars"),
                           component = c("cond", "zi"), conf.int = FALSE,
                           conf.level = 0.95, conf.method = "wald",
                           exponentiate = FALSE, ...) {
  check_flag(conf.int, "conf.int")
  check_fraction(conf.level, "conf.level")
  check_flag(exponentiate, "exponentiate")
  tidiers <- list(
    fixed = tidy_fixed, ran_pars = tidy_variances, ran_vals = tidy_effects
  )
  effects <- vapply(effects, check_choice, "", names(tidiers), "effects")
  check_among(component, c("cond", "zi", "disp"), "component")
  parts <- intersect(names(check_format(x)$model$parts), component)
  tables <- list()
  for (effect in intersect(names(tidiers), effects)) {
    for (part in parts) {
      table <- tidiers[[effect]](x, part)
      if (NROW(table) == 0) next
      if (conf.int) {
        limits <- if (effect == "ran_vals") {
          wald_limits(table$estimate, table$std.error, conf.level)
        } else {
          confint(x, table$target, conf.level, conf.method)
        }
        table[c("conf.low", "conf.high")] <- unname(limits)
      }
      if (exponentiate && effect == "fixed") {
        scaled <- names(table) %in% c("estimate", "conf.low", "conf.high")
        table[scaled] <- exp(table[scaled])
        table$std.error <- table$std.error * table$estimate
      }
      tables <- c(tables, list(cbind(effect, component = part, table)))
    }
  }
  columns <- intersect(unlist(lapply(tables, names)), x = c(
    "effect", "component", "group", "level", "term", "estimate", "std.error",
    "statistic", "p.value", "conf.low", "conf.high"
  ))
  as_tidy(do.call(rbind, lapply(tables, function(table) {
    replace(table, setdiff(columns, names(table)), NA)[columns]
  })))
}

tidy_fixed <- function(fit, part) {
  table <- coefficient_table(fixef(fit, part), sqrt(diag(vcov(fit, part))))
  colnames(table) <- c("estimate", "std.error", "statistic", "p.value")
  target <- coefficient_labels(fit$model, part)
  if (part == "disp" && has_one_dispersion(fit)) {
    return(NULL)
  }
  data.frame(term = rownames(table), table, target, row.names = NULL)
}

tidy_variances <- function(fit, part) {
  variances <- VarCorr(fit, component = part)
  table <- as.data.frame(variances)
  term <- ifelse(
    is.na(table$var2), sprintf("sd__%s", table$var1),
    sprintf("cor__%s.%s", table$var1, table$var2)
  )
  term[is.na(table$var1)] <- "sd__Observation"
  own <- which(vapply(fit$model$terms, `[[`, "", "part") == part)
  targets <- lapply(own, function(k) names(term_targets(k, fit)))
  data.frame(
    group = table$grp, term, estimate = table$sdcor,
    target = c(unlist(targets), "sigma"[attr(variances, "useSc")])
  )
}

tidy_effects <- function(fit, part) {
  table <- as.data.frame(ranef(fit, part))
  data.frame(
    group = table$grpvar, level = table$grp, term = table$term,
    estimate = table$condval, std.error = table$condsd
  )
}

#' @exportS3Method generics::glance
glance.cuda_glmm <- function(x, ...) {
  as_tidy(data.frame(
    nobs = nobs(x), sigma = sigma(x), logLik = x$loglik, AIC = stats::AIC(x),
    BIC = stats::BIC(x), deviance = deviance(x), df.residual = df.residual(x)
  ))
}

#' @exportS3Method generics::augment
augment.cuda_glmm <- function(x, data = stats::model.frame(x), newdata = NULL,
                              ...) {
  predicted <- predict(x, newdata, se.fit = TRUE, ...)
  if (is.null(newdata) && !is.list(data)) {
    abort_must_be(data, "data", "a data frame")
  }
  added <- list(.fitted = predicted$fit, .se.fit = predicted$se.fit)
  if (is.null(newdata)) {
    added$.resid <- stats::residuals(x)
    if (length(x$na.action) > 0) {
      # Either may or may not have the rows that were dropped.
      kept <- function(column) {
        is_whole <- NROW(column) > nrow(x$frame)
        if (is_whole) take_rows(column, -x$na.action) else column
      }
      added <- lapply(added, kept)
      data <- kept(data)
    }
  }
  table <- `attr<-`(as.data.frame(newdata %||% data), "terms", NULL)
  as_tidy(replace(table, names(added), lapply(added, unname)))
}

# car's own methods take any model that has these parts.
as_wald_model <- function(fit, component) {
  structure(class = "rcudaenv_wald", list(
    coefficients = fixef(fit, component), vcov = vcov(fit, component),
    terms = terms(fit, component), x = model.matrix(fit, component)
  ))
}

#' @export
vcov.rcudaenv_wald <- function(object, ...) object$vcov

#' @export
model.matrix.rcudaenv_wald <- function(object, ...) object$x

#' @exportS3Method car::Anova
Anova.cuda_glmm <- function(mod, type = "II", test.statistic = "Chisq",
                            component = "cond", ...) {
  check_choice(test.statistic, "Chisq", "test.statistic")
  model <- as_wald_model(mod, component)
  table <- with_classed_errors(
    car::Anova(model, type = type, test.statistic = "Chisq", ...),
    "Can't test the terms."
  )
  wald_table(table$Chisq, table$Df, rownames(table), attr(table, "heading"))
}

#' @exportS3Method car::linearHypothesis
linearHypothesis.cuda_glmm <- function(model, ..., vcov. = NULL,
                                       component = "cond") {
  vcov. <- covariance_from(vcov., model)
  with_classed_errors(
    car::linearHypothesis.default(
      model, ...,
      coef. = fixef(model, component),
      vcov. = vcov. %||% vcov(model, component), suppress.vcov.msg = TRUE
    ),
    "Can't test the hypothesis."
  )
}

#' @exportS3Method car::vif
vif.cuda_glmm <- function(mod, component = "cond", ...) {
  model <- as_wald_model(mod, component)
  with_classed_errors(car::vif(model, ...), "Can't read the fit.")
}

#' @exportS3Method lmtest::lrtest
lrtest.cuda_glmm <- function(object, ...) {
  is_fit <- function(x) inherits(x, c("cuda_glmm", "lm"))
  check_comparable(Filter(is_fit, list(object, ...)))
  with_classed_errors(NextMethod(), "Can't compare the fits.")
}

# nolint end
