# The cases are R as users write it, a program to a line.
# nolint start: brace_linter, line_length_linter, object_name_linter,
# semicolon_linter, T_and_F_symbol_linter.

data <- list(x = c(0.3, -1.2, 2.5), n = c(0, 1, 5))
par <- list(a = 0.7, b = c(0.2, -0.4, 1.1))

test_on_devices("calls match arguments and find names as R does", {
  scaled <- function(value, scale = 2, shift = scale + 1) value * scale + shift
  passes_dots <- function(u, ...) dnorm(u, ...)
  late_default <- function(u, v = w) {
    w <- u * 2
    v
  }
  optional <- function(u, v) if (missing(v)) u else u + v
  passes_missing <- function(u, v) optional(u, v)
  null_default <- function(u, v = NULL) if (is.null(v)) u else v
  make_adder <- function(by) function(u) u + by
  twice <- function(f, u) f(f(u))
  density <- stats::dnorm
  `%+%` <- function(u, v) u + 2 * v
  `second<-` <- function(u, value) c(u[1], value)
  settings <- list(rate = 2, inner = list(f = sqrt), unread = quote(z))
  expect_like_r(data = data, par = par, device = device, cases(
    scaled(x), scaled(x, 3), scaled(shift = 0, x), scaled(sc = a, v = x), scaled(x, , 1),
    passes_dots(x), passes_dots(x, sd = 2, log = TRUE), passes_dots(x, m = a),
    (function(...) sum(...) + length(list(...)))(x, b), (function(...) c(...)["v"])(v = x),
    late_default(x), optional(x), optional(x, a), passes_missing(x), null_default(x),
    null_default(x, a), make_adder(a)(x), twice(sin, x), twice(make_adder(n), x),
    twice(function(u) twice(cos, u), x), scaled(scaled(x)), (\(u) u^2)(x),
    stats::dnorm(x, a), base::exp(x), base::pi, density(x, log = T), pnorm(x, lower = F),
    dnorm(sd = 2, x = x, a), pnorm(x, log.p = n > 0), x %+% a, `+`(x, 1), "-"(x),
    { second(b) <- x; b }, settings$rate * x, settings$inner$f(n), settings$ra,
    { dnorm <- function(u, ...) 42; c(dnorm(x), stats::dnorm(x), dlnorm(n)) },
    { c <- 3; t <- 2; c(c, t(t)) }, { T <- 0; T + F }, { pi <- 3; pi * x },
    { `+` <- function(u, v) u * v; x + 3 }, { log <- exp; log(x) + dpois(n, a, TRUE) },
    { f <- function() y; y <- x; u <- f(); y <- 2; c(u, f()) },
    { y <- 1; f <- function() { y <- 2; y }; c(f(), y) },
    { f <- function(u, v = stop("unused")) u; f(x) }, invisible(x), identity(x),
    { f <- function(u, v = u) { if (u > 0) u <- 9; v }; f(x) },
    { f <- function(u, v = u) { s <- 0; for (i in seq_len(n)) s <- s + v; s + v }; f(x) },
    { f <- function(u) { force(u); function() u }; f(x)() }, .Machine$double.eps * x,
    { `my var` <- x; `*/ "\\` <- 2; int <- 3; .x <- 4; `my var` * `*/ "\\` + int + .x }
  ))
})

test_on_devices("a user's names never become code", {
  names <- c("a b", "*/ #error \\", "line\nbreak", "double", "\u00e9", "??/")
  terms <- lapply(names, as.name)
  fn <- function_of(names, as.call(c(quote(prod), terms)), environment())
  data <- stats::setNames(list(1:2, 3:4, 5:6), names[c(1, 3, 6)])
  start <- stats::setNames(list(2, 3, 4), names[c(2, 4, 5)])
  expect_equal(cuda_loglik(fn, data, start, device = device)$value(), 63 * 24)
})

test_on_devices("factors and text act as in R", {
  data <- list(
    f = factor(c("2", "1", "10", NA), c("10", "2", "1")),
    g = factor(c("2", "10", "10", "1"), c("1", "2", "10")),
    o = ordered(c("low", "high", "mid", NA), c("low", "mid", "high")),
    s = c("p", "q", NA, "p")
  )
  effects <- c(q = 2, p = 5)
  wanted <- c("q", "p")
  expect_like_r(data = data, par = par, device = device, cases(
    as.integer(f), as.numeric(f), b[f], b[[g]], f == 1, f != "2", 10 == f, f == g,
    f %in% c(1, 10), f %in% NA, is.na(f), o > "low", o <= "mid", "mid" < o, s == "p",
    s != "q", s %in% wanted, s == wanted, is.na(s), effects[s], as.character(f) == "1",
    switch(s, p = 1, q = , r = 2, 3), switch(as.character(g), "1" = 5, "2" = 6, 7),
    ifelse(g == "10", a, 0), ifelse(s == "p", "u", "v") == "u", length(f),
    nlevels(f), levels(g)[g] == "10", as.numeric(as.character(f)),
    (function(u) u == "2")(g), { y <- 0; for (u in wanted) y <- y + (s == u); y }
  ))
})

# nolint end
