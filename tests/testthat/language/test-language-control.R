skip_on_cran() # many kernels to compile

# The cases are R as users write it, a program to a line.
# nolint start: assignment_linter, brace_linter, line_length_linter,
# semicolon_linter.

data <- list(x = c(0.3, -1.2, 2.5, 7, 0), n = c(0, 1, 3, 6, 40), k = c(1, 2, 3, 2, 1))
par <- list(a = 0.7, b = c(0.2, -0.4, 1.1))

test_on_devices("branches act as in R", {
  offset <- 10
  expect_like_r(data = data, par = par, device = device, cases(
    if (x > 0) a else if (x < 0) b[1] else 3,
    if (x > 1) x,
    if (x > 1) b else 0,
    { if (x > 1) offset <- x; offset },
    { if (x > 1) { y <- 1 } else { y <- 2; z <- 3 }; if (x > 1) y else z },
    { if (x > 1) return(b); if (x < 0) return(NULL); a },
    { y <- if (x > 1) return(5) else x; y * 2 },
    { y <- z <- x; y = y + 1; "w" <- 4; c(y, z, w) },
    switch(k, a, b[2], x), switch(k + 1, 1, 2), switch(k + 0.9, 1, 2, 3),
    switch(k, return(1), { y <- 2; y }, b), switch(2, stop("no"), 5),
    switch(EXPR = k, 4, 5, 6),
    n > 0 && n < 4 && b[n] > 0, n < 1 || n > 3 || b[n] > 0,
    { y <- 0; x > 0 && (y <- x) > 1; y },
    ifelse(n >= 1 & n <= 3, b[n], 0), ifelse(no = 1, yes = 2, x > 0),
    ifelse(b > x, b, c(1, 2)),
    ifelse(c(u = x, v = -x) > 0, 1, 2)["v"],
    { stopifnot(k > 0, b < 9, "is small" = k < 4); if (k > 3) stop("no"); k },
    { f <- if (x > 0) exp else abs; f(x) },
    { g <- if (x > 0) function(u) u + a else function(u) u * n; g(2) },
    { s <- if (x > 0) "up" else "down"; switch(s, up = 1, down = 2) },
    switch(c("p", "q", "r")[k], 9, p = 1, q = 2),
    { p <- list(u = 1, v = x); if (x > 0) p$u <- a; p$u + p[["v"]] }
  ))
})

