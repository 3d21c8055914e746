test_that("effects and variances have lme4's shapes and values", {
  peer <- by_lmer(sloped)
  for (method in c(ranef, coef)) {
    expect_equal(
      lapply(method(sloped), as.matrix), lapply(method(peer), as.matrix),
      tolerance = 1e-3
    )
  }
  expect_equal(
    as.data.frame(VarCorr(sloped)), as.data.frame(VarCorr(peer)),
    tolerance = 1e-3, ignore_attr = "row.names"
  )
  for (method in c(AIC, BIC, deviance, df.residual, model.matrix, residuals)) {
    expect_near(method(sloped), method(peer))
  }
  expect_near(residuals(sloped, "scaled"), residuals(peer, scaled = TRUE))
})

test_that("the errors of the effects are glmmTMB's", {
  found <- as.data.frame(ranef(sloped))
  wanted <- as.data.frame(ranef(by_tmb(sloped)))
  expect_identical(found$grp, as.character(wanted$grp))
  expect_near(found$condsd, wanted$condsd)
  expect_null(attr(ranef(sloped, condVar = FALSE)$a, "std.error"))
})

test_that("Wald intervals are glmmTMB's", {
  peer <- by_tmb(sloped)
  wanted <- confint(peer, full = TRUE)[, 1:2]
  rownames(wanted) <- sub("cond.", "", rownames(wanted), fixed = TRUE)
  found <- confint(sloped)
  expect_setequal(rownames(found), rownames(wanted))
  # glmmTMB has another scale for a correlation.
  names <- grep("^Cor", rownames(found), value = TRUE, invert = TRUE)
  expect_near(found[names, ], wanted[names, ])
  expect_identical(rownames(confint(sloped, "beta_")), c("(Intercept)", "x"))
  expect_near(confint(sloped, "x", 0.8), confint(peer, "x", 0.8)[, 1:2])
})

test_that("profile intervals are lme4's", {
  wanted <- confint(by_lmer(simple), quiet = TRUE)
  expect_near(confint(simple, method = "profile"), wanted[c(3, 4, 1, 2), ])
})

test_that("anova() gives likelihood-ratio tests and Wald tests", {
  wanted <- anova(by_lmer(simple), by_lmer(sloped))
  found <- anova(simple, sloped)
  expect_near(found$Chisq[2], wanted$Chisq[2])
  expect_near(log(found$`Pr(>Chisq)`[2]), log(wanted$`Pr(>Chisq)`[2]))

  line <- lm(y ~ x, plots)
  gain <- 2 * (logLik(by_lmer(simple)) - logLik(line))
  expect_near(anova(simple, line)$Chisq[2], gain)
  expect_near(anova(simple)$Chisq, coef(summary(by_tmb(simple)))$cond[2, 3]^2)
})

test_that("fits that can't be compared are refused", {
  expect_argument_error(anova(simple, restricted), "REML")
  other <- update(restricted, . ~ . - x + w)
  expect_argument_error(anova(restricted, other), "same fixed effects")
  expect_argument_error(drop1(restricted), "REML")
  fewer <- update(simple, subset = -1)
  expect_error(anova(simple, fewer), class = "rcudaenv_error")
  expect_argument_error(anova(simple, 1), "others of its kind")
})

test_that("update() changes the terms, the data and the method", {
  expect_like_peer(update(simple, . ~ . + (1 | b)), by_lmer(crossed))
  expect_like_peer(update(simple, REML = TRUE), by_lmer(restricted))
  rows <- plots[1:100, ]
  expect_like_peer(update(simple, data = rows), by_lmer(simple, data = rows))
})

test_that("cuda_delta() takes functions of the fixed effects", {
  wanted <- coef(summary(by_tmb(simple)))$cond["x", 1:2]
  found <- cuda_delta(simple, function(beta) 2 * beta[2])
  expect_near(unlist(found[c("estimate", "std.error")]), 2 * wanted)
})

test_that("a summary has glmmTMB's tables, and prints each part", {
  wanted <- coef(summary(inflated_peer))
  expect_near(coef(summary(inflated)), wanted$cond)
  expect_near(summary(inflated)$zi, wanted$zi)
  expect_output(print(summary(inflated)), "Zero inflation.*Groups: a 12")
  expect_output(print(sloped), "Corr.*Residual.*Fixed effects")
  expect_output(print(restricted), "fitted by REML")
  expect_output(print(serial), "(ar1)", fixed = TRUE)
  expect_output(print(ranef(simple)), "(Intercept)", fixed = TRUE)
})

test_that("the plots draw, and leave the graphical parameters alone", {
  local_null_device()
  before <- par("mfrow", "mar")
  bare <- ranef(simple, condVar = FALSE)
  for (x in list(sloped, inflated, ranef(sloped), bare)) {
    expect_invisible(plot(x, col = "red"))
    expect_gt(drawn(), 8)
    expect_identical(par("mfrow", "mar"), before)
  }
  expect_argument_error(plot(ranef(inflated, "zi")), "no random effects")
})
