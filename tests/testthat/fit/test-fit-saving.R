patients <- function() {
  withr::local_seed(1)
  data <- data.frame(
    y = rpois(40, 3) + 0, x = runif(40), w = rep(c(1, 2), 20), site = gl(8, 5),
    name = paste("Secret", 1:40), row.names = paste0("Secret-", 1:40)
  )
  data$x[3] <- NA
  data
}
squares_row <- function(y, m, beta) -(y - m %*% beta)^2 / 2

holds_text <- function(object, text = "Secret") {
  length(grepRaw(text, serialize(object, NULL))) > 0
}

fit_squares <- function(data, design = ~x, ..., fn = squares_row) {
  cuda_mle(suppressMessages(cuda_loglik(
    fn, data, list(beta = c(0, 0)), list(m = design),
    na.action = na.omit, ...
  )))
}

test_that("a saved fit has no unused column and no row name", {
  d <- patients()
  few <- d[c("y", "x", "name")]
  sites <- data.frame(size = 1:8, doctor = paste("Secret", 1:8))
  omit <- function(frame) na.omit(frame)
  named <- setNames(d$y, d$name)
  pilot <- lm(y ~ x, d)
  scaled <- function(y, m, beta) {
    shift <- d$y[1] + pilot$coefficients[[1]]
    squares_row(y - shift, m, beta) * ncol(d) / nrow(d)
  }
  fits <- suppressMessages(list(
    mle = fit_squares(d),
    design = fit_squares(few, ~ . - name - y),
    reads = fit_squares(d, ~ I(x - mean(d$w)), fn = scaled),
    glm = cuda_glm(y ~ x, data = d, weights = d$w, na.action = na.exclude),
    dot = cuda_glm(y ~ . - name, data = few),
    lean = cuda_glm(y ~ . - name, data = few, keep_data = FALSE),
    loose = cuda_glm(d$y ~ d[["x"]] + d[, 3]),
    column = cuda_glm(y ~ d[[c("x", "w")[1]]], data = d),
    table = cuda_glm(y ~ I(sites$size[site]), data = d[-1, ]),
    called = do.call(cuda_glm, list(y ~ x, data = d, na.action = omit)),
    quoted = eval(bquote(cuda_glm(y ~ x, data = head(.(d), 30)))),
    matrix = cuda_glm_fit(as.matrix(d[-3, c("x", "w")]), named[-3]),
    multinom = cuda_multinom(y > 2 ~ x, d, na.action = na.exclude),
    mixture = cuda_mixture(named, 1, starts = 1)
  ))
  for (name in names(fits)) {
    expect_false(holds_text(fits[[name]]), label = name)
    expect_equal(vcov(reread(fits[[name]])), vcov(fits[[name]]))
  }
  expect_false(holds_text(cuda_boot(fits$mle, 3, "name")))

  expected <- lm(y ~ x, d, weights = w, na.action = na.exclude)
  expect_equal(fitted(fits$glm), fitted(expected))
  expect_equal(fitted(reread(fits$glm)), setNames(fitted(expected), 1:40))
  expect_identical(rownames(fitted(fits$multinom)), rownames(d))
  expect_equal(predict(fits$dot, d["x"]), predict(lm(y ~ x, d), d))
  expect_equal(
    predict(reread(fits$table), d),
    predict(lm(y ~ as.integer(site), d[-1, ]), d)
  )
  expect_equal(coef(update(reread(fits$reads))), coef(fits$reads))
  for (fit in fits[c("called", "loose")]) {
    expect_equal(coef(update(fit, . ~ 1)), coef(lm(y ~ 1, d)))
  }
  expect_error(update(reread(fits$called), . ~ 1), "wasn't saved")
})

