skip_on_cran() # many kernels to compile

# The cases are R as users write it, a program to a line.
# nolint start: brace_linter, line_length_linter, semicolon_linter.

data <- list(
  x = c(0.3, -1.2, 2.5), n = c(0, 1, 5), k = c(1L, 3L, 2L),
  z = matrix(c(1, 4, -2, 0.5, 3, 8, -1, 0, 2), 3)
)
par <- list(a = 0.7, b = c(0.2, -0.4, 1.1), w = matrix(1:6 / 4, 2), long = sin(1:40))

test_on_devices("vectors are made and reduced as in R", {
  expect_like_r(data = data, par = par, device = device, cases(
    c(x, b, NULL, TRUE), c(), 1:0, n:2, -1:k, x:3, 1:2.9, seq_len(n), seq_along(z),
    seq(2, 9, by = 3), seq(0, 1, length.out = 4), seq(k), seq(5, 1), seq(1, 2, 0.1),
    seq(n, 0, by = -2), seq(to = 3), seq(2, by = 2, length.out = k), seq.int(1, 3),
    rep(x, 2), rep(b, each = 2), rep(b, times = 2, each = 2), rep(b, c(2, 0, 1)),
    rep(b, length.out = 5), rep(z, n), rep_len(z, 4), rep(x, each = k), rev(z), rev(1:n),
    numeric(2), numeric(n), vector("numeric", 2), logical(1), integer(0), length(NULL),
    z + 1:6, z * numeric(0), seq_len(n) + z, c(seq_len(n), x, seq_len(k)), c(long, z),
    sum(z), sum(), sum(z, b, 1), prod(z), prod(seq_len(n)), mean(z), mean(seq_len(n)),
    max(z), min(z, b), max(seq_len(n)), max(long * x), min(long), sum(long * x),
    pmax(z, b, 0), pmin(long, x), cumsum(z), cumprod(z), cumsum(long * x), diff(z),
    diff(long, lag = 2), diff(z, differences = 2), diff(x), diff(seq_len(n)^2),
    var(z), sd(long * x), sd(x), var(c(z, NA), na.rm = TRUE), which(c(z, NA) > 0), rowMeans(w), colMeans(w * x),
    any(z > 3), all(z > 0), any(long > x), all(logical(0)), sum(z > 0), mean(long > x),
    cumsum(seq_len(n) * x), sum(cumprod(rep(a, n))),
    sapply(1:3, function(i) z[i] * i), sapply(z, exp), sapply(b, `-`, x),
    sum(sapply(0:n, function(i) dpois(i, a))), sapply(1:40, function(i) long[i] * x),
    sapply(1:2, function(i) z * i), sapply(z, "abs"), sapply(1:2, max, x, simplify = TRUE),
    vapply(seq_len(n), function(i) i * x, numeric(1)), vapply(1:2, rep, numeric(2), 2),
    sapply(seq_len(n + 1), function(i) sum(sapply(1:i, function(j) j * x))),
    sapply(0:n, function(i) { if (i == 1) return(x); i }),
    { y <- x; v <- sapply(1:40, function(i) i * y); y <- 0; sum(v) }
  ))
})

