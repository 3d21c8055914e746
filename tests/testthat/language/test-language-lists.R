# The cases are R as users write it, a program to a line.
# nolint start: brace_linter, line_length_linter, object_name_linter,
# semicolon_linter.

data <- list(
  x = c(0.3, -1.2, 2.5), n = c(1, 2, 5), f = factor(c("u", "v", "u")),
  m = rbind(c(2, 0.5, -1), c(1, 1, NA), c(0, 4, 3))
)
par <- list(a = 0.7, p = c(top = 0.2, half = -0.4, size = 1.1))

test_on_devices("lists are made, taken apart and searched as in R", {
  settings <- list(rate = 2, top = 9)
  frame <- data.frame(u = 1:3, v = c(2, 4, 8))
  expect_like_r(data = data, par = par, device = device, cases(
    with(as.list(p), top * x + half), with(as.list(c(p, z = x)), { a <- z; size * a }) + a,
    with(settings, with(as.list(p), top + rate)), with(frame, sum(u * v) * x), with(expr = k, list(k = n)),
    with(as.list(p), { if (x > 0) return(top); half }) + 1, local({ x <- 2 * x; x }) + x,
    unlist(list(x, list(p, n), NULL)), unlist(list(u = p, v = x))[c("u.half", "v")],
    unlist(list(u = c(x, a)))["u2"], length(unlist(list(list(x, p), n), recursive = FALSE)),
    unlist(c(list(x), p, list(m))), unlist(as.list(p)[c("size", "top")]), unlist(as.list(p)[-1]),
    unlist(rev(list(x, p))), unlist(rep(list(x, a), 2)), unlist(head(as.list(p), 2)), as.numeric(list(x, a)),
    { l <- vector("list", 3); for (i in 1:3) l[[i]] <- x * 1:i; lengths(l) },
    { l <- list(u = 1, v = 2, w = 3); l[c("v", "z")] <- list(x, p); l["u"] <- NULL; unlist(l) },
    unlist(append(list(x, n), list(a), 1)), names(p) == "half", is.null(names(list(x))), is.null(settings[["z"]]),
    setNames(m, c("i", "j", "k"))["k"], p[paste0("s", "ize")], p[grepl("^[th]", names(p))],
    do.call(dnorm, list(x, sd = a, log = TRUE)), do.call("sum", as.list(p)), do.call(cbind, list(p, m)),
    do.call(function(half, top, size) top - half, as.list(p)), do.call(pmax, c(list(x), p)),
    c(exp, sin)[[2]](x), unlist(Filter(function(v) length(v) > 1, list(x, p))), Filter(Negate(is.na), m)
  ))
})

test_on_devices("functions are applied and reduced as in R", {
  twice <- function(u) 2 * u
  each <- Vectorize(function(u, v, w = 1) max(u, v) + sum(w), c("u", "v"))
  weighted <- Vectorize(function(u, w = 1:3) sum(u * w)^2)
  expect_like_r(data = data, par = par, device = device, cases(
    weighted(x), weighted(p, 2), sum((1:40)[apply(matrix(1:80, 40), 1, function(r) r[1] > 9 * x)]),
    sum((1:40)[unlist(lapply(1:40, function(i) i > n))]), is.double(sapply(1:40, function(i) if (i == 1) TRUE else x)),
    unlist(lapply(p, function(u, v) u * v, v = x)), lapply(p, exp)$half, unlist(lapply(1:3, seq_len)),
    sum(unlist(lapply(seq_len(n), function(i) i * a))), sum(unlist(lapply(1:500, function(i) x / i))),
    sapply(list(x, p), length), sapply(p, "twice"), sapply(list(p, m), `[`, 2), sapply(1:2, function(i) p * i),
    sapply(c("top", "size"), function(k) p[[k]])["size"], sapply(p, twice, simplify = FALSE)[["top"]],
    sapply(1:3, seq_len)[[3]], vapply(p, function(u) c(u, x), numeric(2)), p[vapply(p, function(u) u > 0, NA)],
    mapply(function(u, v) u - v, p, m), mapply(function(u, v, w) u * v + w, v = 1:6, p, MoreArgs = list(w = x)),
    mapply(rep, p, 2), mapply(function(g, u) g(u), list(exp, sin), list(x, a)), unlist(Map(`*`, p, x)),
    sum(mapply(function(i, j) i * j * a, seq_len(n), 2)), each(p, x, w = m[1:2]), Vectorize(function(u) max(u, x))(p),
    Reduce(`+`, p), Reduce("-", p, x), Reduce(`-`, p, right = TRUE), Reduce(`/`, p, x, accumulate = TRUE),
    Reduce(function(u, v) u - 2 * v, p, x, right = TRUE, accumulate = TRUE), Reduce(`+`, list(), x),
    Reduce(`%*%`, list(diag(p), diag(3) + x, p)), Reduce(`+`, list(p, m), accumulate = TRUE)[[2]],
    Reduce(function(u, v) a * u + v, seq_len(n), accumulate = TRUE), Reduce(function(u, v) a * u + v, 1:300, x),
    Reduce(`+`, lapply(seq_len(n), function(i) x^i)), Reduce(c, list(x, p)), length(Reduce(`+`, NULL))
  ))
})

