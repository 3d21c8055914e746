# Random programs that keep long vectors and matrices, factor them, and branch
# around costly work. They run on the data of helpers/programs.R. `v` and `w`
# have 70 elements and `m` is 9 x 9, so that none of them fits in registers.

# nolint start: object_usage_linter.

# A position that is constant, the same in all rows, or a row's own.
array_index <- function(counters, size) {
  counter <- sample(c(counters, quote(k)), 1)[[1]]
  one_of(
    sample.int(size, 1), bquote((.(counter) * 5) %% .(size) + 1),
    bquote((.(counter) + n) %% .(size) + 1), counter,
    bquote(1 + (sinh(x) > lgamma(k + 0.5)) * (.(counter) %% .(size)))
  )
}

array_number <- function(depth, counters) {
  index <- function(size) array_index(counters, size)
  if (depth <= 0) {
    return(one_of(
      quote(x), quote(a), quote(u), bquote(long[.(index(40))]),
      bquote(.(one_of(quote(v), quote(w)))[.(index(70))]),
      bquote(m[.(index(9)), .(index(9))])
    ))
  }
  number <- function() array_number(depth - 1, counters)
  vector <- function() array_vector(depth - 1, counters)
  square <- function() array_square(depth - 1, counters)
  one_of(
    call(one_of("+", "*"), number(), number()),
    bquote(if (.(array_test(counters))) {
      lgamma(2 + sin(.(number())))
    } else {
      .(number())
    }),
    bquote(pgamma(3 + sin(.(number())), 2 + sin(.(number())))),
    bquote(mean(.(vector()) * .(vector()))),
    bquote(prod(1 + sin(.(vector())) / 20)),
    bquote(mean(.(square())[.(index(9)), ] * m[, .(index(9))])),
    bquote(c(determinant(.(square()) + diag(12, 9))$modulus))
  )
}

array_test <- function(counters) {
  one_of(
    quote(x > 0), bquote(.(array_index(counters, 3)) == 2),
    quote(a > 0 && !(b[1] > 0.5 || b[2] > 0)),
    bquote(sin(.(array_number(0, counters))) > .(runif(1, -0.5, 0.5)))
  )
}

array_vector <- function(depth, counters) {
  if (depth <= 0) {
    return(one_of(quote(v), quote(w), quote(m[1:70])))
  }
  vector <- function() array_vector(depth - 1, counters)
  one_of(
    call("+", vector(), one_of(vector(), array_number(0, counters))),
    call("rev", vector()),
    bquote(cumsum(.(vector())) / 30),
    bquote(c(.(array_number(0, counters)), .(vector())[-1]))
  )
}

# Its elements are at most 1, so a diagonal of 12 keeps it far from singular.
array_square <- function(depth, counters) {
  if (depth <= 0) {
    return(one_of(quote(m), quote(t(m)), quote(sin(outer(v[1:9], w[1:9])))))
  }
  square <- function() array_square(depth - 1, counters)
  one_of(
    square(),
    bquote(.(square()) %*% .(square()) / 9),
    bquote(solve(.(square()) + diag(12, 9)[9:1, ], .(square()))),
    bquote(chol(.(square()) + diag(20, 9)) / 5),
    bquote(forwardsolve(.(square()) + diag(12, 9), m)),
    bquote(matrix_exp(.(square()) / 9) / 3)
  )
}

array_statement <- function(depth, counters) {
  number <- function() bquote(sin(.(array_number(1, counters))) / 2)
  index <- function(size) array_index(counters, size)
  target <- one_of(quote(v), quote(w))
  if (depth <= 0) {
    return(one_of(
      bquote(u <- .(number())),
      bquote(.(target) <- sin(.(array_vector(1, counters))) / 2),
      bquote(.(target)[.(index(70))] <- .(number())),
      bquote(m[.(index(9)), .(index(9))] <- .(number())),
      bquote(m[.(index(9)), ] <- sin(m[, .(index(9))] + v[1:9]) / 2),
      bquote(m <- sin(.(array_square(1, counters)))),
      quote({
        spare <- v
        v <- w
        w <- spare
      }),
      if (length(counters) > 0) {
        call("if", array_test(counters), one_of(quote(break), quote(next)))
      }
    ))
  }
  i <- as.name(paste0("i", depth))
  block <- function(inner = c(counters, i)) array_block(depth - 1, inner)
  inner_range <- if (length(counters) > 0) bquote(seq_len(.(counters[[1]])))
  range <- one_of(
    quote(1:9), quote(seq_len(n)), quote(9:2), inner_range %||% quote(1:2)
  )
  one_of(
    array_statement(0, counters),
    bquote(
      if (.(array_test(counters))) .(block(counters)) else .(block(counters))
    ),
    call("for", i, range, block()),
    call("for", i, range, block()),
    bquote({
      .(i) <- 0
      while ((.(i) <- .(i) + 1) <= 2 * n) .(block())
    })
  )
}

array_block <- function(depth, counters) {
  statements <- lapply(seq_len(sample(2, 1)), function(i) {
    array_statement(depth, counters)
  })
  as.call(c(as.name("{"), statements))
}

array_program <- function(seed) {
  withr::local_seed(seed)
  bquote({
    u <- a
    v <- sin(x * 1:70 + b[1])
    w <- cos(c(long, long[1:30]) * a)
    m <- matrix(sin(b[2] * 1:81 + x), 9)
    .(array_block(2, list()))
    u + mean(v * cos(1:70)) + mean(w * v) + mean(m * sin(1:81))
  })
}

expect_array_program <- function(seed, device) {
  expect_derivatives(
    list(array_program(seed)), program_data, program_par, device,
    order = if (seed %% 3 == 0) 2L else 1L
  )
}

expect_array_kernel <- function(seed, device) {
  code <- bquote({
    i <- global_idx()
    x <- xs[i]
    n <- ns[i]
    k <- ks[i]
    long <- longs[1:40]
    out[i] <- .(array_program(seed))
  })
  with(c(program_data, program_par), expect_kernel_as_in_r(
    !!code,
    xs = x, ns = n, ks = k, a = a, b = b, longs = long, out = numeric(5),
    device = device, blocks = 1, threads = 5, tolerance = 1e-9
  ))
}
# nolint end
