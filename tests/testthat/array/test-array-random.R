# Philox4x32-10 as its paper gives it, on words held in doubles.
philox_in_r <- function(counter, key) {
  halves <- function(x) c(x %/% 2^16, x %% 2^16)
  xor <- function(x, y) sum(bitwXor(halves(x), halves(y)) * c(2^16, 1))
  multiply <- function(x, y) {
    parts <- halves(x) * y
    low <- parts[1] %% 2^16 * 2^16 + parts[2]
    c(parts[1] %/% 2^16 + low %/% 2^32, low %% 2^32)
  }
  for (round in 1:10) {
    a <- multiply(counter[1], 0xd2511f53)
    b <- multiply(counter[3], 0xcd9e8d57)
    counter <- c(
      xor(xor(b[1], counter[2]), key[1]), b[2],
      xor(xor(a[1], counter[4]), key[2]), a[2]
    )
    key <- (key + c(0x9e3779b9, 0xbb67ae85)) %% 2^32
  }
  counter
}

# The counter, key and result of the known answers that Random123 publishes.
known_answers <- list(
  c(rep(0, 6), 0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8),
  c(rep(0xffffffff, 6), 0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd),
  c(
    0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xa4093822, 0x299f31d0,
    0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1
  )
)

test_on_devices("the generator gives the published answers", {
  inputs <- toString(sprintf("%.0fU", sapply(known_answers, head, 6)))
  source <- adding_source("word(i / 4, i % 4)", paste0("
    #include <rcudaenv/math/random.h>
    RCUDAENV_INLINE unsigned word(int answer, int i) {
      const unsigned inputs[] = {", inputs, "};
      const unsigned* x = inputs + 6 * answer;
      const rcudaenv::u64 key = rcudaenv::u64{x[5]} << 32 | x[4];
      return rcudaenv::philox({{x[0], x[1], x[2], x[3]}}, key).at[i];
    }
  "))
  expect_identical(
    cpp_run_module(cpp_load_module(source, device), "add", 12),
    unlist(lapply(known_answers, tail, 4))
  )
  for (x in known_answers) {
    expect_identical(philox_in_r(x[1:4], x[5:6]), x[7:10])
  }
})

test_on_devices("draws are the documented function of R's seed", {
  key <- withr::with_seed(1, floor(2^32 * runif(2)))
  words <- sapply(0:599, function(i) philox_in_r(c(i, 0, 0, 0), key))
  high <- c(words[c(1, 3), ])
  uniform <- (high * 2^20 + c(words[c(2, 4), ]) %/% 2^12 + 0.5) / 2^52
  pairs <- matrix(uniform, 2)
  normal <- rep(sqrt(-2 * log(pairs[1, ])), each = 2) *
    c(rbind(cospi(2 * pairs[2, ]), sinpi(2 * pairs[2, ])))

  draw <- function(f, ...) {
    as.vector(withr::with_seed(1, f(..., device = device)))
  }
  expect_identical(draw(cuda_runif, 1199), uniform[-1200])
  expect_identical(draw(cuda_runif, c(2, 600), -1, 3), -1 + 4 * uniform)
  expect_identical(
    draw(cuda_runif, 1200, type = "float"), (high %/% 2^9 + 0.5) / 2^23
  )
  expect_lt(max(abs(draw(cuda_rnorm, 1200, 5, 2) - (5 + 2 * normal))), 1e-14)
})

test_on_devices("draws have their distribution, and the CPU's bits", {
  withr::local_seed(1)
  z <- as.vector(cuda_rnorm(1e5, device = device))
  expect_gt(ks.test(z, "pnorm")$p.value, 0.001)
  expect_lt(abs(cor(z[-1], z[-1e5])), 0.015)
  expect_lt(abs(cor(z, as.vector(cuda_rnorm(1e5, device = device)))), 0.015)
  expect_identical(
    z, as.vector(withr::with_seed(1, cuda_rnorm(1e5, device = "cpu")))
  )
})

test_that("impossible distributions are refused", {
  expect_argument_error(cuda_runif(2, 1, 0), "`max` must be .* from 1 up")
  expect_argument_error(cuda_runif(2, -1e308, 1e308), "`max - min` must be")
  expect_argument_error(cuda_rnorm(2, 1:2), "`mean` must be one finite number")
  expect_argument_error(cuda_rnorm(2, sd = -1), "`sd` must be")
  expect_argument_error(cuda_rnorm(2, type = "integer"), '"double" or "float"')
})
