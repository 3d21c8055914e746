skip_on_cran() # many kernels to compile

# To fuzz, set RCUDAENV_TEST_SEED: each value gives other programs.
first_seed <- 1000 * as.integer(Sys.getenv("RCUDAENV_TEST_SEED", "0"))

test_on_devices("random programs give plain R's values", {
  # The time to compile grows faster than a kernel's size.
  for (batch in 0:2) {
    programs <- lapply(first_seed + 6 * batch + 1:6, random_program)
    expect_like_r(programs, program_data, program_par, device, tolerance = 1e-9)
  }
})

test_on_devices("random programs have numDeriv's gradients", {
  skip_if_not_installed("numDeriv")
  programs <- lapply(first_seed + 41:43, random_program)
  expect_derivatives(programs, program_data, program_par, device, order = 1L)
})

test_on_devices("random kernels leave their arrays as R does", {
  for (seed in 1:8) {
    with(c(program_data, program_par), expect_kernel_as_in_r(
      !!random_kernel(seed),
      xs = x, ns = n, ks = k, zs = z, a = a, bs = b, long = long,
      out = matrix(0, 5, 2), device = device, blocks = 5, threads = 1,
      tolerance = 1e-9, bounds_check = seed %% 3 > 0
    ))
  }
})