test_on_devices("for loops act as in R", {
  expect_like_r(data = data, par = par, device = device, cases(
    { s <- 0; for (i in 1:n) s <- s * 0.5 + i; s },
    { s <- 0; for (i in seq_len(n)) s <- s + x^i / factorial(i); s },
    { s <- 0; for (i in 1:0) s <- 10 * s + i + 1; s },
    { s <- 0; for (i in n:1) s <- s / 2 + i; c(s, i) },
    { s <- 0; for (v in b) s <- s + v * x; c(s, v) },
    { s <- 0; for (i in NULL) s <- 1; s },
    { s <- 0; for (i in 1:100) s <- s + sin(i * x); c(s, i) },
    { s <- 0; for (i in 1:100) { if (i > n) break; s <- s + i }; c(s, i) },
    { s <- 0; for (i in 1:5) { if (i == k) next; if (i > n) break; s <- s + i }; s },
    { s <- 0; for (i in seq_len(n)) { if (i %% 2 == 0) next; s <- s + i }; s },
    { for (i in 1:3) if (b[i] > x) return(i); 0 },
    { for (i in seq_len(n)) if (i * x > 5) return(c(i, x)); c(0, 0) },
    { for (i in seq_len(n)) for (j in 1:i) if (i * j == 6) return(i + j / 10); -1 },
    { s <- 0; for (i in seq_len(n)) for (j in seq_len(i)) s <- s + j / i; s },
    { s <- 0; for (i in 1:n) for (j in 1:50) { if (j > i) break; s <- s + j }; s },
    { s <- 0; for (i in 1:n) { i <- i * 2; s <- s + i }; s },
    { m <- n; s <- 0; for (i in 1:m) { m <- 0; s <- s + 1 }; s },
    { u <- 0; v <- 1; for (i in seq_len(n)) { w <- u; u <- v; v <- v + w }; c(u, v) },
    { v <- NULL; for (i in 1:4) v <- c(v, i * x); v },
    { v <- c(); for (i in 1:40) v <- c(v, i * x); sum(v) },
    { v <- numeric(0); for (i in 1:3) v[i] <- b[i] * x; v },
    { v <- c(); for (i in 1:3) v[length(v) + 1] <- i; v },
    { v <- numeric(40); for (i in 2:40) v[i] <- v[i - 1] * a + x; v[c(2, 40)] },
    { v <- numeric(3); for (i in seq_len(n)) v[i %% 3 + 1] <- i; v },
    { v <- b; for (i in seq_len(n)) v <- rev(v) * 0.5 + x; v },
    { v <- NULL; for (i in 1:3) if (b[i] > x) v <- c(v, i); v },
    { s <- 0; for (i in seq_len(n)) s <- s + b; sum(s) },
    { s <- 0L; for (i in seq_len(n)) s <- s + 0.5; s },
    { seen <- FALSE; for (i in seq_len(n)) seen <- seen || i == 3; seen },
    { for (i in 1:(n + 1)) last <- i * x; last },
    { for (i in 1:(n + 1)) { if (i > 1) y <- y + old else y <- 0; old <- i }; y },
    { s <- 0; for (f in list(sin, cos)) s <- s + f(x); s },
    { s <- 0; for (i in seq_len(n)) { f <- function(u) u * i; s <- s + f(x) }; s },
    { s <- 0; for (i in seq(1, n + 1, by = 2)) s <- s + i; s },
    { s <- 0; for (i in seq_len(n)) s <- s + sum(seq_len(i) * x); s },
    { s <- b; for (i in seq_len(n)) s <- s + switch(k, i, x, a); s },
    { for (i in seq_len(n)) if (i == 2) return(switch(k, i, x, a)); 0 },
    { s <- 0; for (i in 1:200) s <- s + b[i %% 3 + 1] * x; s },
    { v <- b; for (i in 1:200) v[i %% 3 + 1] <- sum(v) / 4 + x; v },
    { v <- 1; for (i in seq_len(n)) v <- b * sum(v) / 2; v },
    { v <- b; for (i in seq_len(n)) { y <- v[v > 0]; v <- v - sum(y) / 9 }; v },
    { i <- 9; for (i in 1:2) NULL; i }
  ))
})

test_on_devices("while and repeat act as in R", {
  expect_like_r(data = data, par = par, device = device, cases(
    { i <- 0; while (i < n) i <- i + 1; i },
    { y <- 1; while (abs(y * y - n - 1) > 1e-9) y <- (y + (n + 1) / y) / 2; y },
    { i <- 0; s <- 0; while (TRUE) { i <- i + 1; if (i == 2) next; if (i > n) break; s <- s + i }; s },
    { i <- 0; repeat { i <- i + 1; if (i >= n) break }; i },
    { i <- 0; repeat { i <- i + 1; if (i >= n) return(i * x) } },
    diag(c(a, (function(i) repeat if ((i <- i + 1) > n) return(i))(0))),
    { i <- 0; while (TRUE) { i <- i + 1; if (i >= n) return(i) } },
    { repeat { y <- x + 1; break }; y },
    { i <- 0; while ((i <- i + 1) < n) NULL; i },
    { while (FALSE) stop("never"); 1 },
    { m <- n + 1; steps <- 0; while (m != 1) { m <- if (m %% 2 == 0) m / 2 else 3 * m + 1; steps <- steps + 1 }; steps },
    { s <- 0; i <- 0; while (i < n) { i <- i + 1; j <- 0; while (j < i) { j <- j + 2; s <- s + j } }; s },
    { s <- 0; for (i in 1:3) { j <- 0; while (j < n * i) j <- j + 2; s <- s + j }; s },
    { i <- 1; while (i <= 3 && b[i] < x) i <- i + 1; i },
    { v <- numeric(3); i <- 1; while (i <= 3) { v[i] <- i * x; i <- i + 1 }; v },
    { v <- NULL; i <- 0; while (i < 3) { i <- i + 1; v <- c(v, i * x) }; v },
    { y <- x; if (x > 0) while (y < 100) y <- y * 2; y },
    { y <- a; while (y < 100) y <- y * 2; y * x }
  ))
})

# nolint end