test_that("a fit saves only what its helpers take of a table", {
  d <- patients()
  square <- function(d) d^2
  count <- function(unused, table) size_of(table) + 0 * table$w[1]
  size_of <- function(z) nrow(z)
  fit <- fit_squares(d, fn = function(y, m, beta) {
    -square(y - m %*% beta) / count(table = d, 0)
  })
  expect_false(holds_text(fit))
  expect_equal(logLik(update(reread(fit))), logLik(fit))

  table <- data.frame(a = 1:2, b = 3:4, c = "Secret", row.names = c("p", "q"))
  pick <- function(z, k) if (k > 0) pick(z, k - 1) else z$b
  fn <- function() table["q", "a"] + table[table$b > 3, 1]
  expect_false(holds_text(as_portable(fn)))
  changing <- function() {
    table$a <- 0
    table$b
  }
  for (fn in c(fn, changing, function() pick(table, 2) + table$a)) {
    expect_identical(reread(as_portable(fn))(), fn())
  }
})

test_that("a formula's constants are saved without their sources", {
  d <- na.omit(patients())
  ref <- d[1:20, ]
  pilot <- glm(w ~ x, data = d)
  z <- sqrt(seq_len(nrow(d)))
  new <- data.frame(x = 1:2, z = 3:4)
  formulas <- c(
    y ~ I(x - mean(ref[ref$w == 1, "x"])), y ~ I(x - with(ref, mean(x))),
    y ~ I(x - mean(d[d$w == 1, "x"])), y ~ I(x - with(d, mean(x))),
    y ~ I(x * coef(pilot)[2]), y ~ I(z * coef(pilot)[2])
  )
  for (formula in formulas) {
    for (keeps in c(TRUE, FALSE)) {
      fit <- cuda_glm(formula, data = d, keep_data = keeps)
      expect_false(holds_text(fit), label = deparse(formula))
      expect_equal(predict(reread(fit), new), predict(lm(formula, d), new))
    }
    fit <- update(cuda_glm(formula, data = d), . ~ . + w)
    expect_equal(coef(fit), coef(lm(update(formula, . ~ . + w), d)))
  }
  expect_false(holds_text(fit_squares(d, ~ I(x - with(ref, mean(x))))))
  expect_false(holds_text(cuda_glm(y ~ x + offset(predict(pilot)), data = d)))

  rownames(d) <- NULL
  pilot <- glm(w ~ x, data = d)
  formula <- y ~ predict(pilot, data.frame(x = x))
  fit <- cuda_glm(formula, data = d)
  expect_false(holds_text(fit))
  expect_equal(predict(reread(fit), new), predict(lm(formula, d), new))
})

test_that("a saved fit or summary has no script and no row name", {
  d <- na.omit(patients())
  script <- "~ ave(x, site, FUN = function(v) { v - mean(v) }) # Secret"
  design <- eval(parse(text = script, keep.source = TRUE))
  formula <- eval(parse(text = paste("y", script), keep.source = TRUE))
  expect_false(holds_text(fit_squares(d, design)))
  expect_false(holds_text(cuda_glm(formula, data = d)))
  expect_false(holds_text(cuda_glm(terms(formula), data = d)))
  d$x[1] <- NA
  expect_false(holds_text(summary(cuda_glm(y ~ x, data = d))))
})

test_that("clusters can be any column until the fit is saved", {
  skip_without("sandwich")
  make <- function(fitter) {
    d <- patients()
    fitter(y ~ x, data = d)
  }
  seeded <- function(...) withr::with_seed(1, cuda_boot(...))$replicates
  site <- patients()$site
  fit <- make(cuda_glm)
  expect_equal(sandwich::vcovCL(fit, ~site), sandwich::vcovCL(make(glm), ~site))
  for (fit in list(fit, fit_squares(patients()))) {
    gc()
    expect_equal(seeded(fit, 5, "site"), seeded(reread(fit), 5, site))
    expect_argument_error(cuda_boot(reread(fit), 5, "site"), "saved.*vector")
  }
})

