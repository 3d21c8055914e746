# Other packages must give for our fits what they give for glmmTMB's.
skip_if_not_installed("glmmTMB")

pairs <- list(
  list(sloped, by_tmb(sloped)), list(counted, by_tmb(counted)),
  list(inflated, inflated_peer)
)

# Compares the labels and numbers of the tables that `fn` makes.
expect_same_table <- function(fn, fits = pairs) {
  for (pair in fits) {
    tables <- lapply(pair, function(fit) as.list(as.data.frame(fn(fit))))
    expect_named(tables[[1]], names(tables[[2]]))
    expect_equal(tables[[1]], tables[[2]], tolerance = 2e-3, ignore_attr = TRUE)
  }
}

test_that("emmeans gives glmmTMB's means and contrasts", {
  skip_without("emmeans")
  expect_same_table(\(fit) emmeans::emmeans(fit, "x"), pairs[1])
  expect_same_table(fits = pairs[-1], function(fit) {
    emmeans::emmeans(fit, "f", type = "response")
  })
  expect_same_table(fits = pairs[-1], function(fit) {
    emmeans::contrast(emmeans::emmeans(fit, "f"), "pairwise")
  })
  zeros <- emmeans::emmeans(inflated, "x", component = "zi", at = list(x = 1))
  expect_near(summary(zeros)$emmean, sum(fixef(inflated_peer)$zi))
  expect_near(vcov(zeros), sum(vcov(inflated_peer)$zi), 2e-3)
})

test_that("broom.mixed gives glmmTMB's tables", {
  skip_without("broom.mixed")
  expect_same_table(broom.mixed::tidy)
  expect_same_table(\(fit) broom.mixed::tidy(fit, "ran_vals"))
  expect_same_table(function(fit) {
    broom.mixed::tidy(fit, "fixed", conf.int = TRUE, exponentiate = TRUE)
  })
  expect_same_table(function(fit) {
    broom.mixed::glance(fit)[c("nobs", "sigma", "logLik", "AIC", "df.residual")]
  })
  expect_same_table(\(fit) broom.mixed::augment(fit)[c(".fitted", ".resid")])
})

test_that("car gives glmmTMB's tests", {
  skip_without("car")
  expect_same_table(car::Anova)
  expect_same_table(\(fit) car::Anova(fit, type = 3))
  expect_same_table(\(fit) car::Anova(fit, component = "zi"), pairs[3])
  peer <- pairs[[2]][[2]]
  expect_near(
    car::linearHypothesis(counted, c(1, 1))$Chisq[2],
    sum(fixef(peer)$cond)^2 / sum(vcov(peer)$cond)
  )
})

test_that("performance gives glmmTMB's measures", {
  skip_without("performance", "lme4")
  # insight fits a null model, and looks for its data at the top level.
  rlang::local_bindings(plots = plots, .env = globalenv())
  for (measure in c(performance::r2, performance::icc)) {
    expect_same_table(\(fit) unlist(measure(fit)), pairs[1])
    # It warns that its approximation is rough for counts this small.
    expect_same_table(\(fit) unlist(suppressWarnings(measure(fit))), pairs[2])
  }
  expect_same_table(performance::model_performance, pairs[1])
  expect_same_table(performance::check_singularity)
  expect_same_table(fits = pairs[2], function(fit) {
    unlist(performance::check_overdispersion(fit))
  })
  expect_true(performance::check_convergence(sloped))
})
