# Names that a kernel can't keep are refused, and never read as NULL.

# nolint start: brace_linter, line_length_linter, semicolon_linter.

test_that("names that R would have, and a kernel hasn't, can't be read", {
  p <- c(u = 1, v = 2, w = 3)
  square <- outer(p, p)
  lost <- "names that a kernel doesn't keep"
  expect_refusal(length(names(colSums(square * x))), lost)
  expect_refusal("v" %in% names(2 * p[n]), lost)
  expect_refusal(length(names(which.max(p * x))), lost)
  expect_refusal(length(colnames(cbind(x, k = n))), lost)
  expect_refusal(length(dimnames(square %*% square * x)), lost)
  expect_refusal(length(rownames(solve(diag(3) * x, square))), lost)
  expect_refusal({ attr(x, "k") <- 2; attr(x * a, "k") }, "hasn't changed since")
  expect_refusal({ v <- if (x > 0) p else rev(p); sum(v[names(v) == "u"]) }, lost)
  expect_refusal({ v <- x * 1:3; for (i in seq_len(n)) v <- v + p; length(names(v)) }, lost)
  expect_refusal({ v <- p; for (i in seq_len(n)) v <- rev(v); v[["u"]] }, "has names")
})

test_on_devices("names that are set, kept or removed are R's", {
  par <- list(p = c(u = 1, v = 2, w = 3))
  expect_like_r(data = list(x = c(0.3, -1), n = 2:3), par = par, device = device, cases(
    names(setNames(p[c(n, 1)], c("i", "j"))) == "j", is.null(names(unname(p[n]))), is.null(names(sum(p) * x)),
    is.null(names(p["u"] * 1:2)), { m <- cbind(x, n); colnames(m) <- c("i", "j"); colnames(m) == "i" },
    { v <- p; for (i in seq_len(n)) v <- v * x; v[["w"]] }, { v <- p; for (i in seq_len(n)) v <- rev(v); v[[1]] },
    c(k = x, use.names = FALSE), c(list(x, list(p)), recursive = TRUE)["v"], cbind(x, n, deparse.level = 0),
    matrix_exp(rbind(i = p, j = x, k = 0) / 9)["j", "w"], chol(diag(p), pivot = FALSE),
    { attr(p, "k") <- 1; attr(p, "j") <- n; attr(p, "k") <- x; attr(p, "k") * attr(p, "j") },
    range(c(x, Inf, NA, 7), finite = TRUE), isTRUE(all.equal(cbind(k = p), unname(cbind(p))))
  ))
})

# nolint end
