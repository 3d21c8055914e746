# Indexed model matrices, against model.matrix().

test_that("an indexed matrix has model.matrix()'s columns and attributes", {
  withr::local_seed(1)
  draw <- function(levels) factor(sample(rep_len(seq_len(levels), 200)))
  data <- data.frame(
    x = rnorm(200), z = rnorm(200), g = draw(30), h = draw(3), k = draw(7),
    text = paste0("t", draw(25)), rank = ordered(draw(24)),
    flag = runif(200) < 0.5, day = as.Date("2020-01-01") + 1:200,
    `odd name` = draw(22), check.names = FALSE
  )
  cases <- list(
    list(~g), list(~ 0 + g), list(~ x + g + h + text), list(~ 0 + x + h + g),
    list(~ 0 + g:x + h), list(~ g * x), list(~ x * g), list(~ g / x),
    list(~ g * h), list(~ h / g), list(~ k:h:flag + x), list(~ x:g:z + day * g),
    list(~ poly(x, 2) * g), list(~ h:poly(x, 3):k + cbind(z, 1)),
    list(~ rank * flag), list(~ `odd name` + log(abs(x)):`odd name`),
    list(~ g * h, list(g = "contr.sum", h = contr.helmert)),
    list(~ g * x + text, list(g = "contr.SAS", text = "contr.helmert")),
    list(~ g + flag, list(g = contr.treatment(30, 4), flag = "contr.sum")),
    list(~ C(g, sum, 25) + h)
  )
  for (case in cases) {
    frame <- model.frame(update(case[[1]], y ~ .), cbind(data, y = 1))
    contrasts <- case[-1][1][[1]]
    expected <- model.matrix(terms(frame), frame, contrasts)
    x <- indexed_matrix(frame, contrasts)
    expect_s3_class(x, "rcudaenv_indexed")
    expect_equal(as.matrix(x), expected[, ])
    for (name in c("assign", "contrasts")) {
      expect_identical(attr(x, name), attr(expected, name))
    }
    beta <- rnorm(ncol(x))
    expect_equal(matrix_times(x, beta), c(expected %*% beta))
  }
})