test_on_devices("subscripts act as in R", {
  named <- c(first = 1, second = 5, third = 7)
  table <- sqrt(1:1000)
  expect_like_r(data = data, par = par, device = device, cases(
    z[2], z[k], z[[k]], z[-1], z[-k], z[-(1:2)], z[c(-1, -3)], z[-5], z[2:3], z[k:1],
    z[c(k, 1, k)], z[], z[0], z[c(0, 2)], z[integer(0)], z[2.9], z[NA_integer_], z[-0],
    z[c(TRUE, FALSE)], z[TRUE], z[seq_len(k)], z[-length(z)], z[-1][-1], (z * 2)[k],
    z[-seq_len(k)], z[-(1:k)], z[z > 0], sum(long[long > x]), z[k == 1:3], z[-c(k, 1)],
    long[k * 10], long[-1], long[-k], long[k + 1:3], long[-(1:35)], table[k * 300],
    sum(table[k:500]), named["second"], named[["third"]], named[c("third", "first")],
    (named * x)["second"], c(u = x, v = a)[["v"]], named[-1]["third"], unname(named),
    rev(named)["first"], cumsum(named)["third"], exp(named)["first"], (named^2)["third"],
    { v <- z; names(v) <- c("p", "q", "r"); v["q"] },
    sapply(named, function(u) u * x)["second"], pmax(named, x)["first"],
    { z[2] <- a; z }, { z[k] <- 0; z }, { z[[k]] <- 0; z }, { z[-1] <- c(8, 9); z },
    { z[z < 0] <- 0; z }, { z[] <- x; z }, { z[5] <- 1; z }, { z[c(k, 1)] <- 1:2; z },
    { z[-k] <- 0; z }, { z[seq_len(k)] <- 0; z }, { z[k:3] <- (k:3) * x; z },
    { z[z < 0] <- -z[z < 0]; z }, { long[k] <- x; sum(long) },
    { y <- z; y[1] <- 9; c(y, z) }, { named["first"] <- x; named },
    { named["fourth"] <- x; named[c("fourth", "first")] },
    { p <- list(); p$v <- z; p$v[2] <- 0; p[["u"]] <- 1; c(p$v, p$u, length(p)) },
    { p <- list(u = 1, v = 2); p$u <- NULL; length(p) },
    { p <- list(x, z); p[[2]][k] }, list(x, a, 3)[[k]]
  ))
})

test_on_devices("matrices act as in R", {
  cube <- array(1:24, 2:4)
  expect_like_r(data = data, par = par, device = device, cases(
    matrix(z, 3, 2), matrix(1:6, ncol = 2, byrow = TRUE), matrix(x), matrix(0, 2, 2),
    dim(matrix(1:6, 2)), c(nrow(w), ncol(w), NROW(z), NCOL(z), length(w)), nrow(z),
    rbind(z, b), cbind(z, 1), rbind(w, z), cbind(w, x), cbind(NULL, z), dim(rbind(x, 1:2)),
    diag(2), diag(z), diag(w), diag(x, 2), t(w), dim(t(z)), dim(drop(w %*% z)),
    as.numeric(w), as.vector(w), as.matrix(z), z %*% b, w %*% z, 1:2 %*% w, z %*% t(b),
    w %*% t(w), x %*% z, t(z) %*% diag(b) %*% z, crossprod(z), crossprod(w),
    crossprod(z, b), crossprod(w, 1:2), tcrossprod(w), tcrossprod(z), outer(z, 1:2),
    outer(z, b, "+"), rowSums(w * x), colSums(w), long %*% (long * x), w * 1:2,
    matrix(long, 2) %*% rep(x, 20), c(z %*% b) * z, dim(exp(w)), dim(w > x), dim(w^2),
    w[1, k], w[, k], w[2, ], w[, -1], w[-1, -k], w[[2, k]], w[k + 1], w[cbind(1:2, k)],
    dim(w[, k, drop = FALSE]), dim(w[, 1:2]), w[1, 1:k], cube[2, k, ], cube[, , k],
    dim(matrix(1:4, 2) %% 2L), dim(pmax(w, x)), dim(ifelse(w > x, 1, 0)),
    { w[1, k] <- x; w }, { w[, 2] <- 0; w }, { w[2, ] <- z; w }, { diag(w) <- x; w },
    { w[w > 1] <- x; w }, { dim(w) <- 3:2; w[k, ] },
    { m <- NULL; for (i in 1:3) m <- rbind(m, z * i); m[k, ] },
    { m <- matrix(NA, 2, 2); for (i in 1:2) for (j in 1:2) m[i, j] <- i * x + j; m },
    { m <- diag(2); for (i in seq_len(n)) m <- m %*% w[, 1:2]; m },
    { v <- c(1, x); for (i in seq_len(n)) v <- v %*% w[, 1:2]; v }
  ))
})

# nolint end
