# Random programs of the columns `x`, `n` (0 to 4), `k` (1 to 3) and `z` (3
# long), and the parameters `a`, `b` (3 long) and `long` (40 long). They keep
# their variables bounded, so that rounding errors don't grow.

one_of <- function(...) ...elt(sample.int(...length(), 1))

# `counters` are the variables of the enclosing loops.
random_index <- function(counters, size = 3) {
  whole <- sample(c(counters, quote(n), quote(k)), 1)[[1]]
  one_of(sample.int(size, 1), quote(k), bquote((.(whole) * 7) %% .(size) + 1))
}

random_number <- function(depth, counters) {
  if (depth <= 0) {
    return(one_of(
      quote(x), quote(a), quote(u), quote(w), round(runif(1, -2, 2), 2),
      sample(c(counters, quote(n)), 1)[[1]],
      bquote(v[.(random_index(counters))]),
      bquote(b[.(random_index(counters))]),
      bquote(long[.(random_index(counters, 40))])
    ))
  }
  number <- function() random_number(depth - sample(2, 1), counters)
  vector <- function() random_vector(depth - 1, counters)
  test <- function() random_test(depth - 1, counters)
  one_of(
    call(one_of("+", "-", "*"), number(), number()),
    call(one_of("sin", "tanh", "plogis", "dnorm"), number()),
    bquote(.(number()) / (1 + .(number())^2)),
    bquote(log(exp(sin(.(number()))) + exp(sin(.(number()))))),
    bquote(if (.(test())) .(number()) else .(number())),
    bquote(ifelse(x > 0, sqrt(x * exp(sin(.(number())))), .(number()))),
    bquote(switch(k, .(number()), .(number()), .(number()))),
    call(one_of("sum", "mean", "max", "prod"), vector()),
    bquote(c(.(vector()) %*% .(vector()))),
    bquote(.(vector())[.(random_index(counters))]),
    bquote(sum(.(vector())[.(one_of(quote(-k), quote(1:k), quote(z > 0)))])),
    bquote(mean(sin(long * .(number())))),
    bquote(sum(sapply(0:n, function(m) {
      .(random_number(depth - 1, c(counters, quote(m))))
    })))
  )
}

random_vector <- function(depth, counters) {
  if (depth <= 0) {
    return(one_of(quote(v), quote(b), quote(z)))
  }
  number <- function() random_number(depth - 1, counters)
  vector <- function() random_vector(depth - 1, counters)
  one_of(
    call("c", number(), number(), number()),
    call(one_of("+", "*", "pmax"), vector(), one_of(vector(), number())),
    call(one_of("rev", "cumsum", "cos"), vector()),
    bquote(ifelse(z > 0, .(vector()), .(number())))
  )
}

# The odd constant keeps comparisons away from ties.
random_test <- function(depth, counters) {
  one_of(
    bquote(.(random_number(depth, counters)) > .(runif(1, -0.5, 0.5))),
    bquote(.(random_index(counters)) == .(random_index(counters))),
    call(one_of("&&", "||"), quote(x > 0), random_test(depth - 1, counters))
  )
}

random_statement <- function(depth, counters) {
  number <- function() bquote(sin(.(random_number(2, counters))))
  test <- function() random_test(1, counters)
  target <- one_of(quote(u), quote(w))
  if (depth <= 0) {
    return(one_of(
      bquote(.(target) <- .(number())),
      bquote(.(target) <- .(target) + .(number()) / 4),
      bquote(v <- sin(.(random_vector(2, counters)))),
      bquote(v[.(random_index(counters))] <- .(number())),
      if (length(counters) > 0) {
        bquote(if (.(test())) .(one_of(quote(break), quote(next))))
      },
      bquote(if (.(test()) && .(test())) return(u + .(number())))
    ))
  }
  i <- as.name(paste0("i", depth))
  block <- function(inner = counters) random_block(depth - 1, inner)
  range <- one_of(quote(1:3), quote(seq_len(n)), quote(n:1), quote(1:34))
  one_of(
    random_statement(0, counters),
    bquote(if (.(test())) .(block()) else .(block())),
    call("for", i, range, block(c(counters, i))),
    bquote({
      .(i) <- 0
      while ((.(i) <- .(i) + 1) <= n) .(block(c(counters, i)))
    })
  )
}

random_block <- function(depth, counters) {
  statements <- lapply(seq_len(sample(2, 1)), function(i) {
    random_statement(depth, counters)
  })
  as.call(c(as.name("{"), statements))
}

random_program <- function(seed) {
  withr::local_seed(seed)
  bquote({
    u <- a
    w <- x
    v <- z * b
    .(random_block(2, list()))
    u + w * sum(v)
  })
}

program_data <- list(
  x = c(0.37, -1.21, 0.83, -0.29, 1.9), n = c(0, 1, 4, 3, 2),
  k = c(1, 3, 2, 1, 3),
  z = matrix(sin(1:15 * 2.3), 5)
)
program_par <- list(a = 0.61, b = c(0.23, -0.47, 0.91), long = cos(1:40 * 1.3))

# The same program as a kernel, with `v`, and `u` too if `seed` is odd, in
# memory.
random_kernel <- function(seed) {
  rewrite <- function(code) {
    if (identical(code, quote(u)) && seed %% 2 == 1) {
      return(quote(out[i, 2]))
    }
    if (!is.call(code)) {
      return(code)
    }
    if (identical(code[[1]], quote(`<-`)) && identical(code[[2]], quote(v))) {
      return(bquote(v[] <- .(rewrite(code[[3]]))))
    }
    as.call(lapply(code, rewrite))
  }
  bquote({
    i <- global_idx()
    x <- xs[i]
    n <- ns[i]
    k <- ks[i]
    z <- zs[i, 1:3]
    b <- bs[1:3]
    v <- shared_array(3)
    out[i, 1] <- .(rewrite(random_program(seed)))
  })
}

# nolint start: object_usage_linter.
expect_random_kernel <- function(seed, device) {
  with(c(program_data, program_par), expect_kernel_as_in_r(
    !!random_kernel(seed),
    xs = x, ns = n, ks = k, zs = z, a = a, bs = b, long = long,
    out = matrix(0, 5, 2), device = device, blocks = 5, threads = 1,
    tolerance = 1e-9, bounds_check = seed %% 3 > 0
  ))
}
# nolint end