test_on_devices("arrays are made, named and swept as in R", {
  moves <- matrix(1:4, 2, dimnames = rep(list(c("well", "ill")), 2))
  slope <- deriv(~ exp(-k * u), "k", function(u, k) NULL)
  expect_like_r(data = data, par = par, device = device, cases(
    apply(rbind(p, m), 1, max), apply(rbind(p, m), 2, sum, na.rm = TRUE), apply(rbind(p, m), 1, cumsum),
    dim(apply(rbind(p, m), 1, cumsum)), apply(rbind(p, m), 1:2, function(u) u * x), apply(cbind(p), 1, "exp"),
    apply(array(x * 1:12, c(2, 3, 2)), c(3, 1), sum), apply(array(x * 1:12, c(2, 3, 2)), 2, det),
    aperm(array(x * 1:12, c(2, 3, 2)), c(2, 3, 1)), array(p, c(2, 2, 2))[2, 1, 2],
    p %o% m, dim(diag(2) %o% p), outer(p, m, function(u, v, w) u - v * w, w = x), outer(p, 1:2, "+"),
    kronecker(rbind(p, m), cbind(1:3, x)), dim(rbind(p, m) %x% p), p %x% c(x, 1), kronecker(diag(2), x, "+"),
    (p %o% m)[lower.tri(diag(3))], upper.tri(matrix(0, 2, 3), diag = TRUE), row(rbind(p, m)) - col(rbind(p, m)),
    { s <- diag(3); s[upper.tri(s)] <- p; s[lower.tri(s)] <- t(s)[lower.tri(s)]; c(s, isSymmetric(s)) },
    isSymmetric(p %o% c(1, 2, x)), sweep(rbind(p, m), 2, p, "/"), sweep(rbind(p, m), 1, c(x, a)),
    sweep(array(1:12, c(2, 3, 2)), c(3, 2), x * 1:6), toeplitz(p), prop.table(rbind(p, m), 1), proportions(p),
    cov2cor(diag(3) + x^2), mahalanobis(rbind(p, x), 1:3, diag(3) + a), range(p, m, na.rm = TRUE),
    weighted.mean(m, 1:3, na.rm = TRUE), append(p, x, 1),
    { s <- matrix(p, 1, dimnames = list(NULL, names(p))); attr(s, "gradient") <- x; s[, "top"] <- n; s },
    moves["ill", "well"], (2 * t(moves))[as.character(f) == "u", "ill"], moves[, 2]["well"], moves[2:1, ]["ill", 1],
    with(as.list(moves[1, ]), ill * x), cbind(u = p, v = m)["half", "v"], rbind(p, w = m)["w", "size"],
    colnames(moves) == "ill", drop(moves[1, , drop = FALSE])["ill"], is.null(dimnames(unname(moves))),
    { s <- diag(2) * x; rownames(s) <- c("u", "v"); s[as.character(f), ] }, slope(x, a)
  ))
})

test_on_devices("guards see the types that R does", {
  link <- function(u, kind = c("identity", "log")) switch(match.arg(kind), identity = u, log = exp(u))
  day <- as.Date("2020-01-01")
  kinds <- function(u) {
    c(
      is.numeric(u), is.integer(u), is.logical(u), is.character(u), is.factor(u), is.function(u),
      is.vector(u), is.vector(u, "numeric"), is.matrix(u), is.array(u), is.list(u), is.data.frame(u), mode(u) == "numeric"
    )
  }
  expect_like_r(data = data, par = par, device = device, cases(
    kinds(x), kinds(1:2), kinds(x > 0), kinds(f), kinds("u"), kinds(exp), kinds(diag(p)), kinds(list(x)),
    kinds(NULL), kinds(day), kinds(cars), inherits(f, c("Date", "factor")), class(diag(2)) == "matrix",
    identical(x, 2.5), identical(n, 1L), identical(m, m), identical(p, unname(p)), identical("u", "u"), identical(x, NULL),
    link(x), link(x, "log"), link(x, "l"), link(x, NULL), match.arg("v", c("u", "v")) == f,
    typeof(n) == "double", unclass(f), isTRUE(all.equal(x, 2.5 + 1e-9)), isTRUE(all.equal(m, m * (1 + 1e-7))), stats:::Pillai(x, 1, 2)[1],
    { log <- x; kept <- log; rm(log); logb(abs(kept), 3) }, tryCatch(Re(x), error = function(e) 0), try(x, silent = TRUE),
    { stopifnot(is.numeric(x), "It is negative." = a > 0); if (x < 0) warning("low"); suppressWarnings(sqrt(x)) }
  ))
})

test_that("what lists can't do is refused by name", {
  link <- function(kind = c("identity", "log")) match.arg(kind)
  expect_refusal(with(b, 1), "`with()` needs a list")
  expect_refusal(with(as.list(b), 1), "with names")
  expect_refusal(list(1, 2)[n][[1]], "can't depend on the data")
  expect_refusal(lapply(seq_len(n), function(i) b)[[1]][1], "length varies")
  expect_refusal(sum(sapply(b, exp, simplify = "array")), "array")
  expect_refusal(sum(apply(b, 1, exp)), "must be a matrix")
  expect_refusal(sum(apply(diag(b), n, sum)), "margin")
  expect_refusal(do.call(sum, list(b), quote = TRUE), "`quote`")
  expect_refusal(link("logit") == "log", "should be one of")
  expect_refusal(nchar(paste(x)), "`paste(x)`", "can't depend on the data")
  expect_refusal(tryCatch(log(x), warning = function(w) 0), "`warning`")
  expect_refusal(inherits(list(), "family"), "no class")
})

# nolint end
