# Where R's values meet a kernel's memory.

test_on_devices("a long scratch vector is quick to compile, and is a value", {
  withr::local_seed(1)
  expect_kernel_as_in_r(
    {
      i <- global_idx()
      v <- m[i, 1:200]
      before <- v
      counts <- integer(1000)
      for (j in 2:n) {
        value <- v[j]
        k <- j
        while (k > 1 && v[k - 1] > value) {
          v[k] <- v[k - 1]
          k <- k - 1
        }
        v[k] <- value
        counts[k] <- counts[k] + 0.5
      }
      sorted <- v
      for (j in seq_len(i)) v[j] <- 0
      out[i, ] <- c(sorted[c(1, 100)], before[1], sum(v), max(counts))
    },
    m = matrix(rnorm(1200), 6), n = 200, out = matrix(0, 6, 5), device = device
  )
})

test_on_devices("copies of a scratch vector inside its loop stay apart", {
  expect_kernel_as_in_r(
    {
      v <- matrix(0, 5, 8)
      spoil <- function(j) {
        v[j] <- 100
        sum(v)
      }
      for (j in seq_len(n)) {
        old <- v
        v[2, j] <- j
        out[j] <- old[2, j] + spoil(j) + sum(v)
      }
    },
    n = 4, out = numeric(4), blocks = 1, threads = 1, device = device
  )
})

test_on_devices("a helper that is called for its value changes no argument", {
  zero_first <- function(v) {
    v[1] <- 0
    v
  }
  expect_kernel_as_in_r(
    {
      out <- zero_first(out)
      out[2:3] <- c(zero_first(s) + s, sum(zero_first(x[1:2])))
    },
    s = 5, x = c(1, 2), out = c(9, 9, 9), blocks = 1, threads = 1,
    device = device
  )
  kernel <- cuda_kernel(function(x) x[2] <- sum(zero_first(x)), device = device)
  expect_failure_of(kernel[1, 1](c(1, 2)), "called for its value", "compile")
  kernel <- cuda_kernel(function(x, out) out <- 2 * x, device = device)
  expect_failure_of(kernel[1, 1](1:2, 1:2), "only renames", "compile")
})

test_on_devices("a part of an array can have a size that varies", {
  expect_kernel_as_in_r(
    {
      i <- global_idx()
      near <- m[max(1, i - 1):min(nrow(m), i + 1), seq_len(i + 1)]
      out[i, ] <- c(mean(near), dim(near), near[2, 2], sum(cube[, , i]))
    },
    m = matrix(sin(1:42), 6), cube = array(1:36, c(2, 3, 6)),
    out = matrix(0, 6, 5), device = device
  )
})

test_on_devices("a clamped integer equals its bound only there", {
  at_edge <- cuda_kernel(function(place, out) {
    i <- global_idx()
    clamped <- max(min(i - 3L, 2L), 0L)
    place[i] <- clamped
    out[i] <- if (clamped == 2L) 10 else 20
  })
  local_device(device)
  found <- at_edge[1, 8](integer(8), numeric(8))
  expect_equal(found$place, pmax(pmin(1:8 - 3, 2), 0))
  expect_equal(found$out, rep(c(20, 10), each = 4))
})