test_that("a fit keeps its answers when its data change in place", {
  skip_without("data.table")
  d <- data.table::as.data.table(na.omit(patients()))
  d$id <- as.integer(d$site)
  fn <- function(y, mu) -sum((y - mu)^2)
  fits <- list(
    cuda_glm(y ~ x + site, data = d, weights = w, offset = x),
    cuda_glm_fit(cbind(1, d$x), d$y, weights = d$w, offset = d$x),
    cuda_multinom(y > 2 ~ x, d, w), cuda_mixture(d$y, 1, weights = d$w),
    cuda_mle(cuda_loglik(fn, d, c(mu = 0), group = "id"))
  )
  by_row <- fit_squares(d)
  clustered <- function() withr::with_seed(1, cuda_boot(by_row, 3, "site"))
  before <- list(lapply(fits, serialize, NULL), clustered())
  data.table::setorderv(d, "x")
  data.table::set(d, 1L, c("y", "w"), list(99, 99))
  expect_identical(list(lapply(fits, serialize, NULL), clustered()), before)

  # Columns that are too long to copy are watched.
  long <- data.table::data.table(id = rep(1:2, 2^20))
  other <- other_columns(long, NULL, nrow(long))
  expect_identical(other("id"), long$id)
  data.table::setorderv(long, "id")
  expect_argument_error(other("id"), "have changed")
})

test_that("predict() takes no global for what was fitted", {
  d <- patients()[4:12, ]
  shifted <- function(x) x - mean(z)
  z <- sqrt(1:9)
  fits <- list(
    cuda_glm(y ~ x + z, data = d, keep_data = FALSE),
    cuda_glm(y ~ shifted(x), data = d, keep_data = FALSE),
    cuda_glm(y ~ x, data = d, offset = z, keep_data = FALSE),
    cuda_multinom(y > 2 ~ z, d, keep_data = FALSE),
    do.call(cuda_glm, list(y ~ x, data = d, offset = z, keep_data = FALSE))
  )
  rlang::local_bindings(z = 1:9, offset = 1:9, w = 1:9, .env = globalenv())
  for (fit in fits) expect_needs_rows(predict(fit, d))
  fit <- cuda_glm(y ~ x, data = d, offset = w)
  expect_argument_error(predict(fit, d["x"]), "no column `w`")

  assign("z", z, globalenv())
  expect_equal(predict(fits[[2]], d), fitted(lm(y ~ x, d)))
})

test_that("reading a fit loads its methods", {
  fits <- list(
    cuda_glm(dist ~ speed, data = cars), cuda_multinom(am ~ wt, mtcars),
    cuda_mixture(cars$dist, 1), fit_squares(patients())
  )
  fits <- c(fits, list(cuda_boot(fits[[1]], 3)))
  for (fit in fits) {
    expect_identical(fit$namespace, asNamespace("rcudaenv"))
  }
  path <- withr::local_tempfile()
  saveRDS(fits[[1]], path)
  found <- callr::r(function(path) fitted(readRDS(path)), list(path))
  expect_equal(found, fitted(lm(dist ~ speed, cars)))
})

test_that("ready-made models save no function, and still have their scores", {
  skip_without("sandwich")
  fits <- list(cuda_multinom(am ~ wt, mtcars), cuda_mixture(cars$dist, 1))
  logit <- tight_glm(am ~ wt, binomial, mtcars)
  z <- (cars$dist - mean(cars$dist)) / coef(fits[[2]])[["sd"]]
  expected <- list(
    model.matrix(logit) * residuals(logit, "response"),
    cbind(z, z^2 - 1) / coef(fits[[2]])[["sd"]]
  )
  for (i in 1:2) {
    expect_null(fits[[i]]$likelihood$fn)
    expect_equal(
      sandwich::estfun(reread(fits[[i]])), expected[[i]],
      tolerance = 1e-6, ignore_attr = TRUE
    )
  }
})

test_that("a saved fit is updated where the package isn't attached", {
  path <- withr::local_tempfile()
  saveRDS(cuda_glm(mpg ~ wt + hp, data = mtcars), path)
  found <- callr::r(
    function(path) coef(update(readRDS(path), . ~ . - hp)), list(path)
  )
  expect_equal(found, coef(lm(mpg ~ wt, mtcars)))
})
