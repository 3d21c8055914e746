test_that("a saved fit works in a new process", {
  skip_if_not_installed("callr")
  fit <- local({
    rows <- plots
    cuda_glmm(y ~ x + (1 | a), data = rows)
  })
  path <- withr::local_tempfile()
  saveRDS(fit, path)
  found <- callr::r(args = list(path, plots[1:5, ]), function(path, rows) {
    fit <- readRDS(path)
    list(
      predicted = predict(fit, rows, se.fit = TRUE),
      residuals = residuals(fit), limits = confint(fit, "x", method = "profile")
    )
  })
  peer <- by_tmb(simple)
  wanted <- predict(peer, plots[1:5, ], se.fit = TRUE)
  expect_near(unlist(found$predicted), unlist(wanted))
  expect_near(found$residuals, residuals(peer))
  expect_near(found$limits, confint(by_lmer(simple), "x", quiet = TRUE))
})

test_that("a fit without its data holds no rows, and says when it needs them", {
  lean <- reread(update(sloped, keep_data = FALSE))
  expect_true(holds_number(sloped, plots$y[7]))
  expect_false(holds_number(lean, plots$y[7]))
  expect_false(holds_number(lean, plots$x[7]))

  peer <- by_tmb(sloped)
  expect_like_peer(lean, peer)
  expect_near(
    unlist(predict(lean, plots, se.fit = TRUE)),
    unlist(predict(peer, se.fit = TRUE))
  )
  gain <- 2 * (logLik(peer) - logLik(by_tmb(simple)))
  expect_near(anova(simple, lean)$Chisq[2], gain)
  expect_output(print(summary(lean)), "Random effects")
  for (method in c(predict, residuals, simulate, model.frame, plot)) {
    expect_needs_rows(method(lean))
  }
  expect_needs_rows(confint(lean, method = "profile"))
})

test_that("a fit of a later format is refused", {
  simple$format_version <- fit_format + 1L
  methods <- c(
    summary, fixef, ranef, VarCorr, vcov, coef, sigma, logLik, confint, anova,
    predict, residuals, simulate, update, terms, model.matrix
  )
  for (method in methods) {
    expect_error(method(simple), "newer rcudaenv", class = "rcudaenv_error")
  }
})
